"""The nukta, the dot under ड़ and ज़: Maya is given Hindi without it, and a label must keep it."""

import unicodedata
from collections import defaultdict, deque
from collections.abc import Sequence

import regex

_WORD = regex.compile(r"[\p{L}\p{M}]++")
_NUKTA = "\u093c"
_WITHOUT = str.maketrans({_NUKTA: None, "ऩ": "न", "ऱ": "र", "ऴ": "ळ"})


def drop_nuktas(text: str) -> str:
    """`text` in NFC, with no nukta under any Devanagari letter."""
    return unicodedata.normalize("NFC", text).translate(_WITHOUT)


def restore_nuktas(texts: Sequence[str], right: str) -> list[str]:
    """`texts`, which follow each other, with each word spelt as it is in `right`.

    Where `right` spells a word in two ways, as with राज and राज़, they are taken in its order.
    """
    spellings: dict[str, deque[str]] = defaultdict(deque)
    for word in _WORD.findall(unicodedata.normalize("NFC", right)):
        spellings[drop_nuktas(word)].append(word)

    def restored(match: regex.Match[str]) -> str:
        left = spellings.get(match[0]) or deque([match[0]])
        return left.popleft() if len(left) > 1 else left[0]

    return [_WORD.sub(restored, text) for text in texts]
