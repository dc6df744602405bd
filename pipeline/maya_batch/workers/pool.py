"""Keeps every worker at work, rests one that fails, and stops a run that none can serve."""

import functools
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Protocol

from maya_batch.engines.base import Setup, Tick
from maya_batch.errors import ModelError
from maya_batch.job import Job
from maya_batch.synthesis.task import Task, TaskResult
from maya_batch.workers.background import in_background
from maya_batch.workers.base import POLL_SECONDS, ShardLostError, Worker, WorkerError

_MAX_FAILURES = 2
"""In a row. The run stops when every worker has had so many."""

_MAX_REST_SECONDS = 600


class PoolWorker(Worker, Protocol):
    """A worker that can also do `Workers.prepare`."""

    def prepare(self, job: Job) -> Setup: ...


class _Member:
    """A worker, and its failures in a row."""

    def __init__(self, name: str, worker: PoolWorker) -> None:
        self.name = name
        self._worker = worker
        self.failures = 0
        self.rests_until = 0.0

    def prepare(self, job: Job) -> Setup:
        setup = self._worker.prepare(job)
        self.failures = 0
        return setup

    def run_task(self, task: Task, folder: Path, tick: Tick) -> Future[TaskResult]:
        writing = self._worker.run_task(task, folder, tick)
        self.failures = 0
        return writing


class WorkerPool:
    """`Workers.prepare` and `Workers.drive`, for the workers that `present` gives by name.

    None is given up for good: one may be silent only because it waits for another's download.
    """

    def __init__(
        self, present: Callable[[], Mapping[str, PoolWorker]], say: Callable[[str], None]
    ) -> None:
        self._present = present
        self._say = say
        self._members: dict[str, _Member] = {}

    def prepare(self, job: Job) -> Setup:
        while True:
            if members := self._current():
                member = min(members, key=lambda member: member.failures)
                try:
                    return member.prepare(job)
                except (ShardLostError, WorkerError) as error:
                    self._note_failure(member, error)
            time.sleep(POLL_SECONDS)

    def drive(self, loop: Callable[[Worker], None]) -> None:
        loops: dict[_Member, Future[None]] = {}
        finished = threading.Event()

        def serve(member: _Member) -> None:
            loop(member)
            finished.set()

        while not finished.is_set():
            for member in [member for member in loops if loops[member].done()]:
                try:
                    loops.pop(member).result()
                except WorkerError as error:
                    self._note_failure(member, error)
            for member in self._current():
                if member not in loops and time.monotonic() >= member.rests_until:
                    loops[member] = in_background(functools.partial(serve, member))
            finished.wait(POLL_SECONDS)
        wait(loops.values())

    def _current(self) -> list[_Member]:
        self._members = {
            name: self._members.get(name) or _Member(name, worker)
            for name, worker in self._present().items()
        }
        return list(self._members.values())

    def _note_failure(self, member: _Member, error: Exception) -> None:
        members = self._current()
        if member not in members:
            return
        member.failures += 1
        if all(each.failures >= _MAX_FAILURES for each in members):
            raise ModelError(
                f"{member.name}: {error}. Every worker has failed {_MAX_FAILURES} times in a row, "
                "and no row is to blame. Try `maya-batch doctor` where they run, or raise "
                "--stall-seconds if the model is only slow."
            ) from error
        rest = min(2**member.failures, _MAX_REST_SECONDS)
        member.rests_until = time.monotonic() + rest
        self._say(f"{member.name}: {error}. It will be tried again in a new process.")
