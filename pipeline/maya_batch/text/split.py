"""Cuts a long text into pieces, at the places where a speaker would pause."""

import re
from collections.abc import Iterator

from maya_batch.text.cuts import Cuts
from maya_batch.text.length import FRAME_SECONDS, prior

_FEWEST_WORDS = (3, 2, 0)  # the voice drifts on very short pieces, so they are a last resort
_NOT_SPACE = re.compile(r"\S")


def split_text(text: str, lang: str, piece_seconds: float) -> list[str]:
    """Pieces that each take up to about `piece_seconds` to say. 0 turns splitting off."""
    limit = character_limit(lang, piece_seconds) if piece_seconds else len(text)
    return split_at_length(text, lang, limit)


def character_limit(lang: str, piece_seconds: float) -> int:
    """The most characters that are expected to fit in `piece_seconds` of speech."""
    fit = prior(lang)
    frames = piece_seconds / FRAME_SECONDS - fit.base_frames
    return max(1, int(frames / fit.frames_per_character))


def split_at_length(text: str, lang: str, limit: int) -> list[str]:
    """Pieces of at most `limit` characters, which hold all of `text` but the space between them.

    Each is filled as far as the last cut of the best kind within reach. Only a single tag or
    syllable that is itself over the limit makes a longer piece.
    """
    text = text.strip()
    pieces = []
    start = 0
    while len(text) - start > limit:
        cut = start + _first_cut(Cuts(text, start, limit, lang))
        pieces.append(text[start:cut].rstrip())
        following = _NOT_SPACE.search(text, cut)
        start = following.start() if following else len(text)
    return [*pieces, text[start:]] if start < len(text) else pieces


def _first_cut(cuts: Cuts) -> int:
    return next(_in_order_of_merit(cuts), None) or cuts.forced()


def _in_order_of_merit(cuts: Cuts) -> Iterator[int]:
    for fewest in _FEWEST_WORDS:
        yield from (cut for cut in cuts.clean() if cuts.leaves_words(cut, fewest))
    for fewest in _FEWEST_WORDS:
        yield from (cut for cut in cuts.awkward() if cuts.leaves_words(cut, fewest))
