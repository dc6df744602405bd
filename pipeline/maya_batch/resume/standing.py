"""Tells planning how far a corpus has come towards its `--hours`."""

from pathlib import Path

from maya_batch.corpus.frozen import read_span
from maya_batch.corpus.layout import CorpusLayout
from maya_batch.corpus.receipts import Ledger
from maya_batch.corpus.state import State
from maya_batch.corpus.tally import Tally
from maya_batch.errors import InputError
from maya_batch.job import Job
from maya_batch.manifest.record import place
from maya_batch.planning.hours import Standing


def standing_of(job: Job, layout: CorpusLayout, state: State | None, top_up: bool) -> Standing:
    """Where the corpus stands. Parts see only their own rows, so they go by estimates alone."""
    if not job.hours:
        return Standing()
    if job.source == "-" or Path(job.source).is_fifo():
        raise InputError(
            f"--hours reads its source more than once, and {place(job.source)} can be read only "
            "once. Save the rows to a file."
        )
    spans = state.plan.shards if state else ()
    planned = {row["id"] for span in spans for row in read_span(layout, span)}
    receipts = Ledger(layout).receipts().values()
    is_measured = top_up and len(receipts) == len(spans)
    kept = Tally.total(r.tally for r in receipts).seconds_by_lang if is_measured else None
    return Standing(planned, not job.part, kept)
