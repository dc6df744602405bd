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
from maya_batch.runner import shard
from maya_batch.runner.shard import Runner
from maya_batch.runner.task import Made, Task
from maya_batch.workers.base import POLL_SECONDS, stall_message


def prepare(job: Job) -> Setup:
    """`Workers.prepare`, as a Dask task."""
    return _resident().thread.submit(shard.prepare, job).result()


def speak(task: Task) -> tuple[Made, dict[str, bytes]]:
    """Make `task`, and return its parquet files by kind, as there may be no shared disk."""
    from distributed import get_worker

    with tempfile.TemporaryDirectory(dir=get_worker().local_directory) as name:
        folder = Path(name)
        made = _resident().speak(task, folder).result()
        return made, {kind: staged_file(folder, kind).read_bytes() for kind in made.written.files}


class _Resident:
    """Dask calls from many threads, and an engine belongs to the one that loaded it."""

    def __init__(self) -> None:
        self.thread = ThreadPoolExecutor(1, "engine")
        self._runner = Runner()
        self._loaded_for: Any = None

    def speak(self, task: Task, folder: Path) -> Future[Made]:
        """End the process if the engine stalls: Dask then restarts it and moves the task."""
        beat, silence, speaking = threading.Event(), 0.0, False
        spoken = self.thread.submit(self._speak, task, folder, beat)
        while wait([spoken], POLL_SECONDS).not_done:
            if beat.is_set():
                beat.clear()
                silence, speaking = 0.0, True
            elif speaking and (silence := silence + POLL_SECONDS) >= task.job.stall_seconds:
                logging.getLogger(__name__).error(stall_message(task.job.stall_seconds))
                os._exit(1)
        return spoken.result()

    def _speak(self, task: Task, folder: Path, beat: threading.Event) -> Future[Made]:
        wanted = replace(task.job, stall_seconds=0), task.revisions
        if wanted != self._loaded_for:
            self._runner.close()
            self._runner, self._loaded_for = Runner(), wanted
        return self._runner.speak(task, folder, lambda _: beat.set())


_CREATING = threading.Lock()


def _resident() -> _Resident:
    with _CREATING:
        return _one_per_process()


@functools.cache
def _one_per_process() -> _Resident:
    return _Resident()
