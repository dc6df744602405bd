"""Years, spans of years and decades."""

from maya_batch.text.lexicon import Lexicon, lexicon
from maya_batch.text.number_words import attach, cardinal, spell, year
from maya_batch.text.numeric.context import (
    has_identifier_cue,
    is_counted,
    is_duration,
    is_measured,
    seems_counted,
    word_after,
    word_before,
    words_before,
)
from maya_batch.text.numeric.rule import DASH, NUMBER_ENDS, YEAR, Match, Needs, Rule, suffix_pattern
from maya_batch.text.patterns import WORD_END, any_of

_LONGEST_FUNCTION_WORD = 4  # "of 1857 was" is a year, "of 1857 people" a count
_LIKELY_YEARS = range(1500, 2000)


def rules(words: Lexicon) -> list[Rule]:
    """The rules for years, the most particular first."""
    suffix = suffix_pattern(words)
    link = any_of([words.links.range, words.links.range.lstrip(), f" {words.signs['&']} "])
    return [
        Rule(
            rf"['‘’]?(?:(?P<decade>{YEAR}(?<=0)|[1-9][0-9]?0|1000)['’]?|(?P<decade>19[1-9]0) )"
            rf"s{WORD_END}",
            _decade,
        ),
        Rule(rf"['‘’]0(?P<year>[1-9]){NUMBER_ENDS}(?![\w'’-])", _short_year, Needs.LEAD),
        Rule(
            rf"(?P<first>{YEAR})[-–/](?P<last>[0-9]{{2}}){NUMBER_ENDS}(?!-[0-9]){suffix}",
            _span,
            Needs.MORE_DIGITS,
        ),
        Rule(
            rf"(?P<first>{YEAR})(?P<link> ?{DASH} ?|{link})(?P<last>{YEAR}){NUMBER_ENDS}"
            rf"(?!-[0-9]){suffix}",
            _two_years,
            Needs.MORE_DIGITS,
        ),
        Rule(rf"(?P<year>{YEAR}){NUMBER_ENDS}(?![-–][0-9]|[A-Za-z%°]){suffix}", _lone_year),
    ]


def _decade(match: Match, words: Lexicon) -> str | None:
    """Say a decade such as 1990s. The ending is English, so the number is too."""
    if is_duration(match, words):
        return None
    english = lexicon("en")
    spoken = year(int(match["decade"]), english).replace("hundred ", "")
    if match["decade"] in ("100", "1000"):
        spoken = spoken.removeprefix("one ")
    return attach(spoken, "s", english)


def _short_year(match: Match, words: Lexicon) -> str | None:
    """Say the year in "the class of '09"."""
    return f"oh {cardinal(int(match['year']), words)}" if words.lang == "en" else None


def _span(match: Match, words: Lexicon) -> str | None:
    first, last = int(match["first"]), int(match["last"])
    if last == (first + 1) % 100:  # a financial or school year
        ending = " " + (cardinal(last, words) if last > 9 else spell(match["last"], words, " "))
    elif last > first % 100 and "/" not in match[0]:
        ending = words.links.range + cardinal(last, words)
    else:
        return None
    return attach(year(first, words) + ending, match["suffix"], words)


def _two_years(match: Match, words: Lexicon) -> str | None:
    first, last = int(match["first"]), int(match["last"])
    looks_like_years = first < last and not (_is_round(first) and _is_round(last))
    if is_measured(match, words) or not (looks_like_years or _has_year_cue(match, last, words)):
        return None
    link = match["link"] if len(match["link"].strip()) > 1 else words.links.range
    return attach(year(first, words) + link + year(last, words), match["suffix"], words)


def _lone_year(match: Match, words: Lexicon) -> str | None:
    number, before = int(match["year"]), word_before(match, words)
    if is_measured(match, words):
        return None
    if before in words.label_words:  # "खाता 2018 में खुला" names no account
        is_year = (match["suffix"] or word_after(match)) in words.year_cues_after
    elif before in words.identifier_cues:
        is_year = False
    else:
        is_year = _has_year_cue(match, number, words) or _is_likely_year(match, number, words)
    return attach(year(number, words), match["suffix"], words) if is_year else None


def _has_year_cue(match: Match, number: int, words: Lexicon) -> bool:
    before, earlier, *_ = [*words_before(match, words, 2), "", ""]
    after = match["suffix"] or word_after(match)
    return (
        (before in words.year_cues_before and not (_is_round(number) and is_counted(match, words)))
        or after in words.year_cues_after
        or before in words.month_words
        or (earlier in words.month_words and before[0].isdigit())
        or (before in words.year_hints_before and len(after) <= _LONGEST_FUNCTION_WORD)
        or (after in words.year_hints_after and not _is_round(number))
        or (match.string[match.start() - 1] == "(" and match.string.startswith(")", match.end()))
    )


def _is_likely_year(match: Match, number: int, words: Lexicon) -> bool:
    """Whether a number with no cue is a year: it is so far more often than it is a count."""
    if number % 100 == 0 or has_identifier_cue(match, words):
        return False
    before = word_before(match, words)
    if before == "the" or (before in words.numbered_things and number in _LIKELY_YEARS):
        return not is_counted(match, words)
    return number in _LIKELY_YEARS and not seems_counted(match, words)


def _is_round(number: int) -> bool:
    return number % 50 == 0
