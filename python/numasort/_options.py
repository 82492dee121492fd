"""Keywords, as the options that numasort_set takes."""

import os
from collections.abc import Iterator, Mapping, Sequence
from numbers import Real
from typing import TypeAlias

from . import _engine
from ._errors import OptionError

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Option: TypeAlias = Path | float | Sequence[Path | float] | None

NAMES = frozenset(_engine.options())


def spell(name: str, value: object) -> bytes:
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsencode(value)
    if not isinstance(value, Real):
        raise OptionError(f"--{name} takes text, a path or a number, not {type(value).__name__}")
    # As for GNU sort, a bare number after -S may count KiB.
    unit = "B" if name in ("memory", "buffer-size") else ""
    return f"{value}{unit}".encode()


def settings(keywords: Mapping[str, object]) -> Iterator[tuple[str] | tuple[str, bytes]]:
    for keyword, value in keywords.items():
        name = keyword.replace("_", "-")
        if isinstance(value, bool) and f"no-{name}" in NAMES:
            if not value:
                yield (f"no-{name}",)
            elif name in NAMES:
                yield (name,)
        elif value is True:
            yield (name,)
        elif value is None or value is False:
            if name not in NAMES and f"no-{name}" not in NAMES:
                raise OptionError(f"there is no option '{name}'")
        else:
            for each in value if isinstance(value, list | tuple) else [value]:
                yield name, spell(name, each)
