"""Finds words that no cut may part: a title and its name, or the parts of a number."""

from functools import cache

import regex

from maya_batch.text.lexicon import Lexicon, lexicon
from maya_batch.text.number_words import cardinal, year
from maya_batch.text.patterns import LETTER

_LAST_TOKEN = regex.compile(r"(?r)\S{0,40}")
_FIRST_TOKEN = regex.compile(r"\S{0,40}")
_INITIALS = regex.compile(
    r"(?:\p{Latin}{1,2}\.)*\p{Latin}|(?:\p{Latin}{1,2}\.)+\p{Latin}{2}"
    rf"|(?:{LETTER}++\.)*(?:[\p{{L}}--\p{{Latin}}][\p{{M}}\u200c\u200d]*+){{1,2}}",
    regex.V1,
)
_SPOKEN_TIME_ENDINGS = (" a m.", " p m.")
_PUNCTUATION = "\"'“”‘’()[].,;:!?।॥"


def must_stay_together(before: str, after: str, words: Lexicon) -> bool:
    """Whether the last word of `before` belongs with the first word of `after`."""
    last = _token(_LAST_TOKEN, before).lstrip(_PUNCTUATION)
    first = _token(_FIRST_TOKEN, after).rstrip(_PUNCTUATION)
    if last.endswith("."):
        return _is_shortened(last[:-1], first, words) and not before.endswith(_SPOKEN_TIME_ENDINGS)
    return last in _lead_words(words) or _are_one_number(last, first, words)


def _token(pattern: regex.Pattern[str], text: str) -> str:
    match = pattern.match(text)
    return match[0] if match else ""


def _is_shortened(word: str, following: str, words: Lexicon) -> bool:
    """Whether the dot after `word` marks a title or an initial, and not the end of a sentence."""
    if word in words.sentence_enders:
        return False
    if word.capitalize() in lexicon("en").number_abbreviations:
        return following[:1].isdigit()
    known = word.lower() in words.titles or word in words.abbreviations or word in words.letters
    return known or bool(_INITIALS.fullmatch(word))


def _are_one_number(last: str, first: str, words: Lexicon) -> bool:
    parts = _number_parts(words)
    if last[-1:].isdigit():
        return first[:1].isdigit() or first in parts or first in words.unit_words
    return last.removesuffix(",") in parts and first in parts


@cache
def _lead_words(words: Lexicon) -> frozenset[str]:
    """Titles, in short or in full, and currency signs."""
    return frozenset([*words.abbreviations, *words.abbreviations.values(), *words.currency_signs])


@cache
def _number_parts(words: Lexicon) -> frozenset[str]:
    """The words of which spoken numbers, amounts, dates and codes are made."""
    large = [*range(1000, 100_000, 1000), 10**5, 2 * 10**5, 10**7, 2 * 10**7]
    numbers = [*range(1000), *large, *(number + 1 for number in large)]
    phrases = [
        *(cardinal(number, words) for number in numbers),
        *(year(number, words) for number in range(1100, 2000, 100)),
        *(name for _, name in words.places),
        *words.amount_words,
        *words.units.values(),
        *words.letters,
        *words.months,
        words.links.point,
        words.signs["−"],
        words.signs["+"],
    ]
    return frozenset(" ".join(phrases).split())
