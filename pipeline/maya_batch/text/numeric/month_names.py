"""Brings a date that names its month, such as Mar-18-22, to plain words and numbers."""

import re
from functools import cache

import regex

from maya_batch.text.lexicon import Lexicon
from maya_batch.text.numeric.dates import full_year
from maya_batch.text.numeric.rule import YEAR
from maya_batch.text.patterns import ABBREVIATION_DOT, WORD_END, WORD_START, any_of

_DAY = "(?P<day>3[01]|[12][0-9]|0?[1-9])"
_YEAR = "(?P<year>(?:1[1-9]|20)?[0-9]{2})"


def write_out_months(text: str, words: Lexicon) -> str:
    """`text` with the months of its dates in full, and spaces between the parts."""
    trigger, joined, short = _patterns(words)
    if not trigger.search(text.lower()):
        return text
    text = joined.sub(lambda match: _parted(match, words), text)
    return short.sub(lambda match: _in_full(match["month"], words) + _space_after(match), text)


@cache
def _patterns(words: Lexicon) -> tuple[re.Pattern[str], regex.Pattern[str], regex.Pattern[str]]:
    names = words.month_abbreviations
    cases = [*names, *map(str.upper, names), *(map(str.lower, names) if words.lang == "en" else [])]
    month = rf"(?P<month>(?i:{any_of([*names, *words.month_words])}))"
    forms = [
        rf"{_DAY}(?P<mark>[-/]?){month}(?P=mark){_YEAR}",
        rf"{month}(?P<mark>[-/]){_DAY}(?P=mark){_YEAR}",
        rf"(?P<year>(?:19|20)[0-9]{{2}})(?P<mark>[-/]){month}(?P=mark){_DAY}",
        rf"{month} ?['’](?P<year>[0-9]{{2}})",
    ]
    short = rf"{WORD_START}(?P<month>{any_of(cases)})"
    number = rf"(?:[0-9]{{1,2}}|{YEAR})(?![0-9]|[.,][0-9])"
    return (
        re.compile(any_of([*map(str.lower, names), *words.month_words])),
        regex.compile(rf"(?<![\w/]|[A-Z]-)(?:{'|'.join(forms)})(?![0-9A-Za-z]|[.,:][0-9])"),
        regex.compile(
            rf"{short}(?:\.(?= ?{number})|(?=[ -]{number}))"
            rf"|(?<=(?<![0-9][.,]?)[0-9]{{1,2}}(?:[a-z]{{2}})?[ -])"
            rf"{short}{WORD_END}{ABBREVIATION_DOT}"
        ),
    )


def _parted(match: regex.Match[str], words: Lexicon) -> str:
    month, year = _in_full(match["month"], words), full_year(match["year"])
    if not match["day"]:
        return f"{month} {year}"
    day = int(match["day"])
    return (
        f"{month} {day}, {year}"
        if match.start("month") == match.start()
        else f"{day} {month} {year}"
    )


def _in_full(month: str, words: Lexicon) -> str:
    return words.month_abbreviations.get(month.capitalize(), month.capitalize())


def _space_after(match: regex.Match[str]) -> str:
    return " " if match.string[match.end() : match.end() + 1].isdigit() else ""
