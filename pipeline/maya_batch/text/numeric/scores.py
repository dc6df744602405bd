"""Scores, and other pairs such as 50-50, whose dash does not mean "to"."""

import regex

from maya_batch.text.lexicon import Lexicon
from maya_batch.text.number_words import attach, cardinal
from maya_batch.text.numeric.context import (
    FAR_WORDS,
    is_measured,
    word_after,
    word_before,
    words_after,
    words_before,
)
from maya_batch.text.numeric.rule import DASH, NUMBER_ENDS, Match, Needs, Rule, suffix_pattern

_AFTER_A_SET = regex.compile(rf"(?r)(?<![0-9])[0-7]{DASH}[0-7](?: ?\([-–0-9]{{1,5}}\))?,? ")
_BEFORE_A_SET = regex.compile(rf",? [0-7]{DASH}[0-7](?![0-9])")
_HIGHEST_LOSING_SCORE = 30  # above it, "win 40-45" is a forecast
_RANGE_LEADS = ("from", "between", "aged", "ages", "pages")


def rules(words: Lexicon) -> list[Rule]:
    """The rules for a pair of small numbers."""
    points = "[1-9][0-9]{0,2}|0"
    pattern = (
        rf"(?<![0-9]{DASH})(?P<ours>{points})(?P<mark>{DASH}|:|(?P<spaced> {DASH} ))"
        rf"(?P<theirs>{points}){NUMBER_ENDS}(?!{DASH}[0-9]|[A-Za-z%°]){suffix_pattern(words)}"
    )
    slashed = rf"(?<!/)(?P<ours>{points})/(?P<theirs>1[01]|[0-9]){NUMBER_ENDS}"
    return [
        Rule(pattern, _score, Needs.MORE_DIGITS),
        Rule(slashed + suffix_pattern(words), _slashed_pair, Needs.MORE_DIGITS),
    ]


def _slashed_pair(match: Match, words: Lexicon) -> str | None:
    """Say runs and wickets, as in 245/6, or a date that has become a name."""
    ours, theirs = int(match["ours"]), int(match["theirs"])
    near = words_before(match, words, FAR_WORDS) + words_after(match, FAR_WORDS)
    if f"{ours}/{theirs}" in words.named_dates and word_after(match) != "of":
        link = " "
    elif ours > _HIGHEST_LOSING_SCORE and words.cricket_words.among(near):
        link = words.links.wickets
    else:
        return None
    return attach(cardinal(ours, words) + link + cardinal(theirs, words), match["suffix"], words)


def _score(match: Match, words: Lexicon) -> str | None:
    ours, theirs = int(match["ours"]), int(match["theirs"])
    after = word_after(match)
    is_time = after in words.oclock_words or after in words.era_words or after in words.month_words
    if match["mark"] == ":" and words.lang == "en":
        return None
    is_each = ours == theirs and match["mark"] != ":" and not (is_time or match["spaced"])
    if not is_each and (is_time or is_measured(match, words)):  # "4-4 लाख" is four lakh each
        return None
    if not (
        is_each or _is_in_a_game(match, ours, theirs, words) or _falls(match, ours, theirs, words)
    ):
        return None
    runs_together = ours >= 100 or (ours >= 20 and ours % 10 == 0 and theirs < 10)
    between = ", " if runs_together else " "
    return attach(cardinal(ours, words) + between + cardinal(theirs, words), match["suffix"], words)


def _is_in_a_game(match: Match, ours: int, theirs: int, words: Lexicon) -> bool:
    near = words_before(match, words, FAR_WORDS) + words_after(match, FAR_WORDS)
    if not words.score_cues.among(near):
        return False
    text, after = match.string, match["suffix"] or word_after(match)
    if ours >= theirs or _AFTER_A_SET.match(text, 0, match.start()):
        return True
    if theirs > _HIGHEST_LOSING_SCORE or (ours and ours % 5 == theirs % 5 == 0):
        return False
    is_linked = not after or after in words.score_links or _BEFORE_A_SET.match(text, match.end())
    return bool(is_linked) and word_before(match, words) not in (*_RANGE_LEADS, "of", "by")


def _falls(match: Match, ours: int, theirs: int, words: Lexicon) -> bool:
    """Whether the pair fails to rise, as a range would, and is no working day such as 9-5."""
    is_hours = 8 <= ours <= 12 and 2 <= theirs <= 7
    is_short_range = ours >= 100 and ours % 100 < theirs < 100  # pages 112-15
    if ours < theirs or is_hours or is_short_range or match["spaced"] or match["mark"] == ":":
        return False
    return word_before(match, words) not in _RANGE_LEADS
