"""Signs that are said as words, such as & and =."""

import re

import regex

from maya_batch.text.lexicon import Lexicon
from maya_batch.text.numeric.units import PER, say_bare_rate
from maya_batch.text.patterns import LETTER

_OPERATOR_TRIGGER = re.compile(r"[-+−±×÷=<>≤≥~#*.xXe](?: ?[-−₹$€£¥0-9]|(?<=[<>]) )")
_EXPONENT = regex.compile(
    r"(?<![A-Za-z0-9.])([1-9](?:\.[0-9]{1,20})?)e\+?(-?[0-9]{1,3})(?![A-Za-z0-9]|\.[0-9])"
)
_RESULT = r"(?= ?[0-9][0-9.,]{0,20} ?=)"
_OPERATOR = regex.compile(
    rf"(?<=[0-9] ?)(?:(?P<minus>[-–]){_RESULT}|(?P<times>\*|[xX]{_RESULT}))"
    r"|(?<=(?<![A-Za-z0-9])[1-9][0-9]{0,4} ?)(?P<by>[xX])(?= ?[0-9]{1,5}+(?![A-Z0-9]))"
    r"|(?<=[0-9](?: ?(?:[cm]?m|ft|in) |[″'’′] ?))(?P<by>[xX])(?= ?[0-9])"
    r"|(?<=[0-9])(?P<range>~)(?=[0-9])"
    r"|(?<![^ (₹$€£-])(?P<point>\.)(?=[0-9])"
    rf"|(?<!{LETTER})(?P<sign>[<>]=?|[≤≥~#])(?= ?[-−₹$€£]?[0-9])|(?<= )(?P<sign>[<>])(?= )"
)
_SIGN = re.compile(r"[+−±×÷&%°@=$£¥฿৳௹₠-₿](?:(?<==)=+)?")
_RARE_TRIGGER = re.compile("[/#§≠√∞π]")
_RARE_SIGN = regex.compile(
    r"(?<!\p{Greek})π(?!\p{Greek})|[≠√∞]|§++|(?<!\S)#(?=\p{L}{2})"
    r"|(?<=\p{Latin}{2})(?:/| / )(?=\p{Latin}{2})"
)
_RATE = regex.compile(
    rf"(?<![\w/])(?P<unit>{LETTER}{{2,16}}+)(?=/{LETTER}){PER}(?![\w/])",
)
_COMPARISONS = {"≤": "≤", "<=": "≤", "≥": "≥", ">=": "≥"}
_COMPOUNDS = {"≤": "<=", "≥": ">=", "±": "+−"}


def say_operators(text: str, words: Lexicon) -> str:
    """`text` with words for the signs that mean something else away from digits."""
    if not _OPERATOR_TRIGGER.search(text):
        return text
    text = _EXPONENT.sub(r"\1 × 10^\2", text)
    return " ".join(_OPERATOR.sub(lambda match: _operator(match, words), text).split())


def say_signs(text: str, words: Lexicon) -> str:
    """`text` with words for the signs that no number has claimed. Spaces may be doubled."""
    if _RARE_TRIGGER.search(text):
        text = _RATE.sub(lambda match: say_bare_rate(match, words) or match[0], text)
        text = _RARE_SIGN.sub(lambda match: _rare_sign(match[0], words), text)
    return _SIGN.sub(lambda match: f" {_sign(match[0], words)} ", text)


def _rare_sign(sign: str, words: Lexicon) -> str:
    return f" {name} " if (name := words.rare_signs.get(sign.strip()[0])) else sign


def _operator(match: regex.Match[str], words: Lexicon) -> str:
    if match["point"]:
        return "0."
    if match["range"]:
        return "-"
    if match["by"]:
        return f" {words.links.by} "
    return f" {_sign(match['sign'] or ('−' if match['minus'] else '×'), words)} "


def _sign(sign: str, words: Lexicon) -> str:
    if name := words.rare_signs.get(_COMPARISONS.get(sign, "")):
        return name
    if sign in words.currency_signs:
        return words.currencies[words.currency_signs[sign]][0]
    return " ".join(
        words.signs.get(part, part) for part in dict.fromkeys(_COMPOUNDS.get(sign, sign))
    )
