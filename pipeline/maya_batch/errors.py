"""Failures that a user can act on. The command line prints their message, never a traceback."""

from collections.abc import Iterable


class MayaBatchError(Exception):
    """The job cannot go on. The message gives the cause and the fix."""

    exit_status = 1


class InputError(MayaBatchError):
    """Bad input or usage, found before anything was made."""

    exit_status = 2


class ModelError(MayaBatchError):
    """A model cannot be downloaded, read or run on this machine."""


class DeviceMemoryError(MayaBatchError):
    """The device ran out of memory. The message names the setting to lower."""


class DeviceError(MayaBatchError):
    """The device failed while it ran a model. No row is to blame."""


class DiskError(MayaBatchError):
    """A folder is full, read-only or failing."""


class CircuitBreakerError(MayaBatchError):
    """Most of the first rows of a run, or of one of its languages, failed their checks."""


class CheckError(MayaBatchError):
    """`verify`, `doctor` or a proof found faults. `problems` lists them, as does a traceback."""

    def __init__(self, message: str, problems: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.problems = list(problems)
        for problem in self.problems:
            self.add_note(problem)
