"""Pieces of regular expression that the rules share.

They are for the `regex` module, since the standard `re` ends a word at every Indic vowel sign.
To stay linear on any text, a pattern is bounded, possessive or anchored to the start of a run.
"""

from collections.abc import Iterable

import regex

TAG = r"\[[a-z][a-z ]{0,60}+\]"
"""An inline direction such as `[clears throat]`."""

LETTER = r"[\p{L}\p{M}\u200c\u200d]"
WORD_START = rf"(?<!{LETTER})"
WORD_END = rf"(?!{LETTER})"

ABBREVIATION_DOT = r"(?:\.(?! ?$| (?-i:(?!\w+day\b)(?:\p{Lu}\p{Ll}|[AI] |\[))))?"
"""The dot of an abbreviation, unless it seems to end the sentence too."""


def any_of(words: Iterable[str]) -> str:
    """A pattern for any one of `words`, the longest first. With no words it matches nothing."""
    ordered = sorted(set(words), key=lambda word: (-len(word), word))
    return f"(?:{'|'.join(regex.escape(word, literal_spaces=True) for word in ordered) or '(?!)'})"
