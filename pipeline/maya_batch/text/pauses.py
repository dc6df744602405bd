"""Turns the punctuation that the model does not know into commas."""

import re

import regex

_PAUSE_TRIGGER = re.compile(r"[():….](?:(?<!\.)| ?\.)")
_MARK = r"(?:[()…]|\.(?: ?\.)++|(?<![\u0900-\u0dff]):|:(?![\u0900-\u0dff])-?)"  # दु:ख has a visarga
_PAUSE = regex.compile(rf"(?<![ ,])[ ,]*+(?:{_MARK}[ ,]*+)++")
_STOPS = tuple(".!?।॥;")
_LOOSE_PUNCTUATION = re.compile(r" (?=[,.!?;](?: |$))")


def mark_pauses(text: str) -> str:
    """`text` with commas for its parentheses, ellipses and colons, and its spacing tidied."""
    text = " ".join(text.split())
    if _PAUSE_TRIGGER.search(text):
        text = _PAUSE.sub(_pause, text)
    return _LOOSE_PUNCTUATION.sub("", text)


def _pause(match: regex.Match[str]) -> str:
    text, (start, end) = match.string, match.span()
    after_stop = text.endswith(_STOPS, 0, start)
    if start == 0 or text.startswith(_STOPS, end):
        return ""
    if end == len(text):
        return "." if match[0].endswith((".", "…")) and not after_stop else ""
    return " " if after_stop else ", "
