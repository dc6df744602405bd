"""Lowers words that are written in capitals, since the model spells capitals out."""

import re

import regex

from maya_batch.text.lexicon import lexicon, prose_words

_WORD_TRIGGER = re.compile("[A-Z][A-Z]{3}")
_CAPITALS = regex.compile(r"(?<!\p{Latin})[A-Z]{4,}+(?:['’]S)?(?!\p{Latin})")
_ROMAN_NUMERAL = re.compile("X{0,3}(?:IX|IV|V?I{0,3})")

_RUN_TRIGGER = re.compile("[A-Z][A-Z][^a-z]*?[A-Z][A-Z]|[AI] [A-Z][A-Z]|[AI]['’][A-Z]")
_RUN = regex.compile(r"(?<!\p{Latin})[A-Z](?:[^\p{L}\p{M}]|[A-Z](?![A-Z]{0,64}+\p{Ll}))++")
_WORD = regex.compile(
    r"(?<![\w&@/]|[0-9]-[A-Z-]{0,32}|[A-Z]\.)([A-Z]++)(?:['’](?:S|T|M|D|RE|VE|LL|CLOCK))?+"
    r"(?![\w&@/]|-[0-9]|\.[A-Z])"
)
_ONSET = "[B-DF-HJ-NP-TV-Z]?H?|[BCFGKPS]L|[BCDFGKPTW]R|S[CKMNPQTW]|[DT]W|KN|PS|(?:S[CHPT]|[CPT]H)R"
_SAYABLE = re.compile(
    rf"(?:{_ONSET}|SPL|SCH)[AEIOUY](?:[A-Z]*[AEIOUY])?(?:[^AEIOUY]{{0,3}}|[A-Z]{{1,2}}(?:TH|HT)S?)"
)
_SHORT = 4
_ARTICLES = ("THE", "AN", "A", "OUR", "MY", "THEIR")
_SENTENCE_ENDS = tuple(".!?")


def title_case_words(text: str) -> str:
    """`text` with PRIYA as Priya. GST stays."""
    return _CAPITALS.sub(_title_cased, text) if _WORD_TRIGGER.search(text) else text


def lower_shouting(text: str) -> str:
    """`text` with each run of ordinary words in capitals lowered. Its acronyms stay."""
    return _RUN.sub(_lowered_run, text) if _RUN_TRIGGER.search(text) else text


def _title_cased(match: regex.Match[str]) -> str:
    word = match[0]
    is_sayable = sum(map(word.count, "AEIOU")) >= 2 and not _ROMAN_NUMERAL.fullmatch(word)
    return word.capitalize() if is_sayable else word


def _lowered_run(match: regex.Match[str]) -> str:
    found = list(_WORD.finditer(match.string, *match.span()))
    ordinary = [word for word in found if _is_ordinary(word)]
    sure = [word[1].lower() for word in ordinary if len(word[0]) > 1]
    sure = [word for word in sure if word not in prose_words("acronyms")]
    if not sure or len(ordinary) < 2 or len(ordinary) * 2 <= len(found):
        return match[0]
    is_sentence = not lexicon("en").function_words.isdisjoint(sure)
    if not is_sentence and len(found) == 2 and match[0] != match.string:  # such as PAN CARD
        return match[0]
    text, done, parts = match.string, match.start(), []
    for word in ordinary:
        before = text[max(0, word.start() - 8) : word.start()].rstrip()
        is_first = before.endswith(_SENTENCE_ENDS) or not before
        if not _is_acronym(word[1], before, is_first=is_first, is_sentence=is_sentence):
            may_be_name = len(found) < _SHORT < len(word[1])  # MY DEAR LIZZY
            has_capital = is_first or may_be_name or not is_sentence
            parts += [text[done : word.start()], _in_case(word, has_capital=has_capital)]
            done = word.end()
    return "".join([*parts, text[done : match.end()]])


def _is_ordinary(word: regex.Match[str]) -> bool:
    stem = word[1]
    if word[0] != stem and not word[0].endswith("S"):  # DON'T
        return True
    if len(stem) > _SHORT:
        return bool(_SAYABLE.fullmatch(stem))
    short = prose_words("short")
    is_plural = len(stem) == _SHORT and stem.lower().removesuffix("s") in short
    return stem.lower() in short or stem.lower() in lexicon("en").function_words or is_plural


def _is_acronym(word: str, before: str, *, is_first: bool, is_sentence: bool) -> bool:
    """Whether a word such as US is the acronym, and not the pronoun."""
    if word.lower() not in prose_words("acronyms"):
        return False
    return not is_sentence or before.rpartition(" ")[2] in _ARTICLES or (is_first and word == "US")


def _in_case(word: regex.Match[str], *, has_capital: bool) -> str:
    is_month = word[1] != "MAY" and word[1].lower() in lexicon("en").month_words
    return word[0].capitalize() if has_capital or is_month or word[1] == "I" else word[0].lower()
