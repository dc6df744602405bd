"""What a run made, and its closing summary."""

import math
import time
from dataclasses import dataclass, field
from pathlib import Path

from maya_batch.corpus.tally import Tally, add_up, commonest_first
from maya_batch.running.steady import SteadyState, TimedCommit, seat_occupancy
from maya_batch.synthesis.task import TaskResult
from maya_batch.wording import counted, format_duration, listed

FINISHED_WITH_REJECTS = 3


@dataclass
class RunTotals:
    """The totals of the shards that one run has committed."""

    made: Tally = field(default_factory=Tally)
    retries: int = 0
    figures: dict[str, float] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    shared_commits: list[TimedCommit] = field(default_factory=list)
    _first_queued: float = math.inf

    def add(self, result: TaskResult, submitted: float, commit_began: float) -> None:
        """Count a shard that has just been committed. Times are from `time.perf_counter`."""
        now = time.perf_counter()
        self.made = Tally.total([self.made, result.staged.tally])
        self.retries += result.retries
        self.figures = add_up([self.figures, result.figures])
        self.seconds = add_up([self.seconds, result.seconds, {"commit": now - commit_began}])
        self._first_queued = min(self._first_queued, submitted + result.seconds.get("loading", 0))
        self.seconds["wall"] = now - self._first_queued
        if result.stretch:
            kept, generation = result.staged.tally.audio_seconds, result.seconds["generation"]
            self.shared_commits.append(
                TimedCommit(now, kept, result.stretch, generation, result.figures)
            )

    def add_round(self, later: "RunTotals") -> None:
        """Count a further round of `--hours`. The steady state is that of the longest."""
        self.made = Tally.total([self.made, later.made])
        self.retries += later.retries
        self.figures = add_up([self.figures, later.figures])
        self.seconds = add_up([self.seconds, later.seconds])
        self.shared_commits = max(self.shared_commits, later.shared_commits, key=len)


@dataclass(frozen=True)
class Result:
    """A finished run. The first fields describe the whole corpus, earlier runs included."""

    output: Path
    rows: int
    """Rows that are kept."""
    rejected: int
    skipped: int
    """Bad rows of the manifest."""
    audio_seconds: float
    stop_reasons: dict[str, int]
    problems: dict[str, int]
    """Rejected rows, by kind of problem."""
    missing: list[str]
    """Finished files that have been moved away or cut short."""
    shards_left: int
    """Shards of other parts that are not in this folder yet."""

    made: Tally
    """From here on: this run alone."""
    retries: int
    figures: dict[str, float]
    """The engine's own counts, such as `prefix_hits`."""
    seconds: dict[str, float]
    """`planning`; `wall`, from the first piece queued to the last commit; and, summed over workers
    and threads, `loading`, `generation`, `checks`, `encoding`, `writing` and `commit`."""
    steady: SteadyState | None = None
    """Its speed once warm, if shards shared a batch for long enough to tell."""
    hours_reached: dict[str, float] = field(default_factory=dict)
    """The share of each target of `--hours` that the whole corpus has, by language or as `*`."""

    @property
    def exit_status(self) -> int:
        """The command's exit status: 0, or 3 when there are rejected or skipped rows."""
        return FINISHED_WITH_REJECTS if self.rejected or self.skipped else 0

    def summary(self) -> str:
        """The lines that close a run."""
        lines = [
            f"{self.output}: {counted(self.rows, 'row')}, "
            f"{format_duration(self.audio_seconds)} of speech.",
            self._this_run(),
            self.steady and _once_warm(self.steady),
            self.stop_reasons and f"Stop reasons: {commonest_first(self.stop_reasons)}.",
            self.rejected
            and f"Rejected: {counted(self.rejected, 'row')} ({commonest_first(self.problems)}), "
            f"in rejected/.{self._redo_advice()}",
            self.skipped
            and f"Skipped: {counted(self.skipped, 'bad row')}, in rejected/skipped.parquet.",
            self.missing and missing_notice(self.missing),
            self.shards_left and f"Left for the other parts: {counted(self.shards_left, 'shard')}.",
        ]
        return "\n".join(line for line in lines if isinstance(line, str))

    def _redo_advice(self) -> str:
        dropped = self.problems.get("dropped", 0)
        if dropped == self.rejected or self.hours_reached:  # other rows have made up for them
            return ""
        return (
            f" --redo-rejected gives {'those not dropped' if dropped else 'them'} fresh attempts."
        )

    def _this_run(self) -> str:
        if not (wall := self.seconds["wall"]):
            return "There was nothing left to make."
        facts = [
            f"{counted(self.made.rows + self.made.rejected, 'row')} in {format_duration(wall)}",
            f"{self.made.audio_seconds / wall:,.1f} audio-s/s",
            f"{self.retries:,} {'retry' if self.retries == 1 else 'retries'}",
        ]
        if (busy := seat_occupancy(self.figures)) is not None:
            facts.append(f"seats {busy:.0%} busy")
        if "prefix_hits" in self.figures:
            hits, misses = self.figures["prefix_hits"], self.figures.get("prefix_misses", 0)
            facts.append(f"prefix snapshots {hits:,.0f} hit and {misses:,.0f} missed")
        return f"This run: {', '.join(facts)}."


def _once_warm(steady: SteadyState) -> str:
    seats = "" if steady.seat_occupancy is None else f", seats {steady.seat_occupancy:.1%} busy"
    return (
        f"Once warm: {steady.audio_seconds_per_second:,.1f} audio-s/s{seats}, "
        f"over {format_duration(steady.window_seconds)}."
    )


def missing_notice(files: list[str]) -> str:
    """A line on finished files that are no longer as they were written."""
    return (
        f"Missing or cut short: {listed(files, 10)}. "
        "They are not made again unless you add --redo-missing."
    )
