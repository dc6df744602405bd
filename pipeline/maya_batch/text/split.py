"""Cuts a long text into pieces, at the places where a speaker would pause."""

import re
from collections.abc import Callable

from maya_batch.text.cuts import Cuts
from maya_batch.text.length import FRAME_SECONDS, prior

# Which cuts to try, with the fewest words for this piece and for the last one. The voice drifts on
# a very short piece, so that is a last resort.
_ATTEMPTS = (
    (Cuts.clean, 2, 3),
    (Cuts.clean, 2, 2),
    (Cuts.clean, 0, 2),
    (Cuts.awkward, 0, 2),
    (Cuts.clean, 0, 0),
    (Cuts.awkward, 0, 0),
)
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
    return [text[start:end] for start, end in piece_spans(text, lang, limit)]


def piece_spans(
    text: str, lang: str, limit: int, suits: Callable[[int], bool] = lambda _: True
) -> list[tuple[int, int]]:
    """Where each piece of a stripped text starts and ends.

    A cut at an offset for which `suits` is false is made only where there is no other but a forced.
    """
    spans = []
    start = 0
    while len(text) - start > limit:
        cut = _best_cut(Cuts(text, start, limit, lang), start, suits)
        spans.append((start, start + len(text[start:cut].rstrip())))
        following = _NOT_SPACE.search(text, cut)
        start = following.start() if following else len(text)
    return [*spans, (start, len(text))] if start < len(text) else spans


def _best_cut(cuts: Cuts, start: int, suits: Callable[[int], bool]) -> int:
    unsuited = None
    for candidates, min_before, min_after in _ATTEMPTS:
        for cut in candidates(cuts):
            if cuts.leaves_words(cut, min_before, min_after):
                if suits(start + cut):
                    return start + cut
                unsuited = unsuited or cut
    return start + (unsuited or cuts.forced())
