"""Writes numbers as words, with indic-numtowords and corrections to it."""

import unicodedata
from functools import cache, lru_cache

from indic_numtowords import num2words

from maya_batch.text.lexicon import Lexicon, rewrite

NUMBER = r"(?:[1-9][0-9]{0,2}(?:,[0-9]{2,3}){0,7},[0-9]{3}(?![0-9])|[0-9]++)(?:\.[0-9]++)?+"
"""A written number that `decimal` can say, with Indian, Western or no grouping."""

_CRORE = 10_000_000
_MAX_DIGITS = 21  # a crore crore crore is more than a listener can follow


@lru_cache(maxsize=1 << 15)
def cardinal(number: int, words: Lexicon) -> str:
    """A whole number from 0 up, in lakhs and crores unless the language has its own `places`."""
    crores, rest = divmod(number, _CRORE)
    in_crores = not words.places or words.places[0][0] == _CRORE
    if crores > 99 and in_crores:
        # borrow the sentence for two crore, which has the right plural and endings
        _, after_two = cardinal(2 * _CRORE + rest, words).split(" ", 1)
        return f"{rewrite(cardinal(crores, words), words.before_noun)} {after_two}"
    spoken = _composed(number, words) if words.places else _corrected(number, words)
    return rewrite(spoken, words.respell)


def decimal(written: str, words: Lexicon) -> str:
    """A `NUMBER`: the whole part, then the point and single digits."""
    whole, _, fraction = written.replace(",", "").partition(".")
    spoken = cardinal(int(whole), words) if len(whole) <= _MAX_DIGITS else spell(whole, words)
    return f"{spoken} {words.links.point} {spell(fraction, words, ' ')}" if fraction else spoken


def spell(characters: str, words: Lexicon, between: str = ", ") -> str:
    """The ASCII letters and digits among `characters`, one by one."""
    names = _names(words)
    return between.join(names[character] for character in characters.upper() if character in names)


def year(number: int, words: Lexicon) -> str:
    """A year, which from 1100 to 1999 counts hundreds in most of the languages."""
    if not (words.hundreds and 1100 <= number <= 1999):
        return cardinal(number, words)
    century, rest = divmod(number, 100)
    hundreds = follow(cardinal(century, words), words.hundreds, words)
    return f"{rewrite(hundreds, words.before_noun)} {cardinal(rest, words)}" if rest else hundreds


def with_noun(written: str, noun: str, words: Lexicon) -> str:
    """A `NUMBER` of something, the two agreeing: "one rupee", "two rupees"."""
    if written != "1":
        return f"{rewrite(decimal(written, words), words.before_noun)} {noun}"
    return f"{words.one or cardinal(1, words)} {singular(noun, words)}"


def singular(noun: str, words: Lexicon) -> str:
    """The name of one of a unit or currency."""
    return " ".join(words.singular.get(word, word.removesuffix("s")) for word in noun.split())


def attach(spoken: str, suffix: str | None, words: Lexicon) -> str:
    """`spoken` with `suffix`, if there is one, joined on to its last word."""
    return rewrite(f"{spoken}+{suffix}", words.joins).replace("+", "") if suffix else spoken


def follow(spoken: str, word: str, words: Lexicon) -> str:
    """`spoken` and then `word`, which is a suffix if it begins with +."""
    return attach(spoken, word[1:], words) if word.startswith("+") else f"{spoken} {word}"


@cache
def _names(words: Lexicon) -> dict[str, str]:
    letters = {chr(ord("A") + index): name for index, name in enumerate(words.letters)}
    return letters | {str(digit): cardinal(digit, words) for digit in range(10)}


def _from_library(number: int, lang: str) -> str:
    spoken: str = num2words(number, lang=lang)
    return " ".join(unicodedata.normalize("NFC", spoken.replace("\u200c", "")).split())


def _corrected(number: int, words: Lexicon) -> str:
    spoken = _from_library(number, words.lang)
    if not words.corrections:
        return spoken
    right = _corrections(words)
    return " ".join(right.get(word, word) for word in spoken.split())


@cache
def _corrections(words: Lexicon) -> dict[str, str]:
    return {_from_library(int(n), words.lang): right for n, right in words.corrections.items()}


def _composed(number: int, words: Lexicon) -> str:
    """Take only counts and whole hundreds from the library. `respell` links the parts."""

    def small(part: int) -> str:
        return words.corrections.get(str(part)) or _from_library(part, words.lang)

    parts = []
    for size, name in words.places:
        count, number = divmod(number, size)
        if count:
            parts += [small(count), name]
    parts += [small(part) for part in (number - number % 100, number % 100) if part]
    return " ".join(parts) or small(0)
