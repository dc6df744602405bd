"""Finds English texts that would be said otherwise in American or British English."""

import re

import regex

from maya_batch.text.normalise import normalise

_TRIGGER = re.compile(r"[0-9](?:[0-9]{5}|[,\s][0-9]{3}|/[0-9]|[-.][0-9][0-9]?[-.][0-9])")
_START = r"(?<![0-9]|[0-9][-/.,])"
_LAKH_OR_MORE = regex.compile(
    rf"{_START}(?:[1-9][0-9]{{5,}}+|[1-9][0-9]{{2}}(?:[,\s][0-9]{{3}})++"
    r"|[1-9][0-9]?(?:[,\s][0-9]{3}){2,}+)"
)
_DAY_OR_MONTH = "0?(1[0-2]|[1-9])"
_SWAPPABLE_DATE = regex.compile(
    rf"{_START}{_DAY_OR_MONTH}([-/.])(?!0?\1(?![0-9])){_DAY_OR_MONTH}(?![0-9])"
    r"(?:\2[0-9]{2,4}|(?<=/0[1-9]|0[1-9]/1[0-2]))"
)
_INDIAN = re.compile("rupee|paise|lakh|crore|[0-9],[0-9]{2},", re.IGNORECASE)
_CONTEXT_CHARACTERS = 16


def depends_on_locale(text: str) -> bool:
    """Whether plain English has to guess at something in `text` that a locale would settle.

    That is a number said in lakhs or crores although the writer used neither Indian grouping nor
    rupees, or a date in digits whose day and month could be swapped.
    """
    if not _TRIGGER.search(text):
        return False
    for match in _LAKH_OR_MORE.finditer(text):
        near = _with_context(match)
        western = normalise(near, "en-GB")
        if not _INDIAN.search(f"{near} {western}") and western != normalise(near, "en"):
            return True
    dates = map(_with_context, _SWAPPABLE_DATE.finditer(text))
    return any(normalise(near, "en-US") != normalise(near, "en-GB") for near in dates)


def _with_context(match: regex.Match[str]) -> str:
    start, end = match.span()
    return match.string[max(0, start - _CONTEXT_CHARACTERS) : end + _CONTEXT_CHARACTERS]
