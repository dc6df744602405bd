"""Dates that are written in digits."""

import datetime
from contextlib import suppress

import regex

from maya_batch.text.lexicon import Lexicon
from maya_batch.text.number_words import attach, cardinal, spell, year
from maya_batch.text.numeric.context import has_identifier_cue, is_counted, word_after, word_before
from maya_batch.text.numeric.rule import NUMBER_ENDS, YEAR, Match, Needs, Rule, suffix_pattern

_LEAP_YEAR = 2000
_LAST_SHORT_YEAR_OF_THIS_CENTURY = 50
_ACRONYM_BEFORE = regex.compile(r"(?r)[A-Z]{2}\.? ")


def rules(words: Lexicon) -> list[Rule]:
    """The rules for dates, the most particular first."""
    suffix = suffix_pattern(words, detached=False)
    day, month, mark = "(?P<day>[0-9]{1,2})", "(?P<month>[0-9]{1,2})", "(?P<mark>[-/.])"
    end = r"(?![0-9]|\.[0-9]|(?P=mark)[0-9]++(?![-/]))"
    short_date = "(?P<day>[0-9]{2})/(?P<month>0[1-9])"
    if words.month_first:
        short_date = "(?P<day>0[1-9]|[0-9]{2}(?=/0))/(?P<month>[0-9]{2})"
    alone = rf"{NUMBER_ENDS}(?![-–][0-9]|[A-Za-z%°])"
    forms = [
        (
            rf"(?:{day}{mark}{month}(?P=mark)(?P<year>[0-9]{{4}}|[0-9]{{2}})"
            rf"|(?P<year>{YEAR}){mark}{month}(?P=mark){day}){end}(?:T(?=[0-9]))?",
            _date,
        ),
        (rf"{short_date}{NUMBER_ENDS}", _day_and_month),
        (rf"(?<=\b[Oo]n ){day}/{month}{alone}(?! of\b| an?\b)", _dated_day_and_month),
        (rf"(?=0|..-0)(?P<day>[0-9]{{2}})-(?P<month>[0-9]{{2}}){alone}", _dashed_day_and_month),
        (rf"(?P<month>0[1-9]|1[0-2])[-/](?P<year>(?:19|20)[0-9]{{2}}){alone}", _month_and_year),
    ]
    return [Rule(pattern + suffix, say, Needs.MORE_DIGITS) for pattern, say in forms]


def full_year(written: str) -> int:
    """The year that two or four digits stand for."""
    number = int(written)
    if len(written) > 2:
        return number
    return number + (2000 if number <= _LAST_SHORT_YEAR_OF_THIS_CENTURY else 1900)


def _date(match: Match, words: Lexicon) -> str | None:
    date = _possible_date(match, full_year(match["year"]), words)
    if not date:
        return None if len(match["year"]) == 2 and match["mark"] == "." else spell(match[0], words)
    return attach(_in_words(date, year(date.year, words), words), match["suffix"], words)


def _day_and_month(match: Match, words: Lexicon) -> str | None:
    date = _possible_date(match, _LEAP_YEAR, words)
    return attach(_in_words(date, "", words), match["suffix"], words) if date else None


def _dated_day_and_month(match: Match, words: Lexicon) -> str | None:
    """Say the date in "on 3/15"."""
    is_other = is_counted(match, words) or match[0] in (*words.named_dates, "24/7")
    return None if is_other else _day_and_month(match, words)


def _dashed_day_and_month(match: Match, words: Lexicon) -> str | None:
    """Say a date such as 06-05, unless it is a range of days or hours."""
    after = word_after(match)
    is_range = after in words.month_words or after in words.oclock_words
    if is_range or _is_no_date(match, words):
        return None
    return _day_and_month(match, words) or spell(match[0], words)


def _month_and_year(match: Match, words: Lexicon) -> str | None:
    if _is_no_date(match, words):
        return None
    spoken = f"{words.months[int(match['month']) - 1]} {year(int(match['year']), words)}"
    return attach(spoken, match["suffix"], words)


def _is_no_date(match: Match, words: Lexicon) -> bool:
    """Whether part of a date is rather a range, or the number of a case, as in FIR 12/2019."""
    before = word_before(match, words)
    is_labelled = before in words.numbered_things or before in words.label_words
    is_labelled |= bool(_ACRONYM_BEFORE.match(match.string, 0, match.start()))
    return is_labelled or is_counted(match, words) or has_identifier_cue(match, words)


def _possible_date(match: Match, in_year: int, words: Lexicon) -> datetime.date | None:
    """The date in the language's own order, or failing that in the other one."""
    day, month = int(match["day"]), int(match["month"])
    orders = [(month, day)]
    if match.start("day") < match.start("month"):  # the year is not first
        orders.insert(0 if words.month_first else 1, (day, month))
    for order in orders:
        with suppress(ValueError):
            return datetime.date(in_year, *order)
    return None


def _in_words(date: datetime.date, spoken_year: str, words: Lexicon) -> str:
    day = attach(cardinal(date.day, words), words.day_suffix, words)
    return words.date.format(day=day, month=words.months[date.month - 1], year=spoken_year).strip()
