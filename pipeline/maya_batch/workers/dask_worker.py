"""What runs inside a Dask worker: one loaded model, kept from task to task."""

import functools
import logging
import os
import tempfile
import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path
from typing import Any

from maya_batch.corpus.receipts import staged_file
from maya_batch.engines.base import Setup
from maya_batch.job import Job
from maya_batch.synthesis.synthesiser import Synthesiser, prepare_models
from maya_batch.synthesis.task import Task, TaskResult
from maya_batch.workers.base import POLL_SECONDS, stall_message


def prepare(job: Job) -> Setup:
    """`Workers.prepare`, as a Dask task."""
    return _engine_thread().thread.submit(prepare_models, job).result()


def run_task(task: Task) -> tuple[TaskResult, dict[str, bytes]]:
    """Make `task`, and return its parquet files by kind, as there may be no shared disk."""
    from distributed import get_worker

    with tempfile.TemporaryDirectory(dir=get_worker().local_directory) as name:
        folder = Path(name)
        result = _engine_thread().run_task(task, folder).result()
        return result, {
            kind: staged_file(folder, kind).read_bytes() for kind in result.staged.files
        }


class _EngineThread:
    """Runs every task on one thread: Dask calls from many, and an engine belongs to one."""

    def __init__(self) -> None:
        self.thread = ThreadPoolExecutor(1, "engine")
        self._synthesiser = Synthesiser()
        self._loaded_for: Any = None

    def run_task(self, task: Task, folder: Path) -> Future[TaskResult]:
        """Run `task`.

        If the engine stalls, end the process: Dask restarts it and moves the task.
        """
        heartbeat, silence, speaking = threading.Event(), 0.0, False
        spoken = self.thread.submit(self._run_on_thread, task, folder, heartbeat)
        while wait([spoken], POLL_SECONDS).not_done:
            if heartbeat.is_set():
                heartbeat.clear()
                silence, speaking = 0.0, True
            elif speaking and (silence := silence + POLL_SECONDS) >= task.job.stall_seconds:
                logging.getLogger(__name__).error(stall_message(task.job.stall_seconds))
                os._exit(1)
        return spoken.result()

    def _run_on_thread(
        self, task: Task, folder: Path, heartbeat: threading.Event
    ) -> Future[TaskResult]:
        wanted = replace(task.job, stall_seconds=0), task.revisions
        if wanted != self._loaded_for:
            self._synthesiser.close()
            self._synthesiser, self._loaded_for = Synthesiser(), wanted
        return self._synthesiser.run_task(task, folder, lambda _: heartbeat.set())


_CREATING = threading.Lock()


def _engine_thread() -> _EngineThread:
    with _CREATING:
        return _one_per_process()


@functools.cache
def _one_per_process() -> _EngineThread:
    return _EngineThread()
