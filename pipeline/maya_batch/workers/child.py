"""The program of a worker process. It answers its parent's calls, and dies with its parent.

A call is `(number, name, arguments)`. A reply is `(number, kind, value)`, where `kind` is `io` (the
model is being fetched or read), `tick` (it is loaded, and at work), `free` (it can take another
task), `spoken` (it is free, and this task has only to be written), `result` or `error`.
Two have no number: `say` has a line for the user, and `stderr`, before the load, announces the pipe
that is now its standard error.
"""

import fcntl
import gc
import itertools
import os
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from concurrent.futures import Future
from multiprocessing.connection import Connection
from typing import Any

from maya_batch.synthesis.models import prepare_models
from maya_batch.synthesis.synthesiser import Synthesiser
from maya_batch.synthesis.task import as_task_error
from maya_batch.workers.background import in_background
from maya_batch.workers.base import POLL_SECONDS
from maya_batch.workers.io_heartbeat import IoHeartbeat
from maya_batch.workers.stderr_relay import send_stderr


class _Reply:
    """The replies to one call. Until its first tick, I/O shows that the call is alive."""

    def __init__(self, parent: Connection, sending: threading.Lock, number: int) -> None:
        self._parent = parent
        self._sending = sending
        self._number = number
        self._unsent_seconds = 0.0
        self._last_tick = -POLL_SECONDS
        self._heartbeat = IoHeartbeat(lambda: self._send("io", 0.0))

    def send(self, kind: str, value: Any = None) -> None:
        self._heartbeat.stop()
        self._send(kind, value)

    def tick(self, seconds: float) -> None:
        self._unsent_seconds += seconds
        if (now := time.monotonic()) - self._last_tick >= POLL_SECONDS / 2:
            self.send("tick", self._unsent_seconds)
            self._unsent_seconds, self._last_tick = 0.0, now

    def free(self) -> None:
        self.send("free")

    def spoken(self) -> None:
        self.send("spoken")

    def finish(self, future: Future[Any]) -> None:
        if error := future.exception():
            self.fail(error)
        else:
            self.send("result", future.result())

    def fail(self, error: BaseException) -> None:
        """A traceback does not survive pickling, so it travels as a note, for the log."""
        sent = as_task_error(error)
        sent.add_note("".join(traceback.format_exception(error)))
        self.send("error", sent)
        sent.__notes__.pop()  # every task of a batch is sent the one error

    def _send(self, kind: str, value: Any) -> None:
        try:
            with self._sending:
                self._parent.send((self._number, kind, value))
        except OSError:  # the parent is gone
            os._exit(1)


_Call = tuple[_Reply, str, tuple[Any, ...]]


def serve(descriptor: int) -> None:
    """Answer the calls that arrive on the socket `descriptor`, until killed."""
    _die_with_parent()
    parent, sending = Connection(descriptor), threading.Lock()

    def say(line: str) -> None:
        with sending:
            parent.send((None, "say", line))

    calls, synthesiser = _calls(parent, sending), Synthesiser(on_loaded=_freeze_heap, say=say)
    reply, name, arguments = next(calls)
    while name == "prepare":  # on the thread that will load the model
        try:
            reply.send("result", prepare_models(*arguments))
        except Exception as error:
            reply.fail(error)
        reply, name, arguments = next(calls)
    with sending:
        parent.send((None, "stderr", None))
        send_stderr(parent)
    tasks = itertools.chain([(reply, name, arguments)], calls)
    in_background(lambda: _submit_all(tasks, synthesiser)).add_done_callback(lambda _: os._exit(1))
    synthesiser.serve()


def _calls(parent: Connection, sending: threading.Lock) -> Iterator[_Call]:
    try:
        while True:
            number, name, arguments = parent.recv()
            yield _Reply(parent, sending, number), name, arguments
    except (EOFError, OSError):
        os._exit(1)


def _submit_all(calls: Iterator[_Call], synthesiser: Synthesiser) -> None:
    """Receive tasks beside the engine, which need not pause for them."""
    for reply, name, arguments in calls:
        assert name == "run_task", "models are prepared before the first task"
        task, folder = arguments
        try:
            synthesiser.submit(task, folder, reply).add_done_callback(reply.finish)
        except Exception as error:
            reply.fail(error)


def _freeze_heap() -> None:
    """Keep modules and models out of later collections, which halt the engine while they last."""
    gc.collect()
    gc.freeze()


def _die_with_parent() -> None:
    """Exit when standard input ends: it is a pipe that only the parent holds open."""

    def wait_for_its_end() -> None:
        os.read(0, 1)
        os._exit(1)

    if sys.platform == "linux":  # SIGIO then kills us even while a hung library holds the GIL
        fcntl.fcntl(0, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(0, fcntl.F_SETFL, fcntl.fcntl(0, fcntl.F_GETFL) | os.O_ASYNC)
    threading.Thread(target=wait_for_its_end, daemon=True).start()
