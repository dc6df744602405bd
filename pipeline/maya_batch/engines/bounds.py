"""Refusals and length caps, for engines whose models have no guards of their own."""

import re
import time
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import numpy as np

from maya_batch.engines.base import Piece, Speech
from maya_batch.errors import InputError
from maya_batch.text.length import expected_frames, prior

_WIDE_CHARACTER = re.compile("[\u2e80-\U0010ffff]")
_EXTRA_FRAMES_PER_WIDE_CHARACTER = 2.5  # a Chinese or Japanese character is a syllable or more
_STRAY_SHARE = 0.1


class Cap(NamedTuple):
    """The most 80 ms frames that a piece may have, and its stop reason if it is cut there."""

    frames: int
    stop_reason: str


def wide_frames(text: str) -> float:
    """What `text` takes beyond `expected_frames`, which knows only alphabets."""
    return len(_WIDE_CHARACTER.findall(text)) * _EXTRA_FRAMES_PER_WIDE_CHARACTER


def cap_for(piece: Piece) -> Cap:
    """A piece's cap: twice its expected length and some seconds more, or the user's lower limit.

    It is loose because the length priors were fitted to Maya's voices, not to these.
    """
    expected = expected_frames(piece.text, piece.lang) + wide_frames(piece.text)
    frames = int(2 * expected + prior(piece.lang).spread_frames)
    if piece.max_frames is not None and piece.max_frames <= frames:
        return Cap(piece.max_frames, "max_frames")
    return Cap(frames, "cap")


class Refusal(Exception):
    """A piece cannot be spoken at all. The message says why, and becomes the row's problem."""

    def speech(self, piece: Piece) -> Speech:
        """What an engine yields for the piece that it refuses."""
        now = time.monotonic()
        return Speech(piece, np.zeros(0, np.float32), 0, "refused", now, now, problem=str(self))


def one_at_a_time(queue: deque[Piece], speak: Callable[[Piece], Speech]) -> Iterator[Speech]:
    """Each piece's speech or refusal, in the order of a queue that may grow meanwhile."""
    while queue:
        piece = queue.popleft()
        try:
            speech = speak(piece)
        except Refusal as refusal:
            speech = refusal.speech(piece)
        yield speech


def stop_on_wrong_settings(pieces: Collection[Piece], check: Callable[[Piece], object]) -> None:
    """Stop before any work if `check` refuses a voice or setting that many of `pieces` have.

    That is a mistake in the job. One that only stray pieces have costs just their rows.
    """
    examples = {(piece.voice, piece.sampling): piece for piece in pieces}
    problems: Counter[str] = Counter()
    for choice, count in Counter((piece.voice, piece.sampling) for piece in pieces).items():
        try:
            check(examples[choice])
        except Refusal as refusal:
            problems[str(refusal)] += count
    for problem, count in problems.items():
        if count == len(pieces) or count > max(1, _STRAY_SHARE * len(pieces)):
            raise InputError(problem)
