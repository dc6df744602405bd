"""Brings a text down to the characters that the rules know: ASCII digits, and no decoration."""

import re
import unicodedata
from fractions import Fraction

import regex

from maya_batch.text.patterns import LETTER, TAG

INDIC_LETTERS = (
    "".join(f"{chr(block)}-{chr(block + 0x4D)}" for block in range(0x900, 0xD80, 0x80)) + "ৰৱੰੱୱൺ-ൿ"
)
"""The everyday letters and vowel signs of the nine scripts, for a character class."""
BULLETS = "•◦‣⁃∙●○■□▪▫◆◇►▶▸➢➤❖"

_UNUSUAL = re.compile(rf"[^ !#-)+-Z^_a-z|~₹।॥’\u200c\u200d{INDIC_LETTERS}]")
_INVISIBLE = regex.compile(
    r"[[\p{Cc}\p{Cf}\p{Cs}\p{Co}\p{Variation_Selector}\u20e3\ufffc\ufffd]--[\s\u200c\u200d]]+",
    regex.V1,
)
_VARIANT = regex.compile(r"[\uff01-\uff5e℃℉\u3380-\u33df]+")  # full width; ㎏ and its like
_PLAIN = str.maketrans(
    {"‐": "-", "‑": "-", "‒": "-", "⁄": "/", "≈": "~", "∼": "~", "٫": ".", "٬": ","}
)
_CITATION = regex.compile(rf"(?<={LETTER}{{3}}[.,;!?।][”’]?)[⁰¹²³⁴-⁹]++(?!\S)")
_SUPERSCRIPT = regex.compile(rf"(?P<footnote>(?<={LETTER}{{3}}|[.,]))?⁻?[⁰¹²³⁴-⁹]++")
_QUOTED_DIGIT = re.compile('[0-9]["”]')
_INCHES = regex.compile(  # not where the mark closes a quotation, even one opened in another row
    r"""["“](?<!\S.)[^"“”]*+["”]?(*SKIP)(*FAIL)"""
    r"""|(?<=[0-9]["”″] ?[x×] ?[0-9]{1,2})["”]"""
    r"""|(?<=(?<![0-9'’′] ?)[0-9]{1,2})["”]"""
    r"(?= (?!he |she |[a-z]*ed |said )[a-z]{2}| ?[x×] ?[0-9]| [A-Z]{2})"
)
_SPACED_THOUSANDS = regex.compile(  # an ordinary space may also part two numbers, hence the 000
    r"(?<![A-Za-z0-9]|[0-9)]\s|[0-9][.,:/]|\+)[1-9][0-9]{0,2}"
    r"(?:(?:[\xa0\u2009\u202f][0-9]{3}){1,2}|(?: [0-9]{3})? 000| 000 [0-9]{3})(?!\s?[0-9])"
)
_TYPED_DANDA = regex.compile(
    rf"(?<={LETTER}[’”\"')]? ?)\u09f7"
)  # a Bengali numeral that looks like one
_NUMERAL = regex.compile(r"[\p{N}--[0-9]]", regex.V1)
_DEGREE = regex.compile(r"(?<=[0-9] ?)[°º˚](?: (?=[CF]\b))?")
_PILE_OF_MARKS = regex.compile(r"\p{M}{30}\K\p{M}++")  # NFC takes quadratic time to sort one
_SHORT_TEXT = 500
_ORNAMENT = r"""(?!°)["“”„‟«»″`*•{}\[\]\p{So}\p{Extended_Pictographic}\p{Emoji_Modifier}]\u200d?"""
_KEPT = rf"{TAG}|(?<=(?<![0-9'’′] ?)[0-9]++)″|(?<=[0-9] ?)\*(?= ?[0-9])"
_DECORATION = regex.compile(rf"{TAG}(*SKIP)(*FAIL)|(?:(?!{_KEPT}){_ORNAMENT})++")


def simplify(text: str) -> str:
    """`text` in NFC, without quotation marks, emoji, stray brackets or invisible characters."""
    if unusual := _UNUSUAL.search(text):
        text = _INVISIBLE.sub("", text).translate(_PLAIN).replace("№", "No.")
        text = _VARIANT.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
        text = _TYPED_DANDA.sub("।", text)
        text = _NUMERAL.sub(_in_ascii, _SUPERSCRIPT.sub(_power, _CITATION.sub("", text)))
        text = _INCHES.sub("″", text) if _QUOTED_DIGIT.search(text) else text
        text = _DECORATION.sub(_in_place_of_decoration, _DEGREE.sub("°", text))
    if unusual or " 000" in text:
        text = _SPACED_THOUSANDS.sub(lambda match: ",".join(match[0].split()), text)
    if len(text) > _SHORT_TEXT:
        text = _PILE_OF_MARKS.sub("", text)
    return " ".join(unicodedata.normalize("NFC", text).split())


def _power(match: regex.Match[str]) -> str:
    digits = unicodedata.normalize("NFKC", match[0])
    return f"^{digits}" if match["footnote"] is None else f" {digits}"


def _in_ascii(match: regex.Match[str]) -> str:
    numeral = match[0]
    if (digit := unicodedata.decimal(numeral, None)) is not None:
        return str(digit)
    value = Fraction(unicodedata.numeric(numeral, 0)).limit_denominator(1000)
    return f" {value}" if value.denominator > 1 else f" {value} "


def _in_place_of_decoration(match: regex.Match[str]) -> str:
    """A space only where two words would otherwise run together."""
    text, (start, end) = match.string, match.span()
    before, after = text[start - 1 : start], text[end : end + 1]
    return " " if after.isalnum() and before.strip() and before not in "('‘-" else ""
