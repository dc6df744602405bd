"""The interface between a run and the workers that make its shards."""

from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Protocol

from maya_batch.engines.base import Setup, Tick
from maya_batch.job import Job
from maya_batch.synthesis.task import Task, TaskResult

POLL_SECONDS = 0.2
"""How often a waiting thread looks up, to report progress and to notice a stop."""


class Worker(Protocol):
    """A place where one model runs tasks."""

    def run_task(self, task: Task, folder: Path, tick: Tick) -> Future[TaskResult]:
        """Run `task` until the worker can take another. The future ends when `folder` is staged.

        Either may raise `TaskError`, after which the worker can try again. `tick` is called from
        the caller's thread several times a second, and may raise to abandon the task.
        """


class Workers(Protocol):
    """All the workers of a run. Nothing is started or loaded until it is needed."""

    def prepare(self, job: Job) -> Setup:
        """Fetch the job's models, and settle their defaults where they will run."""

    def drive(self, loop: Callable[[Worker], None]) -> None:
        """Call `loop` for each worker, side by side, and wait for them all. It does not raise."""

    def close(self) -> None:
        """Stop the workers, or disconnect from them."""


def stall_message(seconds: float) -> str:
    """The error text for a worker whose heartbeat has stopped."""
    return f"stalled: no progress for {seconds:g} s (--stall-seconds)"
