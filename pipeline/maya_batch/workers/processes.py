"""Runs tasks in child processes, so that a model that crashes or hangs never ends the run."""

import functools
import itertools
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import replace
from pathlib import Path

from maya_batch.engines.base import Setup, Tick
from maya_batch.errors import DeviceMemoryError, MayaBatchError
from maya_batch.job import Job
from maya_batch.synthesis.task import DeviceFailure, Task, TaskError, TaskResult
from maya_batch.workers.background import in_background
from maya_batch.workers.base import POLL_SECONDS, Worker, WorkerError
from maya_batch.workers.child_process import ChildCall, ChildProcess
from maya_batch.workers.gpus import (
    share_of_memory,
    sharing_notice,
    visible_gpus,
    workers_to_a_gpu,
)
from maya_batch.workers.pool import WorkerPool

Say = Callable[[str], None]

_MIN_LOAD_SECONDS = 60.0
"""However low `--stall-seconds` is, a model may be silent this long as it is prepared or loaded."""


class ProcessWorkers:
    """The processes of `--workers N`, spread over the GPUs."""

    can_reload = True

    def __init__(self, job: Job, say: Say) -> None:
        self._say = say
        say_once = functools.cache(say)  # every load has the same remarks
        self._gpus = visible_gpus() if job.workers > 1 else []
        gpus = itertools.islice(itertools.cycle(self._gpus or [None]), job.workers)
        self._workers = [ProcessWorker(gpu, job.stall_seconds, say_once) for gpu in gpus]
        named = {f"Worker {number}": each for number, each in enumerate(self._workers, 1)}
        self._pool = WorkerPool(lambda: named, say)
        self._workers[0].process()  # its imports overlap the reading of the manifest

    def prepare(self, job: Job) -> Setup:
        setup = self._pool.prepare(job)
        if (sharing := workers_to_a_gpu(job, setup, len(self._gpus))) == 1:
            return setup
        if not (setup.batch_invariant and (share := share_of_memory(setup, sharing))):
            self._say(sharing_notice(setup, sharing))
            return setup
        try:
            self._pool.prepare(replace(job, memory_gb=share, precision=setup.precision))
        except DeviceMemoryError as error:
            raise DeviceMemoryError(
                f"{sharing} copies of the model do not fit on one {setup.device}. "
                f"Pass --workers {max(len(self._gpus), 1)}."
            ) from error
        for worker in self._workers:
            worker.memory_gb = share
        notice = (
            f"{sharing} workers share one {setup.device}, so each takes {share:g} GB. That changes "
            "no audio, but one worker to a GPU is faster."
        )
        return replace(setup, notices=(*setup.notices, notice))

    def drive(self, loop: Callable[[Worker], None]) -> None:
        self._pool.drive(loop)

    def close(self) -> None:
        for worker in self._workers:
            worker.close()


class ProcessWorker:
    """One worker: a process, replaced by a fresh one after any `TaskError` or `WorkerError`.

    A load is allowed `load_seconds` of silence even by a task whose own limit is shorter.
    """

    def __init__(
        self, gpu: str | None, load_seconds: float = 0.0, say: Say = lambda _: None
    ) -> None:
        self.memory_gb: float | None = None
        """Its share of a GPU, in place of the job's."""
        self._gpu, self._say = gpu, say
        self._load_seconds = max(load_seconds, _MIN_LOAD_SECONDS)
        self._process: ChildProcess | None = None
        self._sharing: list[Future[TaskResult]] = []
        self._loaded_for: Job | None = None

    def prepare(self, job: Job, tick: Tick = lambda _: None) -> Setup:
        call = self.process().call("prepare", job)
        self._await_call(call, job, tick)
        setup: Setup = call.outcome.result()
        return setup

    def run_task(self, task: Task, folder: Path, tick: Tick) -> Future[TaskResult]:
        if self.memory_gb:
            task = replace(task, job=replace(task.job, memory_gb=self.memory_gb))
        resized = self._loaded_for and self._loaded_for.batch_size != task.job.batch_size
        if resized or not task.shares_batch:
            self.drain(tick)
        if resized:
            self.close(after_writes=True)
        process = self.process()
        self._loaded_for = task.job
        call = process.call("run_task", task, folder)
        if task.shares_batch and process.loaded:
            call.loaded = True
        self._await_call(call, task.job, tick)
        if not task.shares_batch:
            return call.outcome
        watched = in_background(lambda: _watch(process, call, task.job.stall_seconds, tick))
        self._sharing = [*(each for each in self._sharing if not each.done()), watched]
        return watched

    def drain(self, tick: Tick) -> None:
        """Wait until the tasks that share a batch have ended, in whatever way."""
        while wait(self._sharing, POLL_SECONDS).not_done:
            tick(0.0)

    def close(self, *, after_writes: bool = False) -> None:
        if process := self._process:
            if after_writes:
                process.await_writes()
            process.kill()
        self._process = self._loaded_for = None

    def process(self) -> ChildProcess:
        """The living process, started if there is none."""
        if self._process is None or self._process.ended:
            self.close()
            self._process = ChildProcess(self._gpu, self._say)
        return self._process

    def _await_call(self, call: ChildCall, job: Job, tick: Tick) -> None:
        try:
            self._wait_until_free(call, job.stall_seconds, tick)
        except TaskError as error:
            loaded = call.loaded  # before a late tick can arrive
            if self._process:
                _abort(self._process, error)
            self.close()
            if isinstance(error, DeviceFailure):
                error.at_load = not loaded
            elif not loaded:
                raise WorkerError(f"Cannot open {job.model}: {error}") from error
            raise

    def _wait_until_free(self, call: ChildCall, stall_seconds: float, tick: Tick) -> None:
        _wait_for(call.free, call, stall_seconds, max(stall_seconds, self._load_seconds), tick)


def _watch(process: ChildProcess, call: ChildCall, stall_seconds: float, tick: Tick) -> TaskResult:
    """Follow a task that stays in the batch while its worker takes others."""
    try:
        _wait_for(call.spoken, call, stall_seconds, stall_seconds, tick)
    except BaseException as error:
        _abort(process, error)
        raise
    result: TaskResult = call.outcome.result()
    return result


def _wait_for(
    event: threading.Event, call: ChildCall, stall_seconds: float, load_seconds: float, tick: Tick
) -> None:
    """Wait for an event of `call`. Silence counts in polls, so suspension is no stall."""
    silence = 0.0
    while not event.wait(POLL_SECONDS):
        limit = stall_seconds if call.loaded else load_seconds
        ticks = [call.ticks.popleft() for _ in range(len(call.ticks))]
        silence = 0.0 if ticks else silence + POLL_SECONDS
        tick(sum(ticks))
        if silence >= limit:
            raise TaskError(f"stalled: no progress for {limit:g} s (--stall-seconds)")
    if call.outcome.done():
        call.outcome.result()


def _abort(process: ChildProcess, error: BaseException) -> None:
    """End a process whose batch has failed, once the shards that it had spoken are written."""
    process.await_writes()
    if not isinstance(error, TaskError | MayaBatchError):
        error = TaskError(str(error) or "another task of its batch was abandoned")
    process.abort(error)
