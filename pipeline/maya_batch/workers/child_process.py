"""The parent's side of a worker process: starts it, calls it, and notices when it ends."""

import copy
import itertools
import signal
import subprocess
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from maya_batch.errors import MayaBatchError
from maya_batch.python_process import start_python
from maya_batch.synthesis.failures import crash_failure
from maya_batch.synthesis.task import TaskError
from maya_batch.workers.stderr_relay import StderrRelay


@dataclass
class ChildCall:
    """A request to a child process, and what it has answered so far."""

    ticks: deque[float] = field(default_factory=deque)
    loaded: bool = False
    """Whether the model is loaded, so that a failure from now on may be a row's."""
    free: threading.Event = field(default_factory=threading.Event)
    spoken: threading.Event = field(default_factory=threading.Event)
    """Set, with `free`, once the call needs the engine no longer, or has ended."""
    outcome: Future[Any] = field(default_factory=Future)


class ChildProcess:
    """A child process, and the calls that it has yet to answer."""

    def __init__(self, gpu: str | None, say: Callable[[str], None]) -> None:
        self._say = say
        environment = {"CUDA_VISIBLE_DEVICES": gpu} if gpu else {}
        self._child, self._connection = start_python("maya_batch.workers.child", environment)
        self._numbers = itertools.count()
        self._calls: dict[int, ChildCall] = {}
        self._lock = threading.Lock()
        self._abort_reason: TaskError | MayaBatchError | None = None
        self._stderr: StderrRelay | None = None
        self.loaded = False
        self.ended: TaskError | MayaBatchError | None = None
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def call(self, name: str, *arguments: Any) -> ChildCall:
        number, call = next(self._numbers), ChildCall()
        with self._lock:
            self._calls[number] = call
        with suppress(OSError):  # it has died, which the listener reports
            self._connection.send((number, name, arguments))
        if self.ended:
            self._fail_calls()
        return call

    def await_writes(self) -> None:
        """Give the shards that were spoken earlier a moment to reach the disk."""
        with self._lock:
            earlier = [call.outcome for call in self._calls.values() if call.spoken.is_set()]
        wait(earlier, timeout=30)

    def abort(self, reason: TaskError | MayaBatchError | None = None) -> None:
        """End the process, and fail its calls with `reason`. Any thread may call it."""
        self._abort_reason = self._abort_reason or reason
        self._child.kill()
        self._listener.join()

    def kill(self) -> None:
        self.abort()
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
            status = self._child.wait()
            last_words = self._stderr.last_words() if self._stderr else ""
            self.ended = self._abort_reason or crash_failure(_exit_message(status), last_words)
            self._fail_calls()

    def _deliver(self, number: int, kind: str, value: Any) -> None:
        if kind == "stderr":
            self._stderr = StderrRelay(self._connection)
            return
        if kind == "say":
            self._say(value)
            return
        call = self._calls[number]
        if kind in ("io", "tick"):
            call.ticks.append(value)
            if kind == "tick":
                call.loaded = self.loaded = True
                self._show_life_to_all()
            return
        if kind in ("result", "error"):
            with self._lock:
                del self._calls[number]
            (call.outcome.set_exception if kind == "error" else call.outcome.set_result)(value)
        if kind != "free":
            call.spoken.set()
        call.free.set()

    def _show_life_to_all(self) -> None:
        """A step of a shared batch is progress for every task in it."""
        with self._lock:
            for call in self._calls.values():
                if not call.ticks:
                    call.ticks.append(0.0)

    def _fail_calls(self) -> None:
        with self._lock:
            calls, self._calls = self._calls, {}
        for call in calls.values():
            call.outcome.set_exception(copy.copy(self.ended))
            call.spoken.set()
            call.free.set()


def _exit_message(status: int) -> str:
    if status >= 0:
        return f"the worker process ended with status {status}"
    hint = ", as happens when memory runs out" * (-status == signal.SIGKILL)
    return f"the worker process was ended by signal {-status}{hint}"
