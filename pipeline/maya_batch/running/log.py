"""Prints a run's messages, and writes them to the corpus's log."""

import os
import socket
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path

from tqdm import tqdm

from maya_batch.wording import printable


class RunLog:
    """A run's log. It holds lines back until `begin`, so that a refused run touches no file.

    Neither a full disk nor a closed terminal makes it raise.
    """

    def __init__(self, *, verbose: bool) -> None:
        self.verbose = verbose
        self._path: Path | None = None
        self._unwritten: list[str] = []
        self._said: set[str] = set()
        self._writing = threading.Lock()
        self._author = f"{socket.gethostname()}:{os.getpid()}"

    def begin(self, path: Path) -> None:
        """Write to the log at `path` from now on, starting with what was held back."""
        self._path = path
        self.note("Run started")

    def say(self, text: str, error: BaseException | None = None) -> None:
        """Tell the user. Only the log gets the traceback of `error`."""
        self._said.update(text.split("\n"))
        if self.verbose:
            with suppress(OSError):
                tqdm.write("\n".join(map(printable, text.split("\n"))), file=sys.stderr)
        self.note(text, error)

    def say_if_new(self, text: str) -> None:
        """Tell the user those lines of `text` that this run has not yet said."""
        if lines := [line for line in text.split("\n") if line not in self._said]:
            self.say("\n".join(lines))

    def note(self, text: str, error: BaseException | None = None) -> None:
        """Add to the log alone."""
        stamp = f"{time.strftime('%Y-%m-%dT%H:%M:%S%z')} {self._author}"
        lines = "\n".join([text, *_details(error)]).splitlines()
        with self._writing:
            self._unwritten += [f"{stamp} {printable(line)}\n" for line in lines]
            if self._path:
                with suppress(OSError), self._path.open("a", encoding="utf-8") as log:
                    log.write("".join(self._unwritten))
                self._unwritten = []


def _details(error: BaseException | None) -> list[str]:
    return traceback.format_exception(error) if error else []
