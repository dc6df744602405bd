"""Compares a corpus with the `--hours` that were asked of it."""

from maya_batch.corpus.reader import Corpus
from maya_batch.job import Job
from maya_batch.planning.hours import NEAR_ENOUGH, seconds_towards, target_name
from maya_batch.wording import format_duration

_PROMISED = 0.05


def is_short(job: Job, corpus: Corpus) -> bool:
    """Whether all that is planned has been made, and falls short of a target."""
    shares = _shares(job, corpus).values()
    return not (job.part or corpus.unfinished()) and any(s < 1 - NEAR_ENOUGH for s in shares)


def hours_lines(job: Job, corpus: Corpus) -> list[str]:
    """A line for each target of a finished corpus. One that was missed gets a warning."""
    if corpus.unfinished():
        return []
    lines = []
    for target, share in _shares(job, corpus).items():
        wanted = job.hours[target] * 3600
        line = (
            f"{target_name(target)}: {format_duration(share * wanted)} of "
            f"{format_duration(wanted)} ({share:.0%})."
        )
        lines.append(line if abs(share - 1) <= _PROMISED else f"Warning: {line} {_why(share)}")
    return lines


def _shares(job: Job, corpus: Corpus) -> dict[str, float]:
    kept = corpus.tally.seconds_by_lang
    return {name: seconds_towards(name, kept) / (hours * 3600) for name, hours in job.hours.items()}


def _why(share: float) -> str:
    if share > 1:
        return "Rows that are made always stay. Shorter ones (--segment) come nearer to a target."
    return "Too many rows were rejected, or those left are too long to fit (see --segment)."
