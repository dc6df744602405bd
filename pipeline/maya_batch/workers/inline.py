"""One worker: the calling thread, with a model that the caller has loaded."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

from maya_batch.engines.base import Engine, Setup, Tick
from maya_batch.job import Job
from maya_batch.quality.asr.loading import auto_revisions
from maya_batch.synthesis.synthesiser import Synthesiser
from maya_batch.synthesis.task import Task, TaskResult
from maya_batch.workers.background import in_background
from maya_batch.workers.base import POLL_SECONDS, Worker


class _Listener:
    def __init__(self, tick: Tick) -> None:
        self._tick = tick
        self.is_free = threading.Event()

    def tick(self, seconds: float) -> None:
        self._tick(seconds)

    def free(self) -> None:
        self.is_free.set()

    def spoken(self) -> None:
        self.is_free.set()


class InlineWorker:
    """Drives the engine on the calling thread, while another hands it tasks.

    An engine that crashes or hangs takes the caller along.
    """

    can_reload = False

    def __init__(self, engine: Engine) -> None:
        self._setup = engine.setup
        self._synthesiser = Synthesiser(engine)

    def prepare(self, job: Job) -> Setup:
        return replace(self._setup, revisions={**self._setup.revisions, **auto_revisions(job)})

    def drive(self, loop: Callable[[Worker], None]) -> None:
        feeding = in_background(lambda: loop(self))
        feeding.add_done_callback(lambda _: self._synthesiser.stop_serving())
        self._synthesiser.serve()
        feeding.result()

    def run_task(self, task: Task, folder: Path, tick: Tick) -> Future[TaskResult]:
        listener, failed_early = _Listener(tick), threading.Event()

        def wake(_: object) -> None:
            if not listener.is_free.is_set():
                failed_early.set()
                listener.is_free.set()

        result = self._synthesiser.submit(task, folder, listener)
        result.add_done_callback(wake)
        while not listener.is_free.wait(POLL_SECONDS):
            tick(0.0)
        if failed_early.is_set():
            result.result()
        return result

    def close(self) -> None:
        self._synthesiser.close()
