"""The interface between a run and the workers that make its shards."""

from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Protocol

from maya_batch.engines.base import Setup, Tick
from maya_batch.errors import ModelError
from maya_batch.job import Job
from maya_batch.synthesis.task import Task, TaskResult

POLL_SECONDS = 0.2
"""How often a waiting thread looks up, to report progress and to notice a stop."""


class WorkerError(ModelError):
    """A worker cannot take a task, as when its load hangs. No row is to blame."""


class ShardLostError(Exception):
    """A Dask worker left with a task, or its files did not arrive. No row is to blame."""


class Worker(Protocol):
    """A place where one model runs tasks."""

    def run_task(self, task: Task, folder: Path, tick: Tick) -> Future[TaskResult]:
        """Run `task` until the worker can take another. The future ends when `folder` is staged.

        Either may raise `TaskError` or `ShardLostError`, after which the worker can try again, and
        the call may raise `WorkerError`. `tick` is called several times a second until the task is
        spoken, from any thread, and may raise to abandon it. A task that shares a batch may still
        be in it when the call returns, and fails together with the others there.
        """


class Workers(Protocol):
    """All the workers of a run. Nothing is started or loaded until it is needed."""

    can_reload: bool
    """Whether a worker loads its model anew for a task with another batch size."""

    def prepare(self, job: Job) -> Setup:
        """Fetch the job's models, and settle their defaults where they will run."""

    def drive(self, loop: Callable[[Worker], None]) -> None:
        """Call `loop` for each worker, side by side, and wait for them all.

        `loop` returns when the run is over. If it raises `WorkerError`, it is called again later.
        """

    def close(self) -> None:
        """Stop the workers, or disconnect from them."""
