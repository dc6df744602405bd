"""Chooses how many takes of each row to make, so that a corpus reaches `--hours`.

Lengths are only estimates until rows are made, so a run works in rounds: it makes a part, compares
what was kept with what was expected, and adds rows. No round takes a planned row away.
"""

import math
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from maya_batch.errors import InputError
from maya_batch.job import ALL_LANGS, seconds_towards
from maya_batch.settings.values import MAX_TAKES
from maya_batch.wording import format_duration

NEAR_ENOUGH = 0.03
"""The share of a target by which a choice may miss it."""

_FIRST_SHARE = 0.4  # cannot overshoot unless speech is 2.5 times as long as expected
_ENOUGH_ROWS = 200  # to trust their ratio of real to expected length
_CAREFUL_SHARE = 0.85
_MANY_TAKES = 3


class Candidate(NamedTuple):
    """A row that may be chosen. Those of the lowest `rank` come first."""

    rank: int
    number: int
    """Its place in the source."""
    seconds: float
    """Expected of one take."""
    dropped: int
    """How many of its planned takes a review has dropped."""


@dataclass(frozen=True)
class Standing:
    """How far a corpus has come. The default is for choosing all rows at once, by estimates."""

    read_planned_ids: Callable[[], Set[str]] = frozenset
    """Reads its whole frozen plan, which a resume that chooses no rows has no need to."""
    in_rounds: bool = False
    kept: Mapping[str, float] | None = None
    """Seconds by language, once all that is planned has been made."""
    dropped: Set[str] = field(default_factory=frozenset)


def target_name(target: str) -> str:
    """`--hours for hi`, to open a message."""
    return "--hours" if target == ALL_LANGS else f"--hours for {target}"


def check_reachable(target: str, hours: float, rows: Sequence[Candidate]) -> None:
    """Refuse a target for which there is far too little text."""
    if not rows:
        raise InputError(
            f"{target_name(target)} cannot be reached, as no row is in that language. "
            "Add some, or leave it out of --hours."
        )
    if hours * 3600 > (whole := sum(row.seconds for row in rows)) * MAX_TAKES:
        raise InputError(
            f"{target_name(target)} cannot be reached: the texts make about "
            f"{format_duration(whole)}, and none is spoken over {MAX_TAKES:,} times. "
            "Add text, or ask for fewer hours."
        )


def add_takes(
    target: str,
    hours: float,
    rows: Sequence[Candidate],
    takes: list[int],
    standing: Standing,
    most_takes: int,
) -> str | None:
    """Raise `takes`, which is by row number, for one target. Returns a warning, if there is one."""
    wanted, ranked = hours * 3600, sorted(rows)
    kept, ratio, shares = _next_step(target, wanted, rows, takes, standing)
    for share in shares:
        goal, slack = (share * wanted - kept) / ratio, NEAR_ENOUGH * wanted / ratio
        if _fill(ranked, takes, goal, slack, most_takes):
            break
    if not any(takes[row.number] for row in rows):
        takes[min(rows, key=lambda row: (row.seconds, row.rank)).number] = 1
    times = min(most_takes, wanted / ratio / sum(row.seconds for row in rows))
    if shares and times > _MANY_TAKES:
        return (
            f"{target_name(target)} needs each text up to {math.ceil(times):,} times. A model "
            "learns less from repeats than from new text: add some if you can."
        )
    return None


def _next_step(
    target: str, wanted: float, rows: Sequence[Candidate], takes: list[int], standing: Standing
) -> tuple[float, float, tuple[float, ...]]:
    """The seconds in hand, those kept for each one expected, and the shares to aim at.

    A later share is for when no row fits under an earlier. Takes that a review dropped say nothing
    of how many will be kept in future.
    """
    expected = sum(row.seconds * (takes[row.number] - row.dropped) for row in rows)
    if not standing.in_rounds:
        return expected, 1.0, (1.0,)
    if not expected:
        return 0.0, 1.0, (_FIRST_SHARE, 1.0)
    kept = seconds_towards(target, standing.kept or {})
    if not 0 < kept < wanted * (1 - NEAR_ENOUGH):
        return kept, 1.0, ()
    measured = sum(takes[row.number] - row.dropped for row in rows)
    is_sure = measured >= _ENOUGH_ROWS or kept > 2 * _FIRST_SHARE * wanted
    shares = (1.0,) if is_sure else (_CAREFUL_SHARE, 1.0)
    is_a_trial = kept < _FIRST_SHARE * wanted / 4 and not is_sure
    return kept, kept / expected, (_FIRST_SHARE, *shares) if is_a_trial else shares


def _fill(
    rows: Sequence[Candidate], takes: list[int], goal: float, slack: float, most_takes: int
) -> float:
    """Add takes in order until their seconds, which are returned, are nearest to `goal`.

    Every row gets a take before any gets another, but for one that would carry it past the slack.
    """
    seconds = 0.0
    level = 0
    while level < most_takes and any(takes[row.number] >= level for row in rows):
        for row in rows:
            if takes[row.number] != level:
                continue
            if seconds + row.seconds / 2 <= goal and seconds + row.seconds <= goal + slack:
                takes[row.number] += 1
                seconds += row.seconds
            elif seconds >= goal - slack:
                return seconds
        level += 1
    return seconds
