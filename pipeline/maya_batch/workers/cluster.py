"""Runs tasks on a Dask cluster. Dask places them, and moves them when a worker is lost."""

import functools
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from maya_batch.corpus.files import sync, writing_to
from maya_batch.corpus.receipts import staged_file
from maya_batch.engines.base import Setup, Tick, Voice
from maya_batch.errors import InputError, MayaBatchError
from maya_batch.job import Job
from maya_batch.synthesis.task import Task, TaskError, TaskResult, as_task_error, format_error
from maya_batch.wording import quoted
from maya_batch.workers import dask_worker
from maya_batch.workers.base import POLL_SECONDS, Worker

_TASKS_PER_WORKER = 2
"""One being spoken, and one waiting or on its way back."""


class DaskWorkers:
    """The workers of the scheduler at `address`, however many there are from moment to moment."""

    def __init__(self, address: str, say: Callable[[str], None]) -> None:
        self._address = address
        self._say = say
        self._client: Any = None

    def prepare(self, job: Job) -> Setup:
        """Prepare the models on a worker, as this machine may have no GPU, or no MLX at all."""
        self._client = self._client or _connect(self._address)
        if not self._client.nthreads():
            self._say(f"Waiting for a worker to join {self._address}.")
        try:
            setup: Setup = self._call(dask_worker.prepare, job, lambda _: None)
        except TaskError as error:
            raise MayaBatchError(
                f"A Dask worker cannot open {job.model}: {error}. Each worker needs the same "
                "maya-batch as this machine."
            ) from error
        return setup

    def drive(self, loop: Callable[[Worker], None]) -> None:
        """Run two loops for each worker, adding more as workers join."""
        loops: list[threading.Thread] = []
        while all(thread.is_alive() for thread in loops):
            while len(loops) < _TASKS_PER_WORKER * self._size():
                loops.append(threading.Thread(target=loop, args=(self,), daemon=True))
                loops[-1].start()
            loops[0].join(1)
        for thread in loops:
            thread.join()

    def run_task(self, task: Task, folder: Path, tick: Tick) -> Future[TaskResult]:
        result, files = self._call(dask_worker.run_task, _with_clips(task), tick)
        with writing_to(folder):
            for kind, content in files.items():
                staged_file(folder, kind).write_bytes(content)
                sync(staged_file(folder, kind))
        staged: Future[TaskResult] = Future()
        staged.set_result(result)
        return staged

    def close(self) -> None:
        if self._client:
            self._client.close()

    def _size(self) -> int:
        try:
            return max(1, len(self._client.nthreads()))
        except Exception:  # the scheduler is out of reach, which the loops will report
            return 1

    def _call(self, function: Callable[[Any], Any], argument: Any, tick: Tick) -> Any:
        # In a partial, so that Dask does not search thousands of rows for task keys.
        with self._scheduler_errors():
            future = self._client.submit(functools.partial(function, argument), pure=False)
        try:
            done = threading.Event()
            future.add_done_callback(lambda _: done.set())
            while not (done.wait(POLL_SECONDS) or future.done()):
                tick(0.0)
            with self._scheduler_errors():
                if (error := future.exception()) is None:
                    return future.result()
        finally:
            future.release()
        raise _translate_error(error) from error.__cause__

    @contextmanager
    def _scheduler_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Dask has many ways of saying so
            raise MayaBatchError(
                f"Lost the Dask scheduler at {self._address} ({format_error(error)}). "
                "Finished shards are safe: start it again and run the same command."
            ) from error


def _translate_error(error: BaseException) -> BaseException:
    from distributed import KilledWorker

    if isinstance(error, KilledWorker):
        return TaskError("Dask workers died or stalled, one after another")
    return as_task_error(error)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--dask needs Dask. Install maya-batch with the extra dask.") from error
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"--dask {quoted(address)}: cannot reach a Dask scheduler there "
            f"({format_error(error)}). Give the address that `dask scheduler` prints, such as "
            "tcp://HOST:8786."
        ) from error


def _with_clips(task: Task) -> Task:
    """`task` carrying its reference clips, for workers that do not see this disk."""

    @functools.cache
    def carried(voice: Voice) -> Voice:
        clip = voice.reference
        return replace(voice, reference=replace(clip, data=clip.read())) if clip else voice

    return replace(task, scripts=tuple(replace(s, voice=carried(s.voice)) for s in task.scripts))
