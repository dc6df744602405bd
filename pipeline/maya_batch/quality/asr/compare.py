"""Compares a text with what a recogniser heard, ignoring how either happens to be written."""

import unicodedata

import regex

from maya_batch.quality.limits import TAG, letters
from maya_batch.quality.verdict import EditCounts
from maya_batch.text.languages import ENGLISH_LOCALES
from maya_batch.text.normalise import normalise
from maya_batch.text.nuktas import drop_nuktas

# Digits do not show whether 1932 was said with "hundred", or 105 with "and".
_OPTIONAL_IN_NUMBERS = regex.compile(
    r"(?<=teen) hundred( and)?\b|(?<=hundred|thousand) and\b", regex.IGNORECASE
)
_DIGIT = regex.compile(r"\d")
_CLOCK_DOT = regex.compile(r"(?<=\b\d\d?)\.(?=[0-5]\d\b)")
_BETWEEN_DIGITS = regex.compile(r"(?<=\d)[-,]?(?=\d)")
_NOT_SPELLING = regex.compile(r"[^\p{L}\p{M}\p{N}']+")


def spoken_letters(text: str, lang: str) -> str:
    """The letters of `text` as it would be said: "50%" and "Fifty percent." give the same."""
    return letters(_OPTIONAL_IN_NUMBERS.sub("", _spoken(text, lang)))


def spoken_words(text: str, lang: str) -> list[str]:
    """The words of `text` as it would be said, in lower case and with their apostrophes."""
    plain = unicodedata.normalize("NFKC", _spoken(text, lang)).lower().replace("’", "'")
    words = _NOT_SPELLING.split(regex.sub(r"\p{Cf}", "", plain))
    return [word.strip("'") for word in words if letters(word)]


def count_errors(wanted: str, transcript: str, lang: str) -> EditCounts:
    """How `transcript` differs from the `wanted` letters, of which there is at least one.

    Its digits are read in whichever way fits best: "6.15" may be a time, "204" three words,
    and English "1,250,000" lakhs or a million.
    """
    from rapidfuzz.distance import Levenshtein

    readings = {transcript, _CLOCK_DOT.sub(":", transcript), _BETWEEN_DIGITS.sub(" ", transcript)}
    locales = ENGLISH_LOCALES if lang == "en" and _DIGIT.search(transcript) else ()
    spoken = (spoken_letters(reading, own) for reading in readings for own in (lang, *locales))
    edits, heard = min((Levenshtein.distance(wanted, own), own) for own in spoken)
    # What shortening the text to the transcript's length saves was missing from the end.
    unsaid = edits - Levenshtein.distance(wanted[: len(heard)], heard)
    return EditCounts(len(wanted), edits, max(0, unsaid))


def _spoken(text: str, lang: str) -> str:
    spoken = normalise(TAG.sub(" ", text), lang)
    return drop_nuktas(spoken) if lang == "hi" else spoken  # recognisers write them at whim
