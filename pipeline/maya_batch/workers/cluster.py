"""Shards on a Dask cluster. Dask places them, and moves them when a worker is lost."""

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
from maya_batch.runner.task import Fault, Made, Task, describe
from maya_batch.wording import quoted
from maya_batch.workers import resident
from maya_batch.workers.base import POLL_SECONDS, Worker

_TASKS_PER_WORKER = 2
"""One being spoken, and one waiting or on its way back."""


class Cluster:
    """The workers of the scheduler at `address`, however many there are from moment to moment."""

    def __init__(self, address: str, say: Callable[[str], None]) -> None:
        self._address = address
        self._say = say
        self._client: Any = None

    def prepare(self, job: Job) -> Setup:
        """Asks a worker, as the coordinator may have no GPU, or no MLX at all."""
        self._client = self._client or _connect(self._address)
        if not self._client.nthreads():
            self._say(f"Waiting for a worker to join {self._address}.")
        try:
            setup: Setup = self._call(resident.prepare, job, lambda _: None)
        except Fault as fault:
            raise MayaBatchError(
                f"A Dask worker cannot open {job.model}: {fault}. Each worker needs the same "
                "maya-batch as this machine."
            ) from fault
        return setup

    def drive(self, lane: Callable[[Worker], None]) -> None:
        """Keep Dask supplied without holding the whole plan: add lanes as workers join."""
        lanes: list[threading.Thread] = []
        while all(thread.is_alive() for thread in lanes):
            while len(lanes) < _TASKS_PER_WORKER * self._size():
                lanes.append(threading.Thread(target=lane, args=(self,), daemon=True))
                lanes[-1].start()
            lanes[0].join(1)
        for thread in lanes:
            thread.join()

    def speak(self, task: Task, folder: Path, tick: Tick) -> Future[Made]:
        made, files = self._call(resident.speak, _with_clips(task), tick)
        with writing_to(folder):
            for kind, content in files.items():
                staged_file(folder, kind).write_bytes(content)
                sync(staged_file(folder, kind))
        staged: Future[Made] = Future()
        staged.set_result(made)
        return staged

    def close(self) -> None:
        if self._client:
            self._client.close()

    def _size(self) -> int:
        try:
            return max(1, len(self._client.nthreads()))
        except Exception:  # the scheduler is out of reach, which the lanes will report
            return 1

    def _call(self, function: Callable[[Any], Any], argument: Any, tick: Tick) -> Any:
        # In a partial, so that Dask does not search thousands of rows for task keys.
        with self._reaching_the_scheduler():
            future = self._client.submit(functools.partial(function, argument), pure=False)
        try:
            done = threading.Event()
            future.add_done_callback(lambda _: done.set())
            while not (done.wait(POLL_SECONDS) or future.done()):
                tick(0.0)
            with self._reaching_the_scheduler():
                if (error := future.exception()) is None:
                    return future.result()
        finally:
            future.release()
        raise _as_ours(error) from error.__cause__

    @contextmanager
    def _reaching_the_scheduler(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Dask has many ways of saying so
            raise MayaBatchError(
                f"Lost the Dask scheduler at {self._address} ({describe(error)}). "
                "Finished shards are safe: start it again and run the same command."
            ) from error


def _as_ours(error: BaseException) -> BaseException:
    from distributed import KilledWorker

    if isinstance(error, KilledWorker):
        return Fault("Dask workers died or stalled, one after another")
    return error if isinstance(error, MayaBatchError | Fault) else Fault(describe(error))


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--dask needs Dask. Install maya-batch with the extra dask.") from error
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"--dask {quoted(address)}: cannot reach a Dask scheduler there ({describe(error)}). "
            "Give the address that `dask scheduler` prints, such as tcp://HOST:8786."
        ) from error


def _with_clips(task: Task) -> Task:
    """`task` carrying its reference clips, for workers that do not see this disk."""

    @functools.cache
    def carried(voice: Voice) -> Voice:
        clip = voice.reference
        return replace(voice, reference=replace(clip, data=clip.read())) if clip else voice

    return replace(task, scripts=tuple(replace(s, voice=carried(s.voice)) for s in task.scripts))
