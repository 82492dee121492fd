"""One exception for each way in which a job can fail."""


class Error(Exception):
    """A job failed. The text is the program's message."""


class DisorderError(Error):
    """`check` found a record out of order."""


class OptionError(Error, ValueError):
    """An option is wrong, or does not fit the input."""


class InputError(Error, ValueError):
    """The input is malformed, ambiguous or past a limit."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class OutOfMemoryError(Error, MemoryError):
    """Memory is short."""


class ClosedPipeError(FileError, BrokenPipeError):
    """The output's reader has gone."""


class Notice(UserWarning):
    """What the program would print although the job went on, such as how many records were rejected."""


# By numasort_status. A job that was cancelled raises what cancelled it, and only later calls see that status.
BY_STATUS: dict[int, type[Error]] = {
    1: DisorderError, 2: OptionError, 3: InputError, 4: FileError, 5: OutOfMemoryError, 6: ClosedPipeError, 7: Error,
}
