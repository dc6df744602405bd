"""Rows of format 1, which has one spoken form: what the engine was given, without Hindi's nuktas.

A piece's `text` is that form too, and not the typed one.
"""

from collections.abc import Mapping
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

from maya_batch.text.alignment import Alignment
from maya_batch.text.normalise import normalise
from maya_batch.text.nuktas import drop_nuktas, restore_nuktas


def as_stored(row: dict[str, Any]) -> dict[str, Any]:
    """`row` as format 1 holds it. A column that the format lacks is left for the writer to skip."""
    pieces = [piece | {"text": spoken_text_of(piece)} for piece in row["pieces"]]
    return row | {"pieces": pieces}


def spoken_text_of(piece: Mapping[str, Any]) -> str:
    """The spoken text of a stored piece, in any format."""
    text: str = piece.get("spoken_text") or piece["text"]
    return text


def upgraded(row: Mapping[str, Any]) -> dict[str, Any]:
    """A stored row of any format, with all three forms of its text and of each piece's.

    A row of format 1 gets its nuktas back, and each piece the part of the text that was typed for
    it. Where that cannot be matched, the piece keeps its spoken text.
    """
    if row.get("model_text") is not None:
        return dict(row)
    given, pieces, words = row["spoken_text"], row["pieces"], row["words"]
    read = partial(normalise, lang=row["lang"])
    spoken, said = given, [piece["text"] for piece in pieces]
    if row["lang"] == "hi" and drop_nuktas(given) == given:
        right = read(row["text"])
        (spoken,), said = restore_nuktas([given], right), restore_nuktas(said, right)
        if words:
            labels = restore_nuktas([word["word"] for word in words], right)
            words = [word | {"word": label} for word, label in zip(words, labels, strict=True)]
    pieces = [
        piece | {"text": typed or label, "spoken_text": label, "model_text": piece["text"]}
        for piece, typed, label in zip(pieces, _typed_pieces(row, read), said, strict=True)
    ]
    return {**row, "spoken_text": spoken, "model_text": given, "pieces": pieces, "words": words}


def _typed_pieces(row: Mapping[str, Any], read: partial[str]) -> list[str | None]:
    texts = [piece["text"] for piece in row["pieces"]]
    if row["stop_reason"] == "max_frames":  # the pieces may stop before the typed text does
        return [None] * len(texts)
    if len(texts) < 2:
        return [row["text"].strip()] * len(texts)
    alignment = Alignment(row["text"], " ".join(texts), read)
    starts = accumulate((len(text) + 1 for text in texts), initial=0)
    return [alignment.typed_part(start, stop - 1) for start, stop in pairwise(starts)]
