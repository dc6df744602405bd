"""Compares a text with what a recogniser heard, ignoring how either happens to be written."""

import unicodedata

import regex

from maya_batch.quality.limits import TAG, letters
from maya_batch.text.normalise import normalise

_NOT_SPELLING = regex.compile(r"[^\p{L}\p{M}\p{N}']+")


def spoken_letters(text: str, lang: str) -> str:
    """The letters of `text` as it would be said: "50%" and "Fifty percent." give the same."""
    return letters(_spoken(text, lang))


def spoken_words(text: str, lang: str) -> list[str]:
    """The words of `text` as it would be said, in lower case and with their apostrophes."""
    plain = unicodedata.normalize("NFKC", _spoken(text, lang)).lower().replace("’", "'")
    words = _NOT_SPELLING.split(regex.sub(r"\p{Cf}", "", plain))
    return [word.strip("'") for word in words if letters(word)]


def error_rate(wanted: str, heard: str) -> float:
    """Edits per letter of `wanted`, which is not empty. Extra speech can take it above 1."""
    from rapidfuzz.distance import Levenshtein

    return float(Levenshtein.distance(wanted, heard)) / len(wanted)


def _spoken(text: str, lang: str) -> str:
    return normalise(TAG.sub(" ", text), lang)
