"""Which shards a run has to make, and which of them each worker takes next."""

import threading
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock

from maya_batch.corpus.layout import Layout
from maya_batch.corpus.locks import try_lock
from maya_batch.corpus.receipts import Ledger
from maya_batch.resume.pending import PendingShard
from maya_batch.workers.base import POLL_SECONDS


class ShardQueue:
    """Hands each order to one worker, of this run or of another on the same folder."""

    def __init__(self, layout: Layout, ledger: Ledger, pending: list[PendingShard]) -> None:
        self._layout = layout
        self._ledger = ledger
        self._pending = {shard.index: shard for shard in pending}
        self._held: dict[int, BaseFileLock] = {}
        self._changed = threading.Condition()
        self.stopped = threading.Event()

    def claim(self) -> PendingShard | None:
        """The next order. Waits while all are in other hands, as any may yet be dropped."""
        with self._changed:
            while not self.stopped.is_set():
                if shard := self._first_free():
                    return shard
                if not self._pending:
                    break
                self._changed.wait(POLL_SECONDS)
        return None

    def release(self, shard: PendingShard, *, done: bool) -> None:
        """Hand `shard` back, either finished or for the next worker."""
        with self._changed:
            held = self._held.pop(shard.index)
            held.release()
            if done:
                del self._pending[shard.index]
                with suppress(OSError):
                    Path(held.lock_file).unlink()
            self._changed.notify_all()

    def remaining(self) -> int:
        """How many orders are not yet finished."""
        return len(self._pending)

    def close(self) -> None:
        """Free the shards that a stop left in hand."""
        with self._changed:
            while self._held:
                self._held.popitem()[1].release()

    def _first_free(self) -> PendingShard | None:
        for shard in [shard for shard in self._pending.values() if shard.index not in self._held]:
            if held := try_lock(self._layout, f"shard-{shard.index}"):
                self._held[shard.index] = held
                if not self._ledger.has(shard.index, shard.revision):
                    return shard
                self.release(shard, done=True)
        return None
