"""Keeps what a line break means, before it becomes a space."""

import regex

from maya_batch.text.lexicon import Lexicon, lexicon, prose_words
from maya_batch.text.patterns import LETTER

_BROKEN_WORD = regex.compile(
    rf"(?<=(?P<head>{LETTER}{{1,32}}))(?P<hyphen>[-‐\xad])\n"
    rf"(?!(?:and|or) )(?=(?P<next>{LETTER}))"
)
_OPEN_END = r"""(?<=[\p{L}\p{M}\p{N}%][*"”’')]{0,4})"""
_BLOCK_END = regex.compile(rf"{_OPEN_END} *+\n *+\n\s*+(?=\S)")
_TITLE = regex.compile(
    rf"^(?:\S{{1,32}}+ ){{0,3}}(?P<last>\S{{1,32}}+){_OPEN_END}(?=\n(?P<next>[A-Z][a-z]++) )"
)


def join_lines(text: str, words: Lexicon) -> str:
    """`text` with its hyphenated words made whole, and a full stop after a heading or an item.

    Its lines must have no white space at their ends.
    """
    if "\n" not in text:
        return text
    text = _BLOCK_END.sub(f"{words.full_stop}\n", _BROKEN_WORD.sub(_joint, text))
    return _TITLE.sub(_closed_title, text)


def _joint(match: regex.Match[str]) -> str:
    openers = prose_words("compound_openers")
    is_compound = not match["next"].islower() or match["head"].lower() in openers
    is_shouted = match["next"].isupper() and match["head"].isupper()
    return "-" if is_compound and not is_shouted and match["hyphen"] != "\xad" else ""


def _closed_title(match: regex.Match[str]) -> str:
    """A short first line is a title if the next opens as only a sentence would."""
    common = lexicon("en").function_words
    is_title = match["next"].lower() in common and not match["last"].islower()
    return f"{match[0]}." if is_title else match[0]
