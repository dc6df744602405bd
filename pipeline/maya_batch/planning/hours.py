"""Chooses how many takes of each row to make, so that a corpus reaches `--hours`.

Lengths are only estimates until rows are made, so a run works in rounds: it makes a part, compares
what was kept with what was expected, and adds rows. No round takes a planned row away.
"""

import math
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from maya_batch.errors import InputError
from maya_batch.settings.values import ALL_LANGS, MAX_TAKES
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


@dataclass(frozen=True)
class Standing:
    """How far a corpus has come. The default is for choosing all rows at once, by estimates."""

    planned: Set[str] = field(default_factory=frozenset)
    """The ids in its frozen plan."""
    in_rounds: bool = False
    kept: Mapping[str, float] | None = None
    """Seconds by language, once all that is planned has been made."""


def seconds_towards(target: str, by_lang: Mapping[str, float]) -> float:
    """The seconds that count towards the target of that name."""
    return sum(by_lang.values()) if target == ALL_LANGS else by_lang.get(target, 0.0)


def target_name(target: str) -> str:
    """`--hours for hi`, to open a message."""
    return "--hours" if target == ALL_LANGS else f"--hours for {target}"


def add_takes(
    target: str, hours: float, rows: Sequence[Candidate], takes: list[int], standing: Standing
) -> str | None:
    """Raise `takes`, which is by row number, for one target. Returns a warning, if there is one."""
    wanted, whole = hours * 3600, sum(row.seconds for row in rows)
    if not rows:
        raise InputError(
            f"{target_name(target)} cannot be reached, as no row is in that language. "
            "Add some, or leave it out of --hours."
        )
    if wanted > whole * MAX_TAKES:
        raise InputError(
            f"{target_name(target)} cannot be reached: the texts make about "
            f"{format_duration(whole)}, and none is spoken over {MAX_TAKES:,} times. "
            "Add text, or ask for fewer hours."
        )
    planned = sum(row.seconds * takes[row.number] for row in rows)
    ratio, share = 1.0, 1.0
    if planned and standing.kept is not None:
        kept = seconds_towards(target, standing.kept)
        if not kept or kept >= wanted * (1 - NEAR_ENOUGH):
            return None
        ratio = kept / planned
        is_sure = sum(takes[row.number] for row in rows) >= _ENOUGH_ROWS
        share = 1.0 if is_sure or kept > 2 * _FIRST_SHARE * wanted else _CAREFUL_SHARE
    elif standing.in_rounds:
        share = 0.0 if planned else _FIRST_SHARE
    before, slack = planned, NEAR_ENOUGH * wanted / ratio
    planned = _fill(sorted(rows), takes, planned, share * wanted / ratio, slack)
    if planned == before and 0 < share < 1 and before:  # no row fits under the careful share
        _fill(sorted(rows), takes, planned, wanted / ratio, slack)
    elif not planned:
        takes[min(rows, key=lambda row: (row.seconds, row.rank)).number] = 1
    if share and (times := wanted / ratio / whole) > _MANY_TAKES:
        return (
            f"{target_name(target)} needs each text up to {math.ceil(times):,} times. A model "
            "learns less from repeats than from new text: add some if you can."
        )
    return None


def _fill(
    rows: Sequence[Candidate], takes: list[int], seconds: float, goal: float, slack: float
) -> float:
    """Add takes in order until the total, which is returned, is nearest to `goal`.

    Every row gets a take before any gets another, but for one that would carry it past the slack.
    """
    level = 0
    while level < MAX_TAKES and any(takes[row.number] >= level for row in rows):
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
