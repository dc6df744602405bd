"""Removes what a page or a terminal would not show: HTML, Markdown, colours and citation marks.

A block, such as a heading or an item of a list, is left with a blank line on each side.
"""

import html
import re
from functools import cache
from html.entities import html5

import regex

from maya_batch.text.html_tags import without_tags
from maya_batch.text.lexicon import Lexicon, prose_words
from maya_batch.text.patterns import LETTER, any_of

_BREAK = "\n\n"
_TRIGGER = re.compile(r"[\x1b&<>\[\n_~|`#\\]|--")
_LIST_MARKS = tuple("-+*•◦‣⁃●▪ ")

_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b]*+(?:\x07|\x1b\\))")
_ENTITY = re.compile(r"&(?:amp;)*(#[0-9]{1,7};|#[xX][0-9A-Fa-f]{1,6};|[A-Za-z0-9]{2,31};)")
_HIDDEN = re.compile(
    r"<!--(?:(?!<!--).)*?-->|<(script|style|ref)\b[^<>]*+(?<!/)>(?:(?!<\1).)*?</\1>",
    re.DOTALL | re.IGNORECASE,
)
_RAISED = re.compile(r"<sup>(-?[0-9]{1,3})</sup>")
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_AUTOLINK = re.compile(r"<((?:https?://|[\w.+-]++@)[^\s<>]++)>")

_LABEL = r"(?:[^\[\]]|\[[^\[\]]{0,64}+\]){0,500}+"
_TARGET = r"""(?=[^\s()]{0,2000}?[/.#:])(?:[^\s()]|\([^\s()]*+\))++(?: "[^"\n]*+")?"""
_LINK = regex.compile(
    rf"!?\[(?P<label>{_LABEL})\]\({_TARGET}\)"
    rf"|\[\[(?:[^\[\]|]{{1,200}}+\|)?(?P<label>[^\[\]|]{{1,200}}+)\]\]"
)
_EMPHASIS = regex.compile(
    r"(?<![\w/@.\\])_++(?=[^\s@])|(?<=[^\s_/])_++(?![\w@])|~~++|\\(?=[*_#\[\]](?!\w*+\\))"
)
_TYPED_DASH = re.compile(r"(?<=[^\s-])-{2,4}+(?!-)|(?<= )-{2,3}(?= )")

_DRAWN_LINE = re.compile(r"(?:[-=_*~] ?){3,}+|[-|: ]*\|[-|: ]*+|```[\w+-]*+")
_QUOTE = re.compile(r"(?:> ?)++(?![=<]|(?<=>)\d)")
_QUANTITY = regex.compile(r"[-\p{Sc}]?\d")
_HEADING = re.compile(r"#{2,6}+|# (?!of |\d++(?!\.))")
_LATER_HEADING = re.compile(r" #{2,6}+(?: |$)")
_BULLET = re.compile(r"[-*•◦‣⁃●▪] |\+ (?!\d)")
_NUMBERED = re.compile(r"^ {0,8}\d{1,3}[.)] ", re.MULTILINE)

_WORD_BEFORE = regex.compile(rf"(?r)(?<!{LETTER})(?P<word>{LETTER}{{1,12}}|=)(?P<space> ?)")


def strip_markup(text: str, words: Lexicon) -> str:
    """`text` as a reader would see it."""
    if not (_TRIGGER.search(text) or text.startswith(_LIST_MARKS)):
        return text
    plain = _without_html(_TERMINAL_CODE.sub("", text))
    if "[" in plain:
        plain = _LINK.sub(_label, plain)
        plain = _citations(words).sub(_in_place_of_citation, plain)
    plain = _TYPED_DASH.sub(_dash, _EMPHASIS.sub("", _without_line_marks(plain)))
    return plain if "[" not in text or any(map(str.isalnum, plain)) else _without_html(text)


def _without_html(text: str) -> str:
    if "&" in text:
        text = _ENTITY.sub(_character, text)
    if "<" not in text:
        return text
    text = _RAISED.sub(lambda match: match[1].translate(_SUPERSCRIPTS), _HIDDEN.sub("", text))
    return without_tags(_AUTOLINK.sub(r"\1", text), _BREAK)


def _character(entity: re.Match[str]) -> str:
    is_known = entity[1].startswith("#") or entity[1] in html5
    return html.unescape(f"&{entity[1]}") if is_known else entity[0]


def _label(link: regex.Match[str]) -> str:
    return f"[{link['label']}]" if link["label"].isdecimal() else link["label"]


def _dash(typed: re.Match[str]) -> str:
    return "–" if typed.string[typed.end() : typed.end() + 1].isdecimal() else "—"


def _without_line_marks(text: str) -> str:
    lines = text.strip().splitlines()
    is_numbered_list = len(_NUMBERED.findall(text)) > 1
    return "\n".join(
        _plain_line(line.strip(), is_first=not number, is_numbered_list=is_numbered_list)
        for number, line in enumerate(lines)
    )


def _plain_line(line: str, *, is_first: bool, is_numbered_list: bool) -> str:
    if (quote := _QUOTE.match(line)) and not (is_first and _QUANTITY.match(line, quote.end())):
        line = line[quote.end() :]
    if ("--" in line or "|" not in line) and _DRAWN_LINE.fullmatch(line):
        return _BREAK
    if heading := _HEADING.match(line):
        return _BREAK + _LATER_HEADING.sub(_BREAK, line[heading.end() :]) + _BREAK
    line = _LATER_HEADING.sub(_BREAK, line)
    if line.startswith("|") and line.endswith("|"):
        return _BREAK + ", ".join(filter(None, map(str.strip, line.split("|")))) + _BREAK
    if bullet := _BULLET.match(line):
        return _BREAK + line[bullet.end() :]
    return _BREAK + line if is_numbered_list and _NUMBERED.match(line) else line


@cache
def _citations(words: Lexicon) -> regex.Pattern[str]:
    numbers = r"(?:\^|note |nb )?(?!0)\d{1,3}(?: ?[,–-] ?(?!0)\d{1,3}){0,20}"
    mark = rf"\[(?:{numbers}|\^\w{{1,32}}|(?i:{any_of(words.citation_marks)})|(?<=[.,\]]\[)[a-z])\]"
    return regex.compile(rf"{mark}(?:(?:[,–-] ?| )?{mark})*+")


def _in_place_of_citation(match: regex.Match[str]) -> str:
    text, (start, end) = match.string, match.span()
    if match[0][1].isdecimal() and (before := _WORD_BEFORE.match(text, 0, start)):
        word = before["word"].lower()
        is_index = word.isascii() and len(word) == 1 and not before["space"]
        if is_index or word == "=" or word in prose_words("reference_leads"):
            return match[0]
    return " " if text[end : end + 1].isalnum() else ""
