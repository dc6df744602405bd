"""Turns Roman numerals into digits, where the words around them show that they are numbers."""

import re

import regex

from maya_batch.text.lexicon import Lexicon, prose_words
from maya_batch.text.patterns import LETTER

_TRIGGER = re.compile(r"[IVXLC](?![A-Za-z'])|[IVX](?:'s|th|st|nd|rd)|\(i|WW[12]")
_NUMERAL = r"(?=[IVXLC])C{0,3}(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3})(?<=[IVXLC])"
_ENDS = (
    rf"(?!{LETTER}|[0-9&+]|[-/][A-Z]*+[0-9]|['’](?!s\b){LETTER}|\.[A-Z]\.|(?<!\w\w)-{LETTER}{{3}})"
)
_CANDIDATE = regex.compile(
    rf"(?<!{LETTER}|[0-9&@/]|[A-Z]\.)(?:WW(?P<war>II?|[12])(?!\w)"
    rf"|(?P<numeral>{_NUMERAL})(?P<ordinal>th|st|nd|rd)?{_ENDS}"
    rf"(?:(?P<link>[-–]|, (?!IV [a-z]{{4}})| to | and | & )(?!I\b)"  # not "stage III, IV fluids"
    rf"(?P<more>{_NUMERAL}){_ENDS}){{0,12}})"
)
_LIST_MARK = re.compile(r"(?<!\S)\((?=[ivx])(x{0,2}(?:ix|iv|v?i{0,3}))\)")
_UNMISTAKABLE = re.compile("(?!IV$|VI$|XX$|XXX$)[IVX]{2,}")
_WORDS_BEFORE = regex.compile(rf"(?r)(?:(?<!{LETTER})(?P<word>{LETTER}{{1,24}})\.?[ -]){{1,3}}")
_WORD_AFTER = re.compile(r" ([A-Za-z]+)|(\. [A-Z])")
_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100}


def roman_to_digits(text: str, words: Lexicon) -> str:
    """`text` with "Part IV" as "Part 4", and "Henry VIII" as "Henry the 8th"."""
    if not _TRIGGER.search(text):
        return text
    if "(ii" in text or "(iv)" in text:
        text = _LIST_MARK.sub(lambda match: f"({_value(match[1].upper())})", text)
    return _CANDIDATE.sub(lambda match: _in_digits(match, words), text)


def _in_digits(match: regex.Match[str], words: Lexicon) -> str:
    if war := match["war"]:
        return f"World War {war if war.isdigit() else _value(war)}"
    numeral = match["numeral"]
    context = _WORDS_BEFORE.match(match.string, 0, match.start())
    before = context.captures("word") if context else [""]  # the nearest first
    if numeral in ("L", "C"):
        return match[0]
    if match["ordinal"]:
        form = "{}th" if set(numeral) <= set("IVX") else ""
    elif _is_regnal(match, before):
        form = "the {}th"
    else:
        form = (
            "{}" if _UNMISTAKABLE.fullmatch(numeral) or _is_numbered(match, before, words) else ""
        )
    if not form:
        return match[0]
    more = zip(match.captures("link"), match.captures("more"), strict=True)
    return form.format(_value(numeral)) + "".join(
        link + form.format(_value(each)) for link, each in more
    )


def _is_regnal(match: regex.Match[str], before: list[str]) -> bool:
    numeral, (name, *earlier) = match["numeral"], [word.capitalize() for word in before]
    has_title = not prose_words("regnal_titles").isdisjoint(earlier)
    is_named = before[0][:1].isupper() and (has_title or name in prose_words("regnal_names"))
    if not is_named or match.string[match.start() - 2] == "." or not set(numeral) <= set("IVX"):
        return False
    if len(numeral) > 1:
        return True
    after = _WORD_AFTER.match(match.string, match.end("numeral"))
    if has_title:
        return not _is_pronoun(match)
    return not after or after[1] == "of" or (numeral != "I" and not after[2])  # or an initial


def _is_numbered(match: regex.Match[str], before: list[str], words: Lexicon) -> bool:
    if " ".join(reversed(before[:2])).lower() in words.numbered_things and len(before) > 1:
        return True
    if before[0].lower() not in words.numbered_things:
        return False
    if (before[0], match["numeral"]) == ("Schedule", "X"):  # schedules of drugs have letters
        return False
    if match["numeral"] != "I" or match["more"]:
        return True
    if before[0].islower() or before[0].isupper():  # only where no verb can follow
        after = _WORD_AFTER.match(match.string, match.end())
        return not (after and after[1]) or after[1].lower() in ("of", "and", "the")
    return not _is_pronoun(match)


def _is_pronoun(match: regex.Match[str]) -> bool:
    after = _WORD_AFTER.match(match.string, match.end("numeral"))
    return match["numeral"] == "I" and bool(after and after[1] in prose_words("first_person_verbs"))


def _value(numeral: str) -> int:
    values = [_VALUES[letter] for letter in numeral]
    following = [*values[1:], 0]
    return sum(-one if one < other else one for one, other in zip(values, following, strict=True))
