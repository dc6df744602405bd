"""Runs tasks on a Dask cluster. Each worker takes shards as a local one does."""

import functools
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from maya_batch.engines.base import Setup, Tick, Voice
from maya_batch.job import Job
from maya_batch.synthesis.task import Task, TaskError, TaskResult
from maya_batch.workers import dask_worker
from maya_batch.workers.background import in_background
from maya_batch.workers.base import ShardLostError, Worker, WorkerError
from maya_batch.workers.dask_connection import DaskCall, DaskConnection
from maya_batch.workers.dask_transfer import fetch_file, read_chunk
from maya_batch.workers.pool import WorkerPool


class DaskWorkers:
    """The workers of the scheduler at `address`, however many there are from moment to moment."""

    can_reload = True

    def __init__(self, address: str, stall_seconds: float, say: Callable[[str], None]) -> None:
        self._address = address
        self._stall_seconds = stall_seconds
        self._say = say
        self._connection: DaskConnection | None = None
        self._waiting = False
        self._pool = WorkerPool(self._present, say)

    def prepare(self, job: Job) -> Setup:
        """Prepare the models on a worker, as this machine may have no GPU, or no MLX at all."""
        return self._pool.prepare(job)

    def drive(self, loop: Callable[[Worker], None]) -> None:
        self._pool.drive(loop)

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _present(self) -> dict[str, "_RemoteWorker"]:
        self._connection = self._connection or DaskConnection(self._address)
        addresses = self._connection.workers()
        if not (addresses or self._waiting):
            self._say(f"Waiting for a worker to join {self._address}.")
        self._waiting = not addresses
        return {
            f"Dask worker {address}": _RemoteWorker(self._connection, address, self._stall_seconds)
            for address in addresses
        }


class _RemoteWorker:
    """One Dask worker. A task's retries and bisection all run on it, so it tests its own engine."""

    def __init__(self, connection: DaskConnection, address: str, load_seconds: float) -> None:
        self._connection = connection
        self._address = address
        self._load_seconds = load_seconds

    def prepare(self, job: Job) -> Setup:
        prepare = functools.partial(dask_worker.prepare, job)
        with closing(DaskCall(self._connection, self._address, prepare)) as call:
            setup: Setup = call.result()
        return setup

    def run_task(self, task: Task, folder: Path, tick: Tick) -> Future[TaskResult]:
        if self._address not in self._connection.workers():
            raise WorkerError("it has left the cluster")
        # In a partial, so that Dask does not search thousands of rows for task keys.
        speak = functools.partial(dask_worker.speak, _with_clips(task), self._load_seconds)
        spoken = DaskCall(self._connection, self._address, speak, fetch_result=False)
        try:
            spoken.result(tick)
        except BaseException:
            spoken.close()
            raise
        while_in_batch: Tick = tick if task.shares_batch else lambda _: None
        return in_background(lambda: self._fetch(spoken, folder, while_in_batch))

    def _fetch(self, spoken: DaskCall, folder: Path, tick: Tick) -> TaskResult:
        """Stage in `folder` the files that the call `spoken` left on the worker."""
        with closing(spoken):
            try:
                result: TaskResult = spoken.then(dask_worker.finish, tick)
                for kind, record in result.staged.files.items():
                    fetch_file(folder, kind, record, functools.partial(spoken.then, read_chunk))
            except (TaskError, WorkerError) as error:  # another run's rows may have caused it
                raise ShardLostError(f"Dask worker {self._address}: {error}") from error
        return result


def _with_clips(task: Task) -> Task:
    """`task` carrying its reference clips, for workers that do not see this disk."""

    @functools.cache
    def carried(voice: Voice) -> Voice:
        clip = voice.reference
        return replace(voice, reference=replace(clip, data=clip.read())) if clip else voice

    return replace(task, scripts=tuple(replace(s, voice=carried(s.voice)) for s in task.scripts))
