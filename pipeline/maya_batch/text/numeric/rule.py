"""What a rule for written numbers is, and how it looks at the words around a number."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import regex

from maya_batch.text.lexicon import Lexicon
from maya_batch.text.patterns import WORD_END, any_of

Match: TypeAlias = regex.Match[str]

DASH = "[-–]"
NUMBER_ENDS = r"(?![0-9]|[.,:/][0-9])"
NEAR_WORDS = 3

_NEAR_CHARACTERS = 64
_STOPS = tuple(".!?।॥")
_PUNCTUATION = ".!?।॥,;:()'‘’-–—"


class Rule(NamedTuple):
    """One way of writing a number. `say` returns None to leave a match to the later rules."""

    pattern: str
    say: Callable[[Match, Lexicon], str | None]


def suffix_pattern(words: Lexicon) -> str:
    """An optional ending written against a number, as the group `suffix`."""
    return rf"(?:-?(?P<suffix>{any_of(words.suffixes)}){WORD_END})?"


def words_before(match: Match, words: Lexicon, count: int = NEAR_WORDS) -> list[str]:
    """The few words that precede `match` in its sentence, in lower case, the nearest first."""
    start = match.start()
    tokens = (
        match.string[max(0, start - _NEAR_CHARACTERS) : start].lower().replace("-", " ").split()
    )
    near = []
    for token in reversed(tokens):
        word = token.strip(_PUNCTUATION)
        if token in words.identifier_cues:  # some have a dot of their own
            word = token
        elif token.endswith(_STOPS) and "." not in word:
            break
        if word:
            near.append(word)
        if len(near) == count:
            break
    return near


def words_after(match: Match) -> list[str]:
    """The few words that follow `match` in its clause, in lower case."""
    end = match.end()
    near = []
    for token in match.string[end : end + _NEAR_CHARACTERS].lower().split()[:NEAR_WORDS]:
        if word := token.strip(_PUNCTUATION):
            near.append(word)
        if token.endswith((*_STOPS, ",", ";")):
            break
    return near


def word_before(match: Match, words: Lexicon) -> str:
    """The nearest of `words_before`, or an empty string."""
    return next(iter(words_before(match, words, 1)), "")


def word_after(match: Match) -> str:
    """The nearest of `words_after`, or an empty string."""
    return next(iter(words_after(match)), "")
