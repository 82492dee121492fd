"""Names the fields of a NumPy array by their bytes, as --by does in fixed records: `a desc` becomes `@0:i64le desc`."""

import re
from collections.abc import Iterator
from typing import Any

from ._errors import InputError, OptionError

PLAIN_NAME = "value"
KEY = re.compile(r"""(?:"[^"]*"|'[^']*'|\([^)]*\)|[^,])+""")
NAME_AND_WORDS = re.compile(r'\s*(?:"((?:[^"]|"")*)"|(\S*))(.*)', re.S)
# A str is a key for each of its UTF-32 code points, so only words that hold for each alike can apply.
WORDS_FOR_STR = {"asc", "desc", "group"}
NUMBER_KINDS = {"b": "u", "u": "u", "i": "i", "m": "i", "M": "i", "f": "f"}


def leaves(dtype: Any, name: str = "", offset: int = 0) -> Iterator[tuple[str, tuple[Any, int]]]:
    if dtype.names is None:
        yield name or PLAIN_NAME, (dtype, offset)
    for member in dtype.names or ():
        inner, inner_offset, *_ = dtype.fields[member]
        yield from leaves(inner, f"{name}.{member}" if name else member, offset + inner_offset)


def spell_field(name: str, dtype: Any, offset: int, words: str, has_level: bool) -> str:
    order = {"<": "le", ">": "be", "|": ""}[dtype.str[0]]
    if dtype.kind in NUMBER_KINDS and dtype.itemsize in ((4, 8) if dtype.kind == "f" else (1, 2, 4, 8)):
        return f"@{offset}:{NUMBER_KINDS[dtype.kind]}{8 * dtype.itemsize}{order}{words}"
    if dtype.kind in "SV" and not dtype.shape:
        return f"@{offset}:{dtype.itemsize}{words}"
    if dtype.kind != "U":
        raise OptionError(f"the field '{name}' is of type {dtype}, which cannot be a key")
    used = set(words.lower().split())
    if not used <= WORDS_FOR_STR or ("group" in used and has_level):
        raise OptionError(f"the str field '{name}' takes only asc, desc and, without a level, group; make it bytes, or use sort_table")
    return ", ".join(f"@{at}:u32{order}{words}" for at in range(offset, offset + dtype.itemsize, 4))


def spell_keys(dtype: Any, by: str | None, has_level: bool) -> str:
    fields = dict(leaves(dtype))
    if by is None:
        return ", ".join(spell_field(name, *field, "", has_level) for name, field in fields.items())
    keys = []
    for key in KEY.findall(by):
        quoted, bare, words = NAME_AND_WORDS.findall(key)[0]
        name = bare or quoted.replace('""', '"')
        if name in fields:
            keys.append(spell_field(name, *fields[name], words, has_level))
        elif bare.startswith("@"):
            keys.append(key)
        else:
            raise OptionError(f"the array has no field '{name}'; it has {', '.join(map(repr, fields))}")
    return ", ".join(keys)


def bytes_of(array: Any) -> object:
    """A view, since times and records with gaps have no buffer of their own."""
    if not hasattr(array, "__array_interface__") or not hasattr(array, "flags"):
        raise TypeError(f"sort_array takes a NumPy array, not {type(array).__name__}")
    refusals = {
        "has other than one dimension; sort each row, or view the rows as a structured array": array.ndim != 1,
        "has a mask, which would stay behind; sort its compressed() values": hasattr(type(array), "mask"),
        "holds Python objects or strings of any length; use sort_table": array.dtype.hasobject,
        "is read-only; sort a copy()": not array.flags.writeable,
        "has gaps between its items; sort a copy()": not array.flags.c_contiguous,
    }
    for reason, holds in refusals.items():
        if holds:
            raise InputError(f"the array {reason}")
    return array.view("u1")
