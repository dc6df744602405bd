"""Which shards a run has to make, and which of them each worker takes next."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock

from maya_batch.corpus.layout import Layout
from maya_batch.corpus.locks import try_lock
from maya_batch.corpus.receipts import Ledger, Receipt
from maya_batch.corpus.state import Span, State
from maya_batch.errors import InputError
from maya_batch.job import Job
from maya_batch.wording import listed
from maya_batch.workers.base import POLL_SECONDS


@dataclass(frozen=True)
class Order:
    """A shard to commit."""

    index: int
    revision: int
    span: Span
    base: Receipt | None = None
    """The earlier commit whose rows are kept where they still stand."""
    redo_rejected: bool = False


def own_shards(job: Job, state: State) -> range:
    """The shards of this run's `--part`. Parts take turns, so added rows move no shard."""
    part, parts = job.part or (1, 1)
    return range(part - 1, len(state.plan.shards), parts)


def redo_round(job: Job, state: State, ledger: Ledger) -> int:
    """`--redo-rejected` opens a new round of attempts, unless the last was cut short."""
    if not job.redo_rejected:
        return state.redo_round
    own = own_shards(job, state)
    rounds = [
        receipt.redo_round
        for index, receipt in ledger.receipts().items()
        if index in own and receipt.tally.rejected and not ledger.lost_files(receipt)
    ]
    return state.redo_round + (min(rounds, default=None) == state.redo_round)


def orders(job: Job, state: State, ledger: Ledger) -> Iterator[Order]:
    """What is left to do. A shard whose files were moved away counts as done, unless asked for."""
    receipts = ledger.receipts()
    for index in own_shards(job, state):
        span, receipt = state.plan.shards[index], receipts.get(index)
        if receipt is None:
            yield Order(index, 0, span)
            continue
        stale = receipt.span.digest != span.digest
        behind = bool(receipt.tally.rejected) and receipt.redo_round < state.redo_round
        redo_rejected = job.redo_rejected and behind
        if not (lost := ledger.lost_files(receipt)):
            if stale or redo_rejected:
                yield Order(index, receipt.revision + 1, span, receipt, redo_rejected)
        elif job.redo_missing:
            yield Order(index, receipt.revision + 1, span)
        elif stale:
            raise InputError(
                f"Rows of {listed(lost)} have changed, and that is no longer in {job.output}. "
                "Put it back, or add --redo-missing to make the whole shard again."
            )


class Backlog:
    """Hands each order to one worker, of this run or of another on the same folder."""

    def __init__(self, layout: Layout, ledger: Ledger, pending: list[Order]) -> None:
        self._layout = layout
        self._ledger = ledger
        self._pending = {order.index: order for order in pending}
        self._held: dict[int, BaseFileLock] = {}
        self._changed = threading.Condition()
        self.stopped = threading.Event()

    def claim(self) -> Order | None:
        """The next order. Waits while all are in other hands, as any may yet be dropped."""
        with self._changed:
            while not self.stopped.is_set():
                if order := self._first_free():
                    return order
                if not self._pending:
                    break
                self._changed.wait(POLL_SECONDS)
        return None

    def release(self, order: Order, *, done: bool) -> None:
        """Hand `order` back, either finished or for the next worker."""
        with self._changed:
            held = self._held.pop(order.index)
            held.release()
            if done:
                del self._pending[order.index]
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

    def _first_free(self) -> Order | None:
        for order in [order for order in self._pending.values() if order.index not in self._held]:
            if held := try_lock(self._layout, f"shard-{order.index}"):
                self._held[order.index] = held
                if not self._ledger.has(order.index, order.revision):
                    return order
                self.release(order, done=True)
        return None
