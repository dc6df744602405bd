"""Writes abbreviations out."""

import re
from functools import cache

import regex

from maya_batch.text.lexicon import Lexicon
from maya_batch.text.patterns import ABBREVIATION_DOT, LETTER, WORD_END, WORD_START, any_of

_MARK_TRIGGER = re.compile("[0॰°](?<=[\u0900-\u0dff].)")
_SHORT_WORD = r"(?:[\p{L}&&[\u0900-\u0dff]][\p{M}\u200c\u200d]*+){1,3}"
_MARKED = regex.compile(
    rf"{WORD_START}(?P<word>{_SHORT_WORD})(?:[॰°]|0(?P<digit>(?=[0-9%]|[-.,:/][0-9]))?)", regex.V1
)
_ANUSVARA = regex.compile(r"(?<=(?P<word>[\u0c00-\u0d7f]{1,8}))0(?![0-9%]|[-.,:/][0-9])")

_STREET_NAME = regex.compile(
    r"(?r)(?<!\S)(?P<house>[0-9][0-9A-Z/-]{0,8},? )?(?:[A-Z][\w.]{0,24} ){0,3}"
    r"(?P<last>[A-Z][A-Za-z]{1,24}|[0-9]{1,3}(?:st|nd|rd|th)) "
)
_NAME_AFTER = regex.compile(r" ?(\p{Lu}\p{L}*+)")
_BLOCK, _ANUSVARA_IN_BLOCK = 0x80, 2
_ALSO_TITLES = ("St", "Dr")


def expand_abbreviations(text: str, words: Lexicon) -> str:
    """`text` with its abbreviations written out."""
    if _MARK_TRIGGER.search(text):
        text = _ANUSVARA.sub(lambda match: _with_anusvara(match, words), text)
        text = _MARKED.sub(lambda match: _with_dot(match, words), text)
    trigger, pattern, expansions = _abbreviations(words)
    if not trigger.search(text):
        return text
    if words.street_abbreviations:
        text = _streets(words).sub(lambda match: _street(match, words), text)
    return pattern.sub(lambda match: _expansion(match, expansions), text)


def _with_anusvara(match: regex.Match[str], words: Lexicon) -> str:
    """In Telugu, Kannada and Malayalam, a zero is mostly typed for the anusvara, its twin."""
    word = match["word"]
    if word in words.abbreviations or word in words.currency_signs:
        return match[0]
    return chr(ord(word[-1]) // _BLOCK * _BLOCK + _ANUSVARA_IN_BLOCK)


def _with_dot(match: regex.Match[str], words: Lexicon) -> str:
    """Indic abbreviations end in a small circle, which is often typed as a zero: डॉ०, म0प्र0."""
    word = match["word"]
    takes_number = word in words.currency_signs or word in words.number_abbreviations
    is_mark = match["digit"] is None and word not in words.function_words
    return f"{word}." if is_mark or takes_number else match[0]


@cache
def _abbreviations(words: Lexicon) -> tuple[re.Pattern[str], regex.Pattern[str], dict[str, str]]:
    numbered, named, trailing = (
        words.number_abbreviations,
        words.name_abbreviations,
        words.trailing_abbreviations,
    )
    expansions = words.abbreviations | words.closing_abbreviations | numbered | named | trailing
    forms = [
        rf"(?P<short>{any_of(words.abbreviations)})(?:\.|(?<=[a-zঃ])(?= ))",
        rf"(?P<short>{any_of(words.closing_abbreviations)}){WORD_END}{ABBREVIATION_DOT}",
        rf"(?P<short>{any_of(numbered)})\.(?= ?[0-9])",
        rf"(?P<short>{any_of(named)})(?:\.|(?<=t)(?= ))(?= ?\p{{Lu}})",
        rf"(?<=[0-9] ?)(?P<short>{any_of(trailing)})"
        rf"(?:\.|(?<=\.{LETTER}*+| {LETTER}{{2}}))(?!{LETTER})",
    ]
    pattern = regex.compile(rf"{WORD_START}(?<!{LETTER}\.)(?:{'|'.join(forms)})")
    streets = [form for name in words.street_abbreviations for form in (name, f" {name.lower()}")]
    trigger = re.compile(f"{any_of([*expansions, *streets])}(?![a-z\u0900-\u0963])")
    return trigger, pattern, expansions


def _expansion(match: regex.Match[str], expansions: dict[str, str]) -> str:
    runs_on = match.string[match.end() : match.end() + 1].isalnum()
    return expansions[match["short"]] + (" " if runs_on else "")


@cache
def _streets(words: Lexicon) -> regex.Pattern[str]:
    names = any_of(words.street_abbreviations)
    return regex.compile(rf"(?<= )(?P<short>(?i:{names}))(?![\w'’-])(?P<dot>\.)?")


def _street(match: regex.Match[str], words: Lexicon) -> str:
    """Tell "Elm St. It was late" from "to St. Paul's"."""
    text, short = match.string, match["short"].capitalize()
    street = _STREET_NAME.match(text, 0, match.start())
    if not street or street["last"].lower() in words.function_words:
        return match[0]
    after = _NAME_AFTER.match(text, match.end())
    ends_sentence = bool(after and after[1].lower() in words.function_words)
    if short in _ALSO_TITLES and after and not ends_sentence:
        return match[0]
    if not street["house"] and (match["short"] != short or short == "Dr"):
        return match[0]
    keeps_dot = match["dot"] and (ends_sentence or match.end() == len(text))
    return words.street_abbreviations[short] + ("." if keeps_dot else "")
