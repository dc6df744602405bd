"""What a worker is asked for, and what it hands back."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from maya_batch.corpus.schema import FORMAT_VERSION
from maya_batch.corpus.writer import StagedShard
from maya_batch.errors import MayaBatchError
from maya_batch.job import Job
from maya_batch.script import Script

UNANSWERED = "the engine did not answer each of its pieces once"


@dataclass(frozen=True)
class Task:
    """Rows to make. The same task gives the same audio, whatever the worker did before."""

    job: Job
    """With the corpus's recorded precision and batch size filled in."""
    revisions: Mapping[str, str]
    """Those that `prepare` reported to the main process. The worker's must be the same."""
    scripts: tuple[Script, ...]
    first_attempts: Mapping[str, int] = field(default_factory=dict)
    """By id, for rejected rows that get fresh attempts. Other rows start at 0."""
    engine_errors: Mapping[str, str] = field(default_factory=dict)
    """By id, the problem of each row that breaks the engine and so is rejected unspoken."""
    format: int = FORMAT_VERSION
    """That of the corpus."""
    shares_batch: bool = False
    """Whether it may run among other tasks. If it then fails, any of them may be to blame."""
    watched_langs: frozenset[str] = frozenset()
    """Those in which a recogniser that fails most pieces stops the run."""
    engine_only: bool = False
    """True for a trial of the engine by itself. Nothing is checked, and no audio is kept."""


@dataclass(frozen=True)
class BatchStretch:
    """What a shared batch did between the end of one task and the end of the next."""

    speech_seconds: float
    """Generated for any task, kept or not."""
    from_empty: bool
    """True for a batch's first stretch, in which it filled."""
    ends_full: bool
    """Whether there was still a piece for every seat at its end."""


@dataclass(frozen=True)
class TaskResult:
    """A task's staged files, and what making them took."""

    staged: StagedShard
    problems: tuple[str | None, ...] = ()
    """Of each row, in order."""
    device: str | None = None
    batch_size: int | None = None
    retries: int = 0
    seconds: Mapping[str, float] = field(default_factory=dict)
    figures: Mapping[str, float] = field(default_factory=dict)
    """With `seconds["generation"]`: since the batch began, or since it last finished a task."""
    engine_version: int = 1
    stretch: BatchStretch | None = None
    notices: tuple[str, ...] = ()
    """Those of the worker's own `Setup`."""
    proof: str | None = None
    """What `doctor`'s checks found on the worker's device, if the model asks for them."""


class TaskError(Exception):
    """A task raised, crashed its process or stalled. One of its rows may be to blame."""


class BlamelessError(TaskError):
    """A task failed in the device or in the checks. It is tried again, but never bisected.

    `final` stops the run if it keeps failing.
    """

    def __init__(self, message: str, final: MayaBatchError) -> None:
        super().__init__(message, final)  # both, so that it can be pickled
        self.final = final

    def __str__(self) -> str:
        return str(self.args[0])


class DeviceFailure(BlamelessError):
    """The device failed, or has no room for one seat. That may pass, so a pause comes first."""

    at_load = False
    """Whether it came before the model was loaded."""


class MemoryFailure(DeviceFailure):
    """Memory ran out, which a smaller batch may cure."""

    batch_size: int | None = None
    """The engine's, where that is known. It may be below the task's."""


def format_error(error: BaseException) -> str:
    """The error's type and message on one line: `KeyError: 'x'`."""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


def as_task_error(error: BaseException) -> MayaBatchError | TaskError:
    """Wrap an unexpected error in a `TaskError`. Our own errors pass as they are."""
    if isinstance(error, MayaBatchError | TaskError):
        return error
    return TaskError(format_error(error))
