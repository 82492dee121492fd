"""What a job tells while it runs, and when it has ended."""

from typing import Any, NamedTuple

PHASES = ("start", "read", "spill", "merge", "write", "done")


class Progress(NamedTuple):
    phase: str
    fraction: float | None
    """An estimate from 0 to 1, or None while the input's size is unknown."""
    bytes_read: int
    records_in: int
    records_out: int
    bytes_spilled: int


class Stats(dict[str, Any]):
    """The JSON of --stats, whose keys are also attributes. After `explain` or `preview` it has only `report`."""

    records_in: int
    records_out: int
    records_rejected: int
    records_resumed: int
    records_merged: int
    runs_spilled: int
    bytes_spilled: int
    threads: int
    shuffle_seed: int
    memory_limit: int
    peak_memory: int
    seconds: float
    cpu_seconds: float
    serial_seconds: float
    phases: dict[str, float]
    workers: list[dict[str, Any]]
    report: str

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"these stats have no {name}")
        return self[name]
