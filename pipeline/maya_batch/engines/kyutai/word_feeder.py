"""Feeds a text to the model word by word, at the pace that the model asks for.

The model never writes text. At each step it only says whether it is ready for the next word, and
is answered on two streams: the tokens of the word to say, and those of a word further on.
"""

import re
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from maya_batch.engines.base import Word
from maya_batch.engines.bounds import Refusal
from maya_batch.text import patterns
from maya_batch.text.length import FRAME_SECONDS
from maya_batch.wording import quoted

NOTHING = -1
"""On any stream: no embedding is added."""
NEW_WORD = 0
"""Also the tokenizer's id for a character that it does not know."""
MAIN_SPEAKER = 1
PAD = 3

_OPENING_STEPS = 2  # without them the first word is clipped
_MAX_WAIT_STEPS = 8  # the longest that a word may keep the next one waiting
_TAG = re.compile(patterns.TAG, re.IGNORECASE)
_AS_TRAINED = str.maketrans({"’": "'", ":": " ", "(": None, ")": None})


class TokenisedWord(NamedTuple):
    """A word and its tokens."""

    word: str
    tokens: list[int]


def tokenise(text: str, encode: Callable[[str], list[int]]) -> list[TokenisedWord]:
    """The words of `text`. Tags go, since the model would read them out."""
    words = _TAG.sub(" ", text).translate(_AS_TRAINED).split()
    tokenised = [TokenisedWord(word, tokens) for word in words if (tokens := encode(word))]
    if not any(_is_spoken(word) for word, _ in tokenised):
        raise Refusal("Kyutai TTS finds nothing to say in this text")
    for word, tokens in tokenised:
        if NEW_WORD in tokens:
            raise Refusal(f"Kyutai TTS has no tokens for {quoted(word)}")
    tokenised[0].tokens.insert(0, MAIN_SPEAKER)
    return tokenised


class WordFeeder:
    """Hands one piece's tokens to the model, a word at a time."""

    def __init__(self, tokenised: Sequence[TokenisedWord], words_ahead: int) -> None:
        self.step = 0
        self._tokenised = tokenised
        self._words_ahead = words_ahead
        self._asked_at: list[int] = []  # when each word began, then when the last one ended
        self._earliest = self._latest = _OPENING_STEPS  # for the next word
        self._current: deque[int] = deque()
        self._ahead: deque[int] = deque()

    @property
    def end_step(self) -> int | None:
        """When the model asked for a word after the last, once it has."""
        return self._asked_at[-1] if len(self._asked_at) > len(self._tokenised) else None

    def advance(self, wants_word: bool) -> tuple[int, int]:
        """This step's token on each of the two streams."""
        due = self.step >= self._earliest and (wants_word or self.step >= self._latest)
        if due and self.end_step is None:
            self._begin_word()
            ahead = NEW_WORD
        else:
            ahead = self._ahead.popleft() if self._ahead else NOTHING
        self.step += 1
        return self._current.popleft() if self._current else PAD, ahead

    def words(self, frames: int) -> tuple[Word, ...]:
        """The words that begin within `frames`. Each lasts until the next, so includes a pause."""
        ends = [*self._asked_at[1:], frames]
        return tuple(
            Word(word, _seconds(start), _seconds(min(end, frames)))
            for (word, _), start, end in zip(self._tokenised, self._asked_at, ends, strict=False)
            if start < frames and _is_spoken(word)
        )

    def _begin_word(self) -> None:
        rest = self._tokenised[len(self._asked_at) :]
        self._asked_at.append(self.step)
        if rest:
            self._current.extend(rest[0].tokens)
            # One step of padding after each word makes the model articulate.
            self._earliest = self.step + len(rest[0].tokens) + 1
            self._latest = self.step + _MAX_WAIT_STEPS + 1
        if len(rest) > self._words_ahead:
            self._ahead.extend(rest[self._words_ahead].tokens)


def _is_spoken(word: str) -> bool:
    """Whether `word` is more than punctuation, which French sets apart."""
    return any(char.isalnum() for char in word)


def _seconds(frames: int) -> float:
    return round(frames * FRAME_SECONDS, 2)
