"""Cuts a typed text into sentence-sized parts, for `--segment`."""

import math
from collections.abc import Callable
from itertools import pairwise

import regex

from maya_batch.text.cuts import Cuts, Pause

Size = Callable[[int, int], int]
"""The characters of speech in the text between two offsets."""

# Every sentence end is worth a cut. Any other cut is made only to bring a part within its limits.
_COSTS = {
    Pause.PARAGRAPH: -6,
    Pause.SENTENCE: -3,
    Pause.STOP: -2,
    Pause.SEMICOLON: 5,
    Pause.COMMA: 8,
    Pause.SPACE: 40,
    Pause.NONE: 200,
}
_AFTER_HEADING = -1  # so that a short heading joins what follows it
_TOO_SHORT, _TOO_LONG = 1_000, 10_000
_SLACK = 16  # the sizes of stretches may add up to this much more or less than that of their whole
_RUNS_ON = regex.compile(r"\s*+\p{Ll}")  # "Who?" said she.
_AFTER_WORD = regex.compile(r"(?<=\w|\b[IVXLC\d]{1,8}\.)")  # Chapter 3, or Chapter IV.
_IN_NUMBERS = regex.compile(r"(?<=\d,)\s*+\d")  # March 5, 2020


def segment_spans(
    text: str,
    lang: str,
    limits: tuple[int, int],
    size: Size,
    suits: Callable[[int], bool] = lambda _: True,
) -> list[tuple[int, int]]:
    """Spans that hold all of `text`, each of a `size` within `limits` where the text allows.

    A sentence is a part of its own, unless it is too short and joins a neighbour, or too long and
    is cut at a clause. No cut falls inside a word, or at an offset for which `suits` is false.
    """
    low, high = limits
    cuts, end = Cuts(text, 0, len(text), lang), len(text.rstrip())
    costs = {cut: _cost(text, cut, pause) for cut, pause in cuts.pauses().items() if suits(cut)}
    sizes = {span: size(*span) for span in pairwise(sorted({0, *costs, end}))}
    for span in [span for span, length in sizes.items() if length > high - low]:
        costs |= {cut: _COSTS[pause] for cut, pause in cuts.spaces(*span).items() if suits(cut)}
    stretches = pairwise(sorted({0, *costs, end}))
    places, totals = [0], [0]  # the cuts, and the size of the text before each
    for span in stretches:
        if length := sizes[span] if span in sizes else size(*span):
            places.append(span[1])
            totals.append(totals[-1] + length + 1)
        elif places[-1] and costs.get(span[1], -math.inf) <= costs[places[-1]]:
            places[-1] = span[1]  # nothing is said between the two cuts, so only the better stays
    if len(places) < 3:
        return [(0, end)]
    return _cheapest_spans(places, totals, costs, limits, size)


def _cheapest_spans(
    places: list[int], totals: list[int], costs: dict[int, int], limits: tuple[int, int], size: Size
) -> list[tuple[int, int]]:
    """Choose among the cuts at `places`, by dynamic programming. Even parts break a tie."""
    low, high = limits
    best = [(0.0, 0)]  # for each place: the least cost of the text before it, and the cut before
    for stop in range(1, len(places)):
        found = (math.inf, 0)
        for start in reversed(range(stop)):
            length = totals[stop] - totals[start] - 1
            if length > high + _SLACK and start < stop - 2:
                break
            cost = best[start][0] + costs.get(places[stop], 0) + (length / high) ** 2
            if cost < found[0] and min(abs(length - low), abs(length - high)) <= _SLACK:
                length = size(places[start], places[stop])
            found = min(found, (cost + _excess_cost(length, low, high), start))
        best.append(found)
    kept = [len(places) - 1]
    while kept[-1]:
        kept.append(best[kept[-1]][1])
    return list(pairwise(places[index] for index in reversed(kept)))


def _cost(text: str, cut: int, pause: Pause) -> int:
    if pause is Pause.PARAGRAPH and _AFTER_WORD.match(text, cut):
        return _AFTER_HEADING
    if pause is Pause.COMMA and _IN_NUMBERS.match(text, cut):
        return _COSTS[Pause.SPACE]
    if pause in (Pause.SENTENCE, Pause.STOP) and text[cut - 1] != "." and _RUNS_ON.match(text, cut):
        return _COSTS[Pause.SEMICOLON]
    return _COSTS[pause]


def _excess_cost(length: int, low: int, high: int) -> float:
    if length < low:
        return _TOO_SHORT + low - length
    return _TOO_LONG + length - high if length > high else 0
