"""Forced alignment: when each word of a known text is said, from a CTC model's frame scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from maya_batch.engines.base import Word
from maya_batch.quality import signals

_REACH_SECONDS = 0.25


@dataclass(frozen=True)
class Emissions:
    """A CTC model's view of a clip."""

    scores: NDArray[np.float32]
    """[frames, tokens], log probabilities."""
    spans: NDArray[np.float64]
    """[frames, 2]: each frame's start and end, in seconds."""
    blank: int


def align(
    emissions: Emissions, words: Sequence[tuple[str, Sequence[int]]], delimiter: int | None
) -> tuple[Word, ...] | None:
    """Time `words`, each given with its tokens. None when the clip is too short to hold them.

    A word with no tokens, which the model cannot spell, gets the gap between its neighbours.
    """
    tokens: list[int] = []
    bounds = []
    for _, spelling in words:
        if tokens and spelling and delimiter is not None:
            tokens.append(delimiter)
        bounds.append((len(tokens), len(tokens) + len(spelling)))
        tokens += spelling
    path = _best_path(emissions.scores, tokens, emissions.blank) if tokens else None
    if path is None:
        return None
    states = 2 * np.arange(len(tokens)) + 1
    starts = [*emissions.spans[np.searchsorted(path, states), 0], emissions.spans[-1, 1]]
    ends = [0.0, *emissions.spans[np.searchsorted(path, states, "right") - 1, 1]]
    timed: list[Word] = []
    for (word, _), (first, stop) in zip(words, bounds, strict=True):
        if first < stop:
            timed.append(Word(word, starts[first], ends[stop]))
        else:
            timed.append(Word(word, timed[-1].end_seconds if timed else 0.0, starts[first]))
    return tuple(timed)


def widen(words: Sequence[Word], audio: signals.Samples, sample_rate: int) -> tuple[Word, ...]:
    """Move each word's edges out to the nearest silence, or half way to the next word.

    A CTC model marks a letter with one short spike, so its words start late and end early.
    """
    seconds = len(audio) / sample_rate
    quiet = np.concatenate([[0.0], signals.quiet_moments(audio, sample_rate), [seconds]])
    middles = [(a.end_seconds + b.start_seconds) / 2 for a, b in pairwise(words)]
    widened = []
    for word, earliest, latest in zip(words, [0.0, *middles], [*middles, seconds], strict=True):
        start, end = min(word.start_seconds, seconds), min(word.end_seconds, seconds)
        before = quiet[np.searchsorted(quiet, start, "right") - 1]
        after = quiet[np.searchsorted(quiet, end)]
        start = max(before, earliest, start - _REACH_SECONDS)
        end = min(after, latest, end + _REACH_SECONDS)
        widened.append(Word(word.word, round(float(start), 3), round(float(end), 3)))
    return tuple(widened)


def _best_path(
    scores: NDArray[np.float32], tokens: Sequence[int], blank: int
) -> NDArray[np.intp] | None:
    """Viterbi: each frame's state, where state 2i + 1 is token i and the even ones are blanks."""
    labels = np.full(2 * len(tokens) + 1, blank)
    labels[1::2] = tokens
    # A path may jump over a blank only between two different tokens.
    jump_cost = np.where(labels[2:] != labels[:-2], 0.0, -np.inf)
    arrivals = np.full((3, len(labels)), -np.inf)  # by staying, stepping and jumping
    moves = np.zeros((len(scores), len(labels)), np.int8)
    best = np.full(len(labels), -np.inf)
    best[0] = 0.0
    for frame, row in enumerate(scores):
        arrivals[0], arrivals[1, 1:], arrivals[2, 2:] = best, best[:-1], best[:-2] + jump_cost
        moves[frame] = arrivals.argmax(axis=0)
        best = arrivals.max(axis=0) + row[labels]
    state = len(labels) - 2 + int(best[-2:].argmax())
    if best[state] == -np.inf:
        return None
    path = np.empty(len(scores), np.intp)
    for frame in reversed(range(len(scores))):
        path[frame] = state
        state -= int(moves[frame, state])
    return path
