"""The words around the numbers: abbreviations, capitals and pauses."""

import re
from functools import cache

import regex

from maya_batch.text.lexicon import Lexicon
from maya_batch.text.patterns import ABBREVIATION_DOT, LETTER, WORD_END, WORD_START, any_of

_CAPITALS_TRIGGER = re.compile("[A-Z][A-Z]{3}")
_CAPITALS = regex.compile(r"(?<!\p{Latin})[A-Z]{4,}+(?:['’]S)?(?!\p{Latin})")
_ROMAN_NUMERAL = re.compile("X{0,3}(?:IX|IV|V?I{0,3})")

_PAUSE_TRIGGER = re.compile(r"[():….](?:(?<!\.)| ?\.)")
_MARK = r"(?:[()…]|\.(?: ?\.)++|(?<![\u0900-\u0dff]):|:(?![\u0900-\u0dff])-?)"  # दु:ख has a visarga
_PAUSE = regex.compile(rf"(?<![ ,])[ ,]*+(?:{_MARK}[ ,]*+)++")
_STOPS = tuple(".!?।॥;")
_LOOSE_PUNCTUATION = re.compile(r" (?=[,.!?;](?: |$))")


def expand_abbreviations(text: str, words: Lexicon) -> str:
    """`text` with its abbreviations written out."""
    trigger, pattern, expansions = _abbreviations(words)
    if not trigger.search(text):
        return text
    return pattern.sub(lambda match: _expansion(match, expansions), text)


def title_case_words(text: str) -> str:
    """`text` with PRIYA as Priya, since the model spells out capitals. GST and VIII stay."""
    return _CAPITALS.sub(_title_cased, text) if _CAPITALS_TRIGGER.search(text) else text


def mark_pauses(text: str) -> str:
    """`text` with commas for its parentheses, ellipses and colons, and its spacing tidied."""
    text = " ".join(text.split())
    if _PAUSE_TRIGGER.search(text):
        text = _PAUSE.sub(_pause, text)
    return _LOOSE_PUNCTUATION.sub("", text)


@cache
def _abbreviations(words: Lexicon) -> tuple[re.Pattern[str], regex.Pattern[str], dict[str, str]]:
    numbered, months = words.number_abbreviations, words.month_abbreviations
    expansions = words.abbreviations | words.closing_abbreviations | numbered | months
    forms = [
        rf"(?P<short>{any_of(words.abbreviations)})(?:\.|(?<=[a-zঃ°])(?= ))",
        rf"(?P<short>{any_of(words.closing_abbreviations)}){WORD_END}{ABBREVIATION_DOT}",
        rf"(?P<short>{any_of(numbered)})\.(?= ?[0-9])",
        rf"(?P<short>{any_of(months)})(?:\.?(?=[ -][0-9])|(?<=[0-9](?:[a-z]{{2}})?[ -]{LETTER}+)"
        rf"{WORD_END}{ABBREVIATION_DOT})",
    ]
    pattern = regex.compile(rf"{WORD_START}(?<!{LETTER}\.)(?:{'|'.join(forms)})")
    return re.compile(f"{any_of(expansions)}(?![a-z])"), pattern, expansions


def _expansion(match: regex.Match[str], expansions: dict[str, str]) -> str:
    runs_on = match.string[match.end() : match.end() + 1].isalnum()
    return expansions[match["short"]] + (" " if runs_on else "")


def _title_cased(match: regex.Match[str]) -> str:
    word = match[0]
    is_sayable = sum(map(word.count, "AEIOU")) >= 2 and not _ROMAN_NUMERAL.fullmatch(word)
    return word.capitalize() if is_sayable else word


def _pause(match: regex.Match[str]) -> str:
    text, (start, end) = match.string, match.span()
    after_stop = text.endswith(_STOPS, 0, start)
    if start == 0 or text.startswith(_STOPS, end):
        return ""
    if end == len(text):
        return "." if match[0].endswith((".", "…")) and not after_stop else ""
    return " " if after_stop else ", "
