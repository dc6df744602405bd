"""What a rule for written numbers is."""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

import regex

from maya_batch.text.lexicon import Lexicon
from maya_batch.text.patterns import WORD_END, any_of

Match: TypeAlias = regex.Match[str]
Say: TypeAlias = Callable[[Match, Lexicon], str | None]

DASH = "[-–]"
NUMBER_ENDS = r"(?![0-9]|[.,:/][0-9])"
YEAR = "(?:1[1-9]|20)[0-9]{2}"


class Needs(Enum):
    """What a rule cannot match without. Most numbers stand alone, and skip such rules."""

    NOTHING = auto()
    LEAD = auto()
    """A sign or letters in front of the first digit."""
    MORE_DIGITS = auto()
    """A second run of digits, close behind the first."""
    TAIL = auto()
    """Anything but a space right after the first digits, unless it has a lead."""
    NAME = auto()
    """A word or a sign of its own, such as a unit, after a number that may be any."""


class Rule(NamedTuple):
    """One way of writing a number. `say` returns None to leave a match to the later rules."""

    pattern: str
    say: Say
    needs: Needs = Needs.NOTHING


def suffix_pattern(words: Lexicon, *, detached: bool = True) -> str:
    """An optional ending that belongs to a number, as the group `suffix`."""
    joined, loose = any_of(words.suffixes), any_of(words.detached_suffixes if detached else [])
    return rf"(?:(?:-?\u200c?(?P<suffix>{joined})|-? -?(?P<suffix>{loose})){WORD_END})?"
