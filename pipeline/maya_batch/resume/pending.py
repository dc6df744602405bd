"""Works out which shards a run has to make."""

from collections.abc import Iterator
from dataclasses import dataclass

from maya_batch.corpus.receipts import Ledger, Receipt
from maya_batch.corpus.state import PlanSpan, State
from maya_batch.errors import InputError
from maya_batch.job import Job
from maya_batch.wording import listed


@dataclass(frozen=True)
class PendingShard:
    """A shard to commit."""

    index: int
    revision: int
    span: PlanSpan
    base: Receipt | None = None
    """The earlier commit whose rows are kept where they still stand."""
    redo_rejected: bool = False


def own_shards(job: Job, state: State) -> range:
    """The shards of this run's `--part`. Parts take turns, so added rows move no shard."""
    part, parts = job.part or (1, 1)
    return range(part - 1, len(state.plan.shards), parts)


def redo_round(job: Job, state: State, ledger: Ledger) -> int:
    """The round of this run. `--redo-rejected` opens a new one, unless the last was cut short."""
    if not job.redo_rejected:
        return state.redo_round
    own = own_shards(job, state)
    rounds = [
        receipt.redo_round
        for index, receipt in ledger.receipts().items()
        if index in own and receipt.tally.rejected and not ledger.lost_files(receipt)
    ]
    return state.redo_round + (min(rounds, default=None) == state.redo_round)


def pending_shards(job: Job, state: State, ledger: Ledger) -> Iterator[PendingShard]:
    """Yield the shards to make. One whose files were moved away counts as done, unless asked."""
    receipts = ledger.receipts()
    for index in own_shards(job, state):
        span, receipt = state.plan.shards[index], receipts.get(index)
        if receipt is None:
            yield PendingShard(index, 0, span)
            continue
        stale = receipt.span.digest != span.digest
        behind = bool(receipt.tally.rejected) and receipt.redo_round < state.redo_round
        redo_rejected = job.redo_rejected and behind
        if not (lost := ledger.lost_files(receipt)):
            if stale or redo_rejected:
                yield PendingShard(index, receipt.revision + 1, span, receipt, redo_rejected)
        elif job.redo_missing:
            yield PendingShard(index, receipt.revision + 1, span)
        elif stale:
            raise InputError(
                f"Rows of {listed(lost)} have changed, and that is no longer in {job.output}. "
                "Put it back, or add --redo-missing to make the whole shard again."
            )
