"""Keeps a text from being read as part of the model's prompt."""

from collections.abc import Iterable
from functools import lru_cache

import regex

from maya_batch.text.patterns import any_of

_CONTROL_TOKEN = regex.compile(r"<\|[^\s<>|]{0,64}+\|>")
_DELIMITER = regex.compile(r"<\||\|>")
_NO_BRACES = str.maketrans("", "", "{}")


def strip_prompt_syntax(text: str) -> str:
    """`text` without `<|...|>` or the braces of `{Name}:`. One with neither comes back as it was.

    A token gives way to a space, so its neighbours cannot join up into another.
    """
    if _encloses(text, "{", "}:"):
        text = text.translate(_NO_BRACES)
    if _encloses(text, "<|", "|>"):
        text = _blank(_DELIMITER, _blank(_CONTROL_TOKEN, text))
    return text


def strip_reserved(text: str, reserved: Iterable[str]) -> str:
    """`text` with a space in place of each `reserved` string."""
    if reserved:
        pattern = _reserved_pattern(tuple(reserved))
        while pattern.search(text):  # more than once only if a reserved string holds a space
            text = _blank(pattern, text)
    return text


def disarm(text: str, reserved: Iterable[str] = ()) -> str:
    """Apply `strip_prompt_syntax`, then `strip_reserved`."""
    return strip_reserved(strip_prompt_syntax(text), reserved)


def _encloses(text: str, opening: str, closing: str) -> bool:
    return 0 <= text.find(opening) < text.rfind(closing)


def _blank(pattern: regex.Pattern[str], text: str) -> str:
    return " ".join(filter(None, map(str.strip, pattern.split(text))))


@lru_cache(maxsize=8)
def _reserved_pattern(reserved: tuple[str, ...]) -> regex.Pattern[str]:
    return regex.compile(any_of(token for token in reserved if token.strip()))
