"""Tells planning how far a corpus has come towards its `--hours`."""

from functools import partial
from pathlib import Path

from maya_batch.corpus.decisions import DROP
from maya_batch.corpus.frozen import read_span
from maya_batch.corpus.hours import usable_seconds
from maya_batch.corpus.layout import CorpusLayout
from maya_batch.corpus.reader import Corpus
from maya_batch.corpus.receipts import Ledger
from maya_batch.corpus.state import State
from maya_batch.errors import InputError
from maya_batch.job import ALL_LANGS, Job
from maya_batch.manifest.record import place
from maya_batch.planning.hours import Standing


def check_hours(job: Job, state: State | None) -> None:
    """Refuse `--hours` where it cannot work, and its absence for a corpus made with it."""
    if job.hours and (job.source == "-" or Path(job.source).is_fifo()):
        raise InputError(
            f"--hours reads its source more than once, and {place(job.source)} can be read only "
            "once. Save the rows to a file."
        )
    if state and job.hours and state.settings.get("takes", 1) > 1:
        raise InputError(
            f"{job.output} was made with --takes, and --hours chooses takes itself. "
            "Nothing was changed. Choose another folder with -o."
        )
    if state and state.hours and not job.hours:
        targets = ",".join(f"{name}:{hours:g}" for name, hours in state.hours.items())
        raise InputError(
            f"{job.output} was made with --hours {targets.removeprefix(f'{ALL_LANGS}:')}. "
            "Nothing was changed. Give that again, or more hours to add rows."
        )


def standing_of(job: Job, layout: CorpusLayout, state: State | None, top_up: bool) -> Standing:
    """Where the corpus stands. Parts see only their own rows, so they go by estimates alone."""
    if not (job.hours and state):
        return Standing(in_rounds=not job.part)
    planned = partial(_planned_ids, layout, state)
    corpus = Corpus(layout, state, Ledger(layout))
    if not top_up or corpus.unfinished():
        return Standing(planned, not job.part)
    dropped = {name for receipt in corpus.receipts.values() for name in receipt.ids_with(DROP)}
    return Standing(planned, not job.part, usable_seconds(corpus), dropped)


def _planned_ids(layout: CorpusLayout, state: State) -> set[str]:
    return {row["id"] for span in state.plan.shards for row in read_span(layout, span)}
