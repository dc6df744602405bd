"""Measurements: a number with a unit, a percent sign or a degree sign."""

from maya_batch.text.lexicon import Lexicon
from maya_batch.text.number_words import NUMBER, attach, counted, singular, spell
from maya_batch.text.numeric.rule import Match, Rule, suffix_pattern
from maya_batch.text.patterns import ABBREVIATION_DOT, LETTER, WORD_END, any_of

_HOUR = ("h", "hr")


def rules(words: Lexicon) -> list[Rule]:
    """The rule for measurements."""
    units = any_of([*words.units, *words.unit_spellings])
    dot = rf"(?:(?<=\.{LETTER}++){ABBREVIATION_DOT})?"  # the last of several, as in कि.मी.
    unit = rf"(?P<unit>{units}){WORD_END}(?![0-9]|(?<=[ -].)[-'’&.]{LETTER}){dot}"
    per = rf"(?:/(?P<per>\p{{L}}{LETTER}*+))?"
    return [
        Rule(
            rf"(?P<amount>{NUMBER})(?:[ -]?{unit}| ?(?P<sign>[%°])){per}{suffix_pattern(words)}",
            _measurement,
        )
    ]


def per_unit(written: str, words: Lexicon) -> str:
    """What is said for the word after a slash, as in km/h or ₹50/kg."""
    if written in _HOUR:
        return words.links.hour
    is_unit = written in words.units or written in words.unit_spellings
    return singular(_name(written, words), words) if is_unit else written


def _measurement(match: Match, words: Lexicon) -> str:
    name = words.signs[match["sign"]] if match["sign"] else _name(match["unit"], words)
    spoken = counted(match["amount"], name, words)
    if match["per"]:
        spoken += f" {words.links.per} {per_unit(match['per'], words)}"
    return attach(spoken, match["suffix"], words)


def _name(written: str, words: Lexicon) -> str:
    unit = words.unit_spellings.get(written, written)
    return words.units[unit] or spell(unit, words, " ")
