"""Measurements: a number with a unit, a percent sign or a degree sign."""

from maya_batch.text.lexicon import Lexicon
from maya_batch.text.number_words import NUMBER, attach, singular, spell, with_noun
from maya_batch.text.numeric.rule import Match, Rule, suffix_pattern
from maya_batch.text.patterns import ABBREVIATION_DOT, LETTER, WORD_END, any_of

PER = rf"(?:/(?P<per>\p{{L}}{LETTER}*+))?"
"""The optional end of km/h or ₹50/kg, which `say_per` says."""

_HOUR = ("h", "hr")


def rules(words: Lexicon) -> list[Rule]:
    """The rule for measurements."""
    pattern = rf"(?P<amount>{NUMBER}){unit_pattern(words)}{PER}{suffix_pattern(words)}"
    return [Rule(pattern, _measurement)]


def unit_pattern(words: Lexicon) -> str:
    """A unit after a number, as the group `unit`. The V of "3 V-shaped" is none."""
    units = any_of([*words.units, *words.unit_spellings])
    ends = rf"{WORD_END}(?![0-9]|(?<=[ -].)[-'’&.]{LETTER})"
    dot = rf"(?:(?<=\.{LETTER}+){ABBREVIATION_DOT})?"  # the last of several, as in कि.मी.
    return rf"(?:[ -]?(?P<unit>{units}){ends}{dot}| ?(?P<unit>[%°]))"


def unit_name(written: str, words: Lexicon) -> str:
    """A unit in the plural, or in letter names where the language has no word for it."""
    unit = words.unit_spellings.get(written, written)
    return words.units.get(unit) or words.signs.get(unit) or spell(unit, words, " ")


def say_per(match: Match, words: Lexicon) -> str:
    """The words for `PER`, with the space before them."""
    per = match["per"]
    if per in _HOUR:
        per = words.links.hour
    elif per in words.units or per in words.unit_spellings:
        per = singular(unit_name(per, words), words)
    return f" {words.links.per} {per}" if per else ""


def _measurement(match: Match, words: Lexicon) -> str:
    spoken = with_noun(match["amount"], unit_name(match["unit"], words), words)
    return attach(spoken + say_per(match, words), match["suffix"], words)
