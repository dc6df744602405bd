"""Dates, years and decades."""

import datetime
from contextlib import suppress

from maya_batch.text.lexicon import Lexicon, lexicon
from maya_batch.text.number_words import attach, cardinal, spell, year
from maya_batch.text.numeric.rule import (
    DASH,
    NUMBER_ENDS,
    Match,
    Rule,
    suffix_pattern,
    word_after,
    word_before,
    words_before,
)
from maya_batch.text.patterns import WORD_END, any_of

_YEAR = "(?:1[1-9]|20)[0-9]{2}"
_LEAP_YEAR = 2000
_LAST_SHORT_YEAR_OF_THIS_CENTURY = 50
_LONGEST_FUNCTION_WORD = 4  # "of 1857 was" is a year, "of 1857 people" a count


def rules(words: Lexicon) -> list[Rule]:
    """The rules for dates and years, the most particular first."""
    suffix = suffix_pattern(words)
    day, month, mark = "(?P<day>[0-9]{1,2})", "(?P<month>[0-9]{1,2})", "(?P<mark>[-/.])"
    end = r"(?![0-9]|\.[0-9]|(?P=mark)[0-9]++(?![-/]))"
    link = any_of([words.links.range, words.links.range.lstrip(), f" {words.signs['&']} "])
    short_date = "(?P<day>[0-9]{2})/(?P<month>0[1-9])"
    if words.month_first:
        short_date = "(?P<day>0[1-9]|[0-9]{2}(?=/0))/(?P<month>[0-9]{2})"
    return [
        Rule(
            rf"(?:{day}{mark}{month}(?P=mark)(?P<year>[0-9]{{4}}|[0-9]{{2}})"
            rf"|(?P<year>{_YEAR}){mark}{month}(?P=mark){day}){end}(?:T(?=[0-9]))?{suffix}",
            _date,
        ),
        Rule(rf"{short_date}{NUMBER_ENDS}{suffix}", _day_and_month),
        Rule(rf"['‘’]?(?P<decade>{_YEAR}(?<=0)|[1-9]0)['’]?s{WORD_END}", _decade),
        Rule(rf"(?P<first>{_YEAR})[-–/](?P<last>[0-9]{{2}}){NUMBER_ENDS}(?!-[0-9]){suffix}", _span),
        Rule(
            rf"(?P<first>{_YEAR})(?P<link> ?{DASH} ?|{link})(?P<last>{_YEAR}){NUMBER_ENDS}"
            rf"(?!-[0-9]){suffix}",
            _two_years,
        ),
        Rule(rf"(?P<year>{_YEAR}){NUMBER_ENDS}(?![-–][0-9]|[A-Za-z%°]){suffix}", _lone_year),
    ]


def _date(match: Match, words: Lexicon) -> str | None:
    full_year = int(match["year"])
    short = len(match["year"]) == 2
    if short:
        full_year += 2000 if full_year <= _LAST_SHORT_YEAR_OF_THIS_CENTURY else 1900
    date = _possible_date(match, full_year, words)
    if not date:
        return None if short and match["mark"] == "." else spell(match[0], words)
    return attach(_in_words(date, year(date.year, words), words), match["suffix"], words)


def _day_and_month(match: Match, words: Lexicon) -> str | None:
    date = _possible_date(match, _LEAP_YEAR, words)
    return attach(_in_words(date, "", words), match["suffix"], words) if date else None


def _possible_date(match: Match, full_year: int, words: Lexicon) -> datetime.date | None:
    """The date in the language's own order, or failing that in the other one."""
    day, month = int(match["day"]), int(match["month"])
    orders = [(month, day)]
    if match.start("day") < match.start("month"):  # the year is not first
        orders.insert(0 if words.month_first else 1, (day, month))
    for order in orders:
        with suppress(ValueError):
            return datetime.date(full_year, *order)
    return None


def _in_words(date: datetime.date, spoken_year: str, words: Lexicon) -> str:
    day = attach(cardinal(date.day, words), words.day_suffix, words)
    return words.date.format(day=day, month=words.months[date.month - 1], year=spoken_year).strip()


def _decade(match: Match, _: Lexicon) -> str:
    """Say a decade such as 1990s. The ending is English, so the number is too."""
    english = lexicon("en")
    spoken = year(int(match["decade"]), english).replace("hundred ", "")
    return attach(spoken, "s", english)


def _span(match: Match, words: Lexicon) -> str | None:
    first, last = int(match["first"]), int(match["last"])
    if last == (first + 1) % 100:  # a financial or school year
        ending = " " + (cardinal(last, words) if last > 9 else spell(match["last"], words, " "))
    elif last > first % 100:
        ending = words.links.range + cardinal(last, words)
    else:
        return None
    return attach(year(first, words) + ending, match["suffix"], words)


def _two_years(match: Match, words: Lexicon) -> str | None:
    first, last = int(match["first"]), int(match["last"])
    looks_like_years = first < last and not (_is_round(first) and _is_round(last))
    if _is_amount(match, words) or not (looks_like_years or _has_year_cue(match, last, words)):
        return None
    link = match["link"] if len(match["link"].strip()) > 1 else words.links.range
    return attach(year(first, words) + link + year(last, words), match["suffix"], words)


def _lone_year(match: Match, words: Lexicon) -> str | None:
    number = int(match["year"])
    if _is_amount(match, words) or not _has_year_cue(match, number, words):
        return None
    if word_before(match, words) in words.identifier_cues:
        return None
    return attach(year(number, words), match["suffix"], words)


def _has_year_cue(match: Match, number: int, words: Lexicon) -> bool:
    before, earlier, *_ = [*words_before(match, words, 2), "", ""]
    after = match["suffix"] or word_after(match)
    return (
        before in words.year_cues_before
        or after in words.year_cues_after
        or before in words.month_words
        or (earlier in words.month_words and before[0].isdigit())
        or (before in words.year_hints_before and len(after) <= _LONGEST_FUNCTION_WORD)
        or (after in words.year_hints_after and not _is_round(number))
        or (match.string[match.start() - 1] == "(" and match.string.startswith(")", match.end()))
    )


def _is_amount(match: Match, words: Lexicon) -> bool:
    after = word_after(match)
    return any(after in known for known in (words.amount_words, words.units, words.unit_spellings))


def _is_round(number: int) -> bool:
    return number % 50 == 0
