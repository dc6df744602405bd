"""Written text to spoken text."""

import re
import unicodedata

from maya_batch.text.abbreviations import expand_abbreviations
from maya_batch.text.addresses import say_addresses
from maya_batch.text.capitals import lower_shouting, title_case_words
from maya_batch.text.characters import INDIC_LETTERS, simplify
from maya_batch.text.languages import ENGLISH_LOCALES, INDIAN_ENGLISH, LANGS
from maya_batch.text.lexicon import Lexicon, lexicon
from maya_batch.text.line_breaks import join_lines
from maya_batch.text.markup import strip_markup
from maya_batch.text.numeric import say_numbers
from maya_batch.text.pauses import mark_pauses
from maya_batch.text.prompt_syntax import disarm, strip_prompt_syntax
from maya_batch.text.roman import roman_to_digits
from maya_batch.text.signs import say_operators, say_signs

__all__ = ["disarm", "normalise"]

_MAX_PASSES = 8
_WORD = rf"(?:[{INDIC_LETTERS}\u200c\u200d]{{1,30}}+|(?:[A-Z](?!th|st|nd|rd))?[a-z]++)[,.?!।]?"
_BARE_WORDS = re.compile(f"{_WORD}(?: {_WORD})*+")
_KNOWN = frozenset([*LANGS, *ENGLISH_LOCALES, INDIAN_ENGLISH])


def normalise(text: str, lang: str) -> str:
    """`text` as it should be said in `lang`: no digit is left, and a second call changes nothing.

    `lang` is one of the 12 codes, or `en-US`, `en-GB` or `en-IN`. For any other, only the white
    space and prompt syntax are touched. Inline tags such as `[laughs]` pass through.
    """
    if lang not in _KNOWN:
        return " ".join(strip_prompt_syntax(text).split())
    words = lexicon(lang)
    for _ in range(_MAX_PASSES):  # one rule's output can be work for an earlier rule
        written, text = text, _one_pass(text, words)
        if text == written:
            break
    return text


def _one_pass(text: str, words: Lexicon) -> str:
    if _BARE_WORDS.fullmatch(text):  # most texts, and nearly all that have had a pass
        return expand_abbreviations(unicodedata.normalize("NFC", text), words)
    text = join_lines(strip_markup(text, words), words)
    text = say_addresses(simplify(strip_prompt_syntax(text)), words)
    text = expand_abbreviations(lower_shouting(roman_to_digits(text, words)), words)
    text = say_numbers(say_operators(text, words), words)
    return mark_pauses(title_case_words(say_signs(text, words)))
