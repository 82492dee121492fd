"""Sorts files, Arrow tables and NumPy arrays, in parallel and within one memory limit.

Every long option of the numasort program is a keyword, with _ for -. True gives an option that takes no value,
None leaves one out, and a list repeats it. `progress` is called with a Progress ten times a second, and at the end.
"""

from ._engine import version as __version__
from ._errors import ClosedPipeError, DisorderError, Error, FileError, InputError, Notice, OptionError, OutOfMemoryError
from ._reports import Progress, Stats
from ._sorting import SortedTable, sort_array, sort_file, sort_table

__all__ = [
    "ClosedPipeError", "DisorderError", "Error", "FileError", "InputError", "Notice", "OptionError", "OutOfMemoryError",
    "Progress", "SortedTable", "Stats", "__version__", "sort_array", "sort_file", "sort_table",
]
