"""Cuts a long text into pieces, at the places where a speaker would pause."""

import textwrap

from maya_batch.text.length import FRAME_SECONDS, prior


def split_text(text: str, lang: str, piece_seconds: float) -> list[str]:
    """Pieces that each take up to about `piece_seconds` to say. 0 turns splitting off."""
    fit = prior(lang)
    limit = int((piece_seconds / FRAME_SECONDS - fit.base_frames) / fit.frames_per_character)
    return textwrap.wrap(text, max(1, limit) if piece_seconds else len(text) + 1)
