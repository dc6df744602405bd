"""Passes a worker's standard error through its parent, which keeps the end of it.

A native library that aborts says why only there. The relay starts once the model is prepared,
so that downloads still draw their bars on a terminal.
"""

import os
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection

_STDERR = 2
_KEPT_BYTES = 32_768  # torch follows its message with a long native stack
_DRAIN_SECONDS = 5.0  # a process that the worker started may hold the pipe open


def send_stderr(parent: Connection) -> None:
    """In the worker: make standard error a pipe, and send its other end to `parent`."""
    reader, writer = os.pipe()
    with _as_socket(parent) as channel:
        socket.send_fds(channel, [b"2"], [reader])  # left open, as macOS may drop it in transit
    if sys.__stderr__:  # without one, some other file may have its number
        os.dup2(writer, _STDERR)
    os.close(writer)


class StderrRelay:
    """In the parent: receives the pipe from `send_stderr`, and copies it to our standard error."""

    def __init__(self, child: Connection) -> None:
        with _as_socket(child) as channel:
            _, descriptors, *_ = socket.recv_fds(channel, 1, 1)
        if not descriptors:
            raise EOFError
        self._tail = b""
        self._copier = threading.Thread(target=self._copy, args=descriptors, daemon=True)
        self._copier.start()

    def last_words(self) -> str:
        """The end of what a worker wrote before it died."""
        self._copier.join(_DRAIN_SECONDS)
        return self._tail.decode(errors="replace")

    def _copy(self, reader: int) -> None:
        while chunk := os.read(reader, _KEPT_BYTES):
            self._tail = (self._tail + chunk)[-_KEPT_BYTES:]
            with suppress(OSError):  # a closed terminal
                while chunk and sys.__stderr__:
                    chunk = chunk[os.write(_STDERR, chunk) :]
        os.close(reader)


@contextmanager
def _as_socket(connection: Connection) -> Iterator[socket.socket]:
    with socket.fromfd(connection.fileno(), socket.AF_UNIX, socket.SOCK_STREAM) as channel:
        channel.setblocking(True)  # a default timeout would unset it, for `connection` too
        yield channel
