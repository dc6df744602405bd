"""Tells texts that say the same. Splits and stored dialogues depend on this: never change it."""

import unicodedata

import regex

from maya_batch.seeds import stable_hash
from maya_batch.text.patterns import TAG

_UNSPOKEN = regex.compile(rf"{TAG}|[^\p{{L}}\p{{M}}\p{{N}}]")  # marks are Indic vowels


def text_hash(text: str) -> int:
    """A hash that ignores case, spacing, punctuation, tags and Unicode form."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return stable_hash("text", unicodedata.normalize("NFKC", _UNSPOKEN.sub("", folded)))
