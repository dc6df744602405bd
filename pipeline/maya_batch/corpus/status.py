"""Reads a corpus's progress without disturbing a run."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from tqdm import tqdm

from maya_batch.corpus.card import describe_choices
from maya_batch.corpus.decisions import REDO
from maya_batch.corpus.hours import seconds_to_go
from maya_batch.corpus.locks import live_progress
from maya_batch.corpus.loose_ends import MEND_ADVICE, loose_ends
from maya_batch.corpus.reader import Corpus
from maya_batch.corpus.tally import commonest_first
from maya_batch.wording import counted, listed, printable


@dataclass(frozen=True)
class Status:
    """A corpus's progress. The fields are the keys of `status --json`."""

    state: str
    """`running`, `finished` or `unfinished`."""
    runs: int
    progress: float
    shards: int
    shards_done: int
    rows_planned: int
    rows: int
    rejected: int
    skipped: int
    audio_seconds: float
    speed: float
    seconds_left: float | None
    retries: int
    stop_reasons: Mapping[str, int]
    problems: Mapping[str, int]
    missing: list[str]
    damaged: list[str]
    changes: list[str]
    decisions: Mapping[str, int]
    to_redo: int
    loose_ends: list[str]


@dataclass(frozen=True)
class LiveProgress:
    """The speed and the uncommitted speech of live runs."""

    in_hand_seconds: float = 0.0
    """Speech that is made and not yet committed. The name is a key of a live run's file."""
    speed: float = 0.0
    """Seconds of speech per second."""


@dataclass(frozen=True)
class SpeechTotals:
    """The speech that some shards hold, and that they are expected to gain."""

    made_seconds: float
    left_seconds: float

    def fraction(self, live: LiveProgress) -> float:
        """The share that is done, from 0 to 1. It reaches 1 only with the last commit."""
        if not self.left_seconds:
            return 1.0
        done = self.made_seconds + live.in_hand_seconds
        return min(0.99, done / (self.made_seconds + self.left_seconds))

    def time_left(self, live: LiveProgress) -> float | None:
        """Seconds to go at `live`, or None before there is a speed to go by."""
        if not self.left_seconds:
            return 0.0
        left = max(0.0, self.left_seconds - live.in_hand_seconds)
        return left / live.speed if live.speed else None

    def describe(self, live: LiveProgress) -> str:
        """`1.250/8.000 audio hours, 410.0 audio-s/s, 00:59 left`."""
        done = (self.made_seconds + live.in_hand_seconds) / 3600
        total = max(done, (self.made_seconds + self.left_seconds) / 3600)
        left = self.time_left(live)
        clock = "?" if left is None else tqdm.format_interval(left)
        return f"{done:,.3f}/{total:,.3f} audio hours, {live.speed:,.1f} audio-s/s, {clock} left"


def speech_totals(corpus: Corpus, shards: Iterable[int]) -> SpeechTotals:
    """Add up the made and the expected speech of `shards`.

    The estimate for unmade shards is scaled by how the made ones turned out. Rounds of `--hours`
    that are not yet planned count too.
    """
    plan, unfinished = corpus.state.plan.shards, set(corpus.unfinished())
    made = foreseen = left = 0.0
    for index in shards:
        if index in unfinished:
            left += plan[index].expected_seconds
        elif index in corpus.receipts:
            made += corpus.receipts[index].tally.audio_seconds
            foreseen += plan[index].expected_seconds
    left *= made / foreseen if made and foreseen else 1
    return SpeechTotals(made, max(left, seconds_to_go(corpus)))


def read_status(corpus: Corpus) -> Status:
    """How the corpus stands now."""
    plan, tally, unfinished = corpus.state.plan, corpus.tally, corpus.unfinished()
    runs = [LiveProgress(**report) for report in live_progress(corpus.layout)]
    speed = sum(run.speed for run in runs) or _past_speed(corpus)
    live = LiveProgress(sum(run.in_hand_seconds for run in runs), speed)
    whole = speech_totals(corpus, range(len(plan.shards)))
    choices, loose = corpus.choices, loose_ends(corpus)
    to_redo = choices[REDO] if corpus.state.work else 0
    lost = corpus.lost_files()
    damaged = [name for name in lost if (corpus.root / name).exists()]
    is_finished = not (unfinished or to_redo or loose or damaged or corpus.state.more_rounds)
    if unfinished and not whole.left_seconds:  # a copy has no estimates
        progress, seconds_left = 1 - len(unfinished) / len(plan.shards), None
    else:
        progress, seconds_left = whole.fraction(live), whole.time_left(live)
    return Status(
        state="running" if runs else "finished" if is_finished else "unfinished",
        runs=len(runs),
        progress=progress if is_finished else min(0.99, progress),
        shards=len(plan.shards),
        shards_done=len(plan.shards) - len(unfinished),
        rows_planned=sum(span.rows for span in plan.shards),
        rows=tally.rows,
        rejected=tally.rejected,
        skipped=plan.skipped.rows if plan.skipped else 0,
        audio_seconds=tally.audio_seconds,
        speed=speed,
        seconds_left=seconds_left,
        retries=sum(receipt.retries for receipt in corpus.receipts.values()),
        stop_reasons=tally.stop_reasons,
        problems=tally.problems,
        missing=lost,
        damaged=damaged,
        changes=list(corpus.state.history),
        decisions=dict(choices),
        to_redo=to_redo,
        loose_ends=loose,
    )


def format_status(figures: Status) -> str:
    """`status` for people."""
    left, damaged = figures.seconds_left, figures.damaged
    lines = {
        "State": f"{figures.state}, {figures.progress:.0%}"
        + f" ({counted(figures.runs, 'run')})" * (figures.runs > 1),
        "Shards": f"{figures.shards_done:,} of {figures.shards:,}",
        "Rows": f"{figures.rows:,} kept and {figures.rejected:,} rejected, "
        f"of {figures.rows_planned:,}",
        "Skipped": figures.skipped and counted(figures.skipped, "bad row"),
        "Audio": f"{figures.audio_seconds / 3600:,.3f} hours",
        "Speed": figures.speed and f"{figures.speed:,.1f} audio-s/s",
        "Time left": left and tqdm.format_interval(left),
        "Stop reasons": commonest_first(figures.stop_reasons),
        "Retries": figures.retries,
        "Problems": commonest_first(figures.problems),
        "Review": describe_choices(figures.decisions)
        + ". Run the job to make the new takes" * bool(figures.to_redo),
        "Cut short": figures.loose_ends and f"{'; '.join(figures.loose_ends[:3])}. {MEND_ADVICE}",
        "Missing": listed([name for name in figures.missing if name not in damaged], 10),
        "Damaged": damaged and f"{listed(damaged, 10)}. Run `maya-batch verify` on the folder.",
        "Changes": "; ".join(figures.changes),
    }
    return "\n".join(f"{name:<13}{printable(str(text))}" for name, text in lines.items() if text)


def _past_speed(corpus: Corpus) -> float:
    """One worker's audio-s/s over the committed shards."""
    receipts = [r for r in corpus.receipts.values() if not r.spliced and r.seconds]
    spent = sum(receipt.seconds["generation"] for receipt in receipts)
    return sum(receipt.tally.audio_seconds for receipt in receipts) / spent if spent else 0.0
