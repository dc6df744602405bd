"""Turns counts into the heights and widths that the page draws."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from maya_batch.quality.histogram import Histogram
from maya_batch.quality.report.survey import Measure

_MAX_COLUMNS = 30
_COLUMNS_PER_TICK = 5
_MAX_BARS = 30


@dataclass(frozen=True)
class Column:
    """The rows with a value above `low` and up to `high`."""

    low: float
    high: float
    kept: int
    rejected: int


@dataclass(frozen=True)
class Plot:
    """A histogram from zero. Its last column also holds whatever lies beyond it."""

    columns: list[Column]
    ticks: list[str]
    tallest: int


@dataclass(frozen=True)
class Bar:
    """One line of a bar chart."""

    label: str
    value: float
    share: float
    """Of the longest bar."""


def plot(measure: Measure) -> Plot:
    """Columns of a round width that cover all but the farthest outliers."""
    step = measure.kept.step
    top = max(measure.kept.quantile(0.999), measure.rejected.quantile(0.9), step * _MAX_COLUMNS)
    width = _round_up(top / _MAX_COLUMNS)
    count = math.ceil(top / width / _COLUMNS_PER_TICK) * _COLUMNS_PER_TICK
    kept, rejected = (_gather(h, width, count) for h in (measure.kept, measure.rejected))
    ticks = [f"{i * width:g}" for i in range(0, count + 1, _COLUMNS_PER_TICK)]
    if measure.kept.above(count * width) or measure.rejected.above(count * width):
        ticks[-1] += "+"
    columns = [Column(i * width, (i + 1) * width, kept[i], rejected[i]) for i in range(count)]
    return Plot(columns, ticks, max(column.kept + column.rejected for column in columns))


def bars(values: Mapping[str, float]) -> list[Bar]:
    """The largest values, and one bar for all the rest."""
    ranked = sorted(values.items(), key=lambda item: -item[1])
    if rest := ranked[_MAX_BARS:]:
        ranked[_MAX_BARS:] = [(f"{len(rest):,} more", sum(value for _, value in rest))]
    longest = max((value for _, value in ranked), default=0) or 1
    return [Bar(label, value, value / longest) for label, value in ranked]


def _round_up(value: float) -> float:
    """The next of 1, 2, 5, 10, 20 and so on."""
    power = 10.0 ** math.floor(math.log10(value))
    return next(power * digit for digit in (1, 2, 5, 10) if power * digit >= value * 0.999)


def _gather(histogram: Histogram, width: float, count: int) -> list[int]:
    steps = round(width / histogram.step)
    totals = [0] * count
    for index, rows in histogram.counts.items():
        totals[min(max(index - 1, 0) // steps, count - 1)] += rows
    return totals
