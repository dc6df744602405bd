"""Lists what a row leaves unspoken: symbols and unknown units, as candidates for a lexicon."""

import html
import re
from collections import Counter
from functools import cache

import regex

from maya_batch.text.characters import BULLETS, INDIC_LETTERS, simplify
from maya_batch.text.languages import LANGS
from maya_batch.text.lexicon import prose_words
from maya_batch.text.patterns import LETTER

_ORDINARY = rf""" a-zA-Z,.!?;:'"()\[\]\n।॥‘’“”–—…\u200c\u200d{INDIC_LETTERS}\-"""
_UNUSUAL = re.compile(f"[^{_ORDINARY}0-9]")
_DIGIT_OR_UNUSUAL = re.compile(f"[^{_ORDINARY}]")

_PICTURE = r"(?=[\p{So}\p{Extended_Pictographic}])\X"
_GREEK = r"\p{Script=Greek}"
_SYMBOL = regex.compile(
    rf"(?<=[\u0900-\u0dff] ?)\|++(?!\S)(*SKIP)(*FAIL)"
    rf"|[{BULLETS}\u2500-\u259f\ufffc\ufffd](*SKIP)(*FAIL)"
    rf"|{_PICTURE}|[\p{{Sm}}\p{{Sc}}§¶/\\#%&@^†‡‰‱′″]|(?<=\w)_(?=\w)"
    rf"|(?<!{_GREEK})(?P<greek>[µ{_GREEK}])(?!{_GREEK})"
)
_ENTITY_OR_PICTURE = regex.compile(rf"&#?[A-Za-z0-9]{{2,12}};|{_PICTURE}")
_AFTER_NUMBER = regex.compile(
    rf"(?<![\p{{L}}\d])\d++ ?+(?:(?P<latin>[A-Za-zµμΩ]{{1,6}}+)(?!{LETTER}|[\d@]|[-'’.]{LETTER})"
    rf"|(?P<dotted>(?:[\u0900-\u0dff]{{1,4}}+\.){{1,3}}[\u0900-\u0963\u0971-\u0dff]{{1,4}}+)(?!{LETTER}))"
)
_UNIT_SHAPE = re.compile(r"[b-df-hj-np-tv-xz]+|[A-Z]?[a-zµμ]+[A-ZΩ][A-Za-z]*|[µμ].+")
_SHORT_WORD = re.compile("[a-z]{0,3}[a-rt-z]|[A-Z][a-z]")


def unspoken(text: str, spoken: str, lang: str) -> list[str]:
    """What is left unspoken when `text` is said as `spoken`, one item for each occurrence.

    The items are unknown units, symbols that remain, and symbols that were dropped with no word,
    each as it is typed. `text` is what the normaliser was given, after any lexicon.
    """
    if not _DIGIT_OR_UNUSUAL.search(text):
        return []
    units = _unknown_units(text, spoken, lang)
    if not _UNUSUAL.search(text):
        return units
    remaining = _symbols(spoken, lang) if _UNUSUAL.search(spoken) else []
    if units:  # the µ of µF is no item of its own
        remaining = list((Counter(remaining) - Counter("".join(units))).elements())
    return units + remaining + _dropped(text, spoken)


def _symbols(spoken: str, lang: str) -> list[str]:
    matches = _SYMBOL.finditer(spoken)
    return [match[0] for match in matches if not (match["greek"] and lang.startswith("el"))]


def _dropped(text: str, spoken: str) -> list[str]:
    if text.isascii() and "&" not in text:
        return []
    typed = _ENTITY_OR_PICTURE.findall(text)
    return [item for item in typed if item not in spoken and _is_dropped(html.unescape(item))]


def _is_dropped(symbol: str) -> bool:
    return bool(_SYMBOL.match(symbol)) and not simplify(symbol)


def _unknown_units(text: str, spoken: str, lang: str) -> list[str]:
    return [
        latin or dotted
        for latin, dotted in _AFTER_NUMBER.findall(text)
        if (dotted or _looks_like_unit(latin, lang)) and _has_word(spoken, latin or dotted)
    ]


def _looks_like_unit(word: str, lang: str) -> bool:
    """Whether `word` is shaped like a unit. Only in the 12 languages are the short words known."""
    if word.lower() in _short_words():
        return False
    is_short = lang[:2] in LANGS and _SHORT_WORD.fullmatch(word)
    return bool(is_short or _UNIT_SHAPE.fullmatch(word))


def _has_word(text: str, word: str) -> bool:
    start = text.find(word)
    while start >= 0:
        if not (text[start - 1 : start].isalpha() or text[start + len(word) :][:1].isalpha()):
            return True
        start = text.find(word, start + 1)
    return False


@cache
def _short_words() -> frozenset[str]:
    return prose_words("short") | prose_words("romanised") | prose_words("endings")
