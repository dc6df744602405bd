"""Written text to spoken text."""

import regex
from indic_numtowords import num2words

from maya_batch.text.prompt_syntax import disarm

__all__ = ["disarm", "normalise"]


def normalise(text: str, lang: str) -> str:
    """`text` as it should be said in `lang`."""
    spoken = regex.sub(r"\d{1,9}", lambda match: num2words(int(match[0]), lang=lang), disarm(text))
    return " ".join(spoken.split())
