"""Joins thousands that an ordinary space parts, unless they seem to be separate numbers."""

import re

import regex

from maya_batch.text.lexicon import Lexicon
from maya_batch.text.numeric.context import (
    has_identifier_cue,
    is_counted,
    is_measured,
    word_before,
)
from maya_batch.text.numeric.rule import Match

_TRIGGER = re.compile("[0-9] [0-9]{3}")
_GROUPS = regex.compile(
    r"(?<![A-Za-z0-9+]|[0-9)] |[0-9][-.,:/])(?P<first>[1-9][0-9]{0,2})(?: [0-9]{3}){1,2}"
    r"(?![0-9A-Za-z]| [0-9]|[-/:,][0-9]|-\p{L})"
)
_LIST_GOES_ON = re.compile(",? (?:and|or) [0-9]{1,3}(?! ?[0-9])")
_NAME_BEFORE = regex.compile(r"(?r)(?:[^.!?] \p{Lu}\p{Ll}*+|\p{Lu}{2}) ")


def join_thousands(text: str, words: Lexicon) -> str:
    """`text` with "42 500 people" as "42,500 people". "Gate 12 345" stays."""
    if not _TRIGGER.search(text):
        return text
    return _GROUPS.sub(lambda match: _joined(match, words), text)


def _joined(match: Match, words: Lexicon) -> str:
    before = word_before(match, words)
    labels = (words.numbered_things, words.label_words, words.month_words)
    is_labelled = any(before in each or before.removesuffix("s") in each for each in labels)
    if is_labelled or _is_list(match, words):
        is_one_number = False
    elif before in words.currency_signs or before.upper() in words.currency_signs:
        is_one_number = True
    elif is_measured(match, words):  # but "2 500 ml bottles"
        is_one_number = len(match["first"]) > 1 or " 0" in match[0] or before in words.count_cues
    else:
        is_named = _NAME_BEFORE.match(match.string, 0, match.start())
        is_one_number = is_counted(match, words) or not (
            is_named or has_identifier_cue(match, words)
        )
    return match[0].replace(" ", ",") if is_one_number else match[0]


def _is_list(match: Match, words: Lexicon) -> bool:
    """Whether the groups are like "100 200 300" or "98 102 110 and 95"."""
    groups = [int(group) for group in match[0].split()]
    rises = (
        len(groups) > 2 and groups[0] > 9 and groups == sorted(groups) and groups[2] < 4 * groups[0]
    )
    return bool(_LIST_GOES_ON.match(match.string, match.end())) or (
        rises and not is_counted(match, words)
    )
