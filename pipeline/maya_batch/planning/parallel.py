"""Shares the preparing of a long manifest's texts among the machine's cores, in order.

The children are plain subprocesses on pipes. Unlike a `multiprocessing` pool, they never run the
caller's script again, and they end with their parent however it dies.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import chain, islice
from typing import Any

from maya_batch.errors import MayaBatchError
from maya_batch.manifest.utterance import Utterance
from maya_batch.planning.prepared_text import PreparedText, TextPreparer
from maya_batch.script import BadRow

SourceRow = Utterance | BadRow

SERIAL_ROWS = 5_000
"""Children take a moment to start, which a shorter manifest would not repay."""

_MAX_CHILDREN = 3  # the parent, which parses and picks voices, cannot feed more
_BATCH_ROWS = 500
_BATCH_CHARS = 200_000
_DIED = "A process that prepares the text has died. Check the free memory, and run again."


def prepare_all(
    rows: Iterator[SourceRow], preparer: TextPreparer
) -> Iterator[tuple[SourceRow, list[PreparedText]]]:
    """Yield each row with its prepared texts: its own, or its turns'. A bad row has none."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    for row in islice(rows, SERIAL_ROWS if cores > 1 else None):
        yield row, [preparer(*text) for text in _texts(row)]
    batches = iter(lambda: _batch(rows), [])
    with ExitStack() as children:
        busy: deque[_Child] = deque()
        for batch in islice(batches, min(cores, _MAX_CHILDREN)):
            busy.append(_Child(preparer))
            children.callback(busy[-1].stop)
            busy[-1].give(batch)
        for batch in chain(batches, [[]] * len(busy)):
            child = busy.popleft()
            done = child.take()
            child.give(batch)
            busy.append(child)
            yield from done


def _texts(row: SourceRow) -> list[tuple[str, str | None, str | None]]:
    if isinstance(row, BadRow):
        return []
    if row.turns:
        return [(turn.text, turn.lang or row.lang, None) for turn in row.turns]
    return [(row.text, row.lang, row.spoken_text)]


def _batch(rows: Iterator[SourceRow]) -> list[SourceRow]:
    batch, size = [], 0
    for row in islice(rows, _BATCH_ROWS):
        batch.append(row)
        size += len(row.text or "") + (len(row.extra) if isinstance(row, Utterance) else 0)
        if size > _BATCH_CHARS:
            break
    return batch


class _Child:
    """A child process. It holds one batch at a time, so that neither side blocks in writing."""

    def __init__(self, preparer: TextPreparer) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            start_new_session=True,  # Ctrl-C is the parent's to handle
        )
        self._batch: list[SourceRow] = []
        self._send(preparer)

    def give(self, batch: list[SourceRow]) -> None:
        self._batch = batch
        self._send([text for row in batch for text in _texts(row)])

    def take(self) -> list[tuple[SourceRow, list[PreparedText]]]:
        assert self._process.stdout
        try:
            prepared = map(PreparedText._make, pickle.load(self._process.stdout))
        except (EOFError, pickle.UnpicklingError) as error:
            raise MayaBatchError(_DIED) from error
        return [(row, list(islice(prepared, len(_texts(row))))) for row in self._batch]

    def stop(self) -> None:
        with suppress(BrokenPipeError), self._process:
            self._process.kill()

    def _send(self, message: Any) -> None:
        assert self._process.stdin
        try:
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()
        except BrokenPipeError as error:
            raise MayaBatchError(_DIED) from error


def serve() -> None:
    """A child's life: read batches until the parent's end of either pipe closes."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    with suppress(EOFError, pickle.UnpicklingError):
        preparer = pickle.load(sys.stdin.buffer)
        while True:
            texts = pickle.load(sys.stdin.buffer)
            pickle.dump([tuple(preparer(*text)) for text in texts], sys.stdout.buffer)
            sys.stdout.buffer.flush()
