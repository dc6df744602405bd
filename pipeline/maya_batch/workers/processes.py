"""Runs tasks in child processes, so that a model that crashes or hangs never ends the run."""

import itertools
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from maya_batch.engines.base import Setup, Tick
from maya_batch.errors import ModelError
from maya_batch.job import Job
from maya_batch.synthesis.task import Task, TaskError, TaskResult
from maya_batch.workers.base import POLL_SECONDS, Worker, stall_message
from maya_batch.workers.gpus import sharing_notice, visible_gpus

_LOAD_SECONDS = 600.0
"""The least that loading a model may take before it counts as a stall."""

# Not multiprocessing, which would run the caller's script again. Ctrl-C is the parent's to handle.
_PROGRAM = """
import json, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
sys.path[:] = json.loads(sys.argv[1])
from maya_batch.workers.child import serve
serve(int(sys.argv[2]))
"""


class ProcessWorkers:
    """The processes of `--workers N`, spread over the GPUs."""

    def __init__(self, job: Job, say: Callable[[str], None]) -> None:
        self._say = say
        self._gpus = visible_gpus() if job.workers > 1 else []
        gpus = itertools.islice(itertools.cycle(self._gpus or [None]), job.workers)
        self._workers = [ProcessWorker(gpu) for gpu in gpus]
        self._workers[0].process()  # its imports overlap the reading of the manifest

    def prepare(self, job: Job) -> Setup:
        setup = self._workers[0].prepare(job)
        if notice := sharing_notice(job, setup, len(self._gpus)):
            self._say(notice)
        return setup

    def drive(self, loop: Callable[[Worker], None]) -> None:
        for thread in [_start_thread(loop, worker) for worker in self._workers]:
            thread.join()

    def close(self) -> None:
        for worker in self._workers:
            worker.close()


class ProcessWorker:
    """One worker: a process, replaced by a fresh one after any `TaskError`."""

    def __init__(self, gpu: str | None) -> None:
        self._gpu = gpu
        self._process: _Process | None = None

    def prepare(self, job: Job) -> Setup:
        try:
            setup: Setup = self.process().call("prepare", job).outcome.result()
        except TaskError as error:
            raise ModelError(f"Cannot open {job.model}: {error}") from error
        return setup

    def run_task(self, task: Task, folder: Path, tick: Tick) -> Future[TaskResult]:
        process = self.process()
        call = process.call("run_task", task, folder)
        try:
            _wait_until_free(call, task.job.stall_seconds, tick)
        except TaskError:
            process.await_writes(before=call)
            self.close()
            raise
        return call.outcome

    def close(self) -> None:
        if self._process:
            self._process.kill()
        self._process = None

    def process(self) -> "_Process":
        """The living process, started if there is none."""
        if self._process is None or self._process.ended:
            self.close()
            self._process = _Process(self._gpu)
        return self._process


@dataclass
class _Call:
    """A request to a child process, and what it has answered so far."""

    ticks: deque[float] = field(default_factory=deque)
    free: threading.Event = field(default_factory=threading.Event)
    outcome: Future[Any] = field(default_factory=Future)


def _wait_until_free(call: _Call, stall_seconds: float, tick: Tick) -> None:
    """Wait until the engine is free. Silence is counted in polls, so suspension is no stall."""
    limit, silence = max(stall_seconds, _LOAD_SECONDS), 0.0
    while not call.free.wait(POLL_SECONDS):
        ticks = [call.ticks.popleft() for _ in range(len(call.ticks))]
        limit, silence = (stall_seconds, 0.0) if ticks else (limit, silence + POLL_SECONDS)
        tick(sum(ticks))
        if silence >= limit:
            raise TaskError(stall_message(limit))
    if call.outcome.done():
        call.outcome.result()


class _Process:
    """A child process, and the calls that it has yet to answer."""

    def __init__(self, gpu: str | None) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._child = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM, _search_path(), str(theirs.fileno())],
                stdin=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env=os.environ | ({"CUDA_VISIBLE_DEVICES": gpu} if gpu else {}),
            )
        self._connection = Connection(ours.detach())
        self._numbers = itertools.count()
        self._calls: dict[int, _Call] = {}
        self._lock = threading.Lock()
        self.ended: str | None = None
        self._listener = _start_thread(self._listen)

    def call(self, name: str, *arguments: Any) -> _Call:
        number, call = next(self._numbers), _Call()
        with self._lock:
            self._calls[number] = call
        with suppress(OSError):  # it has died, which the listener reports
            self._connection.send((number, name, arguments))
        if self.ended:
            self._fail_calls()
        return call

    def await_writes(self, before: _Call) -> None:
        """Give the shard that was spoken earlier a moment to reach the disk."""
        with self._lock:
            earlier = [call.outcome for call in self._calls.values() if call is not before]
        wait(earlier, timeout=30)

    def kill(self) -> None:
        self._child.kill()
        self._listener.join()
        self._connection.close()
        if self._child.stdin:
            self._child.stdin.close()

    def _listen(self) -> None:
        try:
            while True:
                self._deliver(*self._connection.recv())
        except (EOFError, OSError):
            with suppress(subprocess.TimeoutExpired):  # let it finish dying of its own cause
                self._child.wait(5)
        finally:
            self._child.kill()
            self.ended = _exit_message(self._child.wait())
            self._fail_calls()

    def _deliver(self, number: int, kind: str, value: Any) -> None:
        call = self._calls[number]
        if kind == "tick":
            call.ticks.append(value)
            return
        if kind != "free":
            with self._lock:
                del self._calls[number]
            (call.outcome.set_exception if kind == "error" else call.outcome.set_result)(value)
        call.free.set()

    def _fail_calls(self) -> None:
        with self._lock:
            calls, self._calls = self._calls, {}
        for call in calls.values():
            call.outcome.set_exception(TaskError(self.ended))
            call.free.set()


def _start_thread(target: Callable[..., None], *arguments: Any) -> threading.Thread:
    thread = threading.Thread(target=target, args=arguments, daemon=True)
    thread.start()
    return thread


def _search_path() -> str:
    return json.dumps([str(entry) for entry in sys.path])


def _exit_message(status: int) -> str:
    if status >= 0:
        return f"the worker process ended with status {status}"
    hint = ", as happens when memory runs out" * (-status == signal.SIGKILL)
    return f"the worker process was ended by signal {-status}{hint}"
