"""Ends a run's rounds, and says how near it came to its `--hours`."""

from collections.abc import Mapping
from dataclasses import replace

from maya_batch.corpus.card import refresh_card
from maya_batch.corpus.files import writing_to
from maya_batch.corpus.hours import usable_seconds
from maya_batch.corpus.locks import lock
from maya_batch.corpus.reader import Corpus
from maya_batch.corpus.state import load_state, save_state
from maya_batch.job import Job, seconds_towards
from maya_batch.planning.hours import target_name
from maya_batch.wording import format_duration

_PROMISED = 0.05


def shares_reached(job: Job, corpus: Corpus) -> dict[str, float]:
    """The share of each target that the corpus has. Empty while planned rows are not made."""
    if not job.hours or corpus.unfinished():
        return {}
    kept = usable_seconds(corpus)
    return {name: seconds_towards(name, kept) / (hours * 3600) for name, hours in job.hours.items()}


def end_rounds(corpus: Corpus) -> None:
    """Record that no round is to come, unless another run has changed the plan meanwhile."""
    if not corpus.state.more_rounds or corpus.unfinished():
        return
    with writing_to(corpus.root):
        with lock(corpus.layout, "state"):
            if (state := load_state(corpus.layout)).plan == corpus.state.plan:
                save_state(corpus.layout, replace(state, more_rounds=False))
        refresh_card(corpus.layout, corpus.ledger)


def hours_lines(job: Job, shares: Mapping[str, float]) -> list[str]:
    """A line for each target. One that was missed gets a warning."""
    lines = []
    for target, share in shares.items():
        wanted = job.hours[target] * 3600
        line = (
            f"{target_name(target)}: {format_duration(share * wanted)} of "
            f"{format_duration(wanted)} ({share:.0%})."
        )
        is_near = abs(share - 1) <= _PROMISED
        lines.append(line if is_near else f"Warning: {line} {_why(job, share)}")
    return lines


def _why(job: Job, share: float) -> str:
    if share > 1:
        return "Rows that are made always stay. Shorter ones (--segment) come nearer to a target."
    if job.limit:
        return "Run it without --limit to go on."
    return "Too many rows were rejected, or those left are too long to fit (see --segment)."
