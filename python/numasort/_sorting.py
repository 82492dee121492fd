"""The three ways to start a job."""

import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import Any, Protocol, Self

from ._errors import OptionError
from ._fields import bytes_of, spell_keys
from ._job import Job, Watcher
from ._options import Option, Path
from ._reports import Stats


def sort_file(input: Path | Iterable[Path] = (), output: Path | None = None, *, progress: Watcher | None = None, **options: Option) -> Stats:
    """Sorts one or more files to `output`, or to standard output. The input "-" is standard input."""
    paths = [os.fspath(path) for path in ([input] if isinstance(input, str | bytes | os.PathLike) else input)]
    # A pattern that matched nothing would otherwise wait for standard input.
    if not paths and not options.get("job") and not options.get("files0_from"):
        raise OptionError("no input is given; write '-' for standard input")
    with closing(Job({"input": paths, "output": output, **options}, progress)) as job:
        return job.finish(job.run())


def sort_array(array: Any, by: str | Sequence[str] | None = None, *, progress: Watcher | None = None, **options: Option) -> Stats:
    """Sorts a NumPy array of one dimension in place, stably: by the named fields, or else by all in turn.

    A plain array's one field is `value`. After `unique`, `top` or `bottom`, the result is `array[:stats.records_out]`.
    """
    items = bytes_of(array)
    keys: str | None = None
    if by is not None or options.get("shuffle") is None or options["shuffle"] is False:
        keys = spell_keys(array.dtype, by if by is None or isinstance(by, str) else ",".join(by), options.get("level") is not None)
    with closing(Job({"by": keys, **options}, progress)) as job:
        return job.finish(job.sort_array(items, array.itemsize))


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class SortedTable:
    """The result of sort_table: an Arrow stream that can be read once. Its batches are merged as they are read."""

    def __init__(self, job: Job) -> None:
        self._job = job

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """The columns keep their types, as the protocol allows, whatever is requested."""
        return self._job.export()

    @property
    def stats(self) -> Stats:
        if self._job.stats is None:
            raise RuntimeError("a sorted table has stats only once it has been read to its end")
        return self._job.stats

    def close(self) -> None:
        """Gives up what is unread, with its memory and scratch. So does dropping the table and its reader."""
        self._job.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def sort_table(table: ArrowStream, by: str | Sequence[str] | None = None, *, progress: Watcher | None = None, **options: Option) -> SortedTable:
    """Sorts anything that has `__arrow_c_stream__`. It returns once the first batch of the result is ready."""
    if not hasattr(table, "__arrow_c_stream__"):
        raise TypeError(f"sort_table takes a table with __arrow_c_stream__, not {type(table).__name__}")
    job = Job({"by": by, **options}, progress)
    try:
        job.check(job.sort_stream(table.__arrow_c_stream__()))
        job.advance()
    except BaseException:
        job.close()
        raise
    return SortedTable(job)
