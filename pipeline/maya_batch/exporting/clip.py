"""A clip is what an export writes as one audio file: a row or one of its pieces, at one speed."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from maya_batch.corpus.format_1 import upgraded
from maya_batch.exporting.options import ExportOptions
from maya_batch.seeds import stable_hash

Row = Mapping[str, Any]

COLUMNS = [
    *("id", "text", "spoken_text", "model_text", "lang", "voice", "seed", "model", "extra"),
    *("duration_seconds", "stop_reason", "pieces", "words", "cer"),
]
"""What `clips_of` reads of a row."""


class TimedText(NamedTuple):
    """A piece or a word, and when it is said."""

    text: str
    start_seconds: float
    end_seconds: float


@dataclass(frozen=True)
class Clip:
    """A clip before its audio is made. Its times count from the start of the row's audio."""

    row: Row
    row_key: str
    """What the keys of all the row's clips start with."""
    split: str
    text: str
    spoken_text: str
    start_seconds: float
    end_seconds: float
    pieces: tuple[TimedText, ...]
    words: tuple[TimedText, ...] | None
    cer: float | None
    stop_reason: str
    piece: int | None = None
    speed: float = 1.0

    @property
    def id(self) -> str:
        return str(self.row["id"])

    @property
    def source_seconds(self) -> float:
        """Its length in the row's audio, before any trimming or change of speed."""
        return self.end_seconds - self.start_seconds

    @property
    def source_key(self) -> str:
        """A name of `[a-z0-9_-]` for this stretch of speech, the same in every export."""
        return self.row_key + ("" if self.piece is None else f"-p{self.piece:04d}")

    @property
    def key(self) -> str:
        return with_speed(self.source_key, self.speed)


def with_speed(key: str, speed: float) -> str:
    """`key`, told apart from that of the copies at other speeds."""
    return key + ("" if speed == 1 else f"-sp{round(speed * 1000):04d}")


def slug(name: str) -> str:
    """A short, readable trace of `name` in `[a-z0-9_]`. Different names may share one."""
    return re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:32] or "x"


def clips_of(row: Row, split: str, options: ExportOptions) -> list[Clip]:
    """The clips that a row gives, before any filter."""
    row, label = upgraded(row), "spoken_text" if options.spoken_text else "text"
    whole = Clip(
        row=row,
        row_key=_row_key(row),
        split=split,
        text=row[label],
        spoken_text=row["spoken_text"],
        start_seconds=0.0,
        end_seconds=row["duration_seconds"],
        pieces=_spans(row["pieces"], "spoken_text"),
        words=None if row["words"] is None else _spans(row["words"], "word"),
        cer=row["cer"],
        stop_reason=row["stop_reason"],
    )
    parts = _by_piece(whole, label) if options.per_piece else [whole]
    speeds = options.speed if split == "train" else (1.0,)
    return [replace(part, speed=speed) for part in parts for speed in speeds]


def _row_key(row: Row) -> str:
    # More than the id, so that exports of different corpora can be pooled.
    digest = stable_hash("clip", row["id"], row["text"], row["voice"], row["seed"], row["model"])
    return f"{slug(row['id'])}-{digest:016x}"


def _spans(items: Sequence[Row], label: str) -> tuple[TimedText, ...]:
    return tuple(
        TimedText(item[label], item["start_seconds"], item["end_seconds"]) for item in items
    )


def _by_piece(whole: Clip, label: str) -> Iterator[Clip]:
    words = _words_by_piece(whole.words or (), whole.pieces)
    for index, piece in enumerate(whole.pieces):
        stored = whole.row["pieces"][index]
        yield replace(
            whole,
            text=stored[label],
            spoken_text=piece.text,
            start_seconds=piece.start_seconds,
            end_seconds=piece.end_seconds,
            pieces=(piece,),
            words=None if whole.words is None else tuple(words[index]),
            cer=whole.cer if stored["cer"] is None else stored["cer"],
            stop_reason=stored["stop_reason"],
            piece=index,
        )


def _words_by_piece(
    words: Sequence[TimedText], pieces: Sequence[TimedText]
) -> list[list[TimedText]]:
    later_starts = [piece.start_seconds for piece in pieces[1:]]
    grouped: list[list[TimedText]] = [[] for _ in pieces]
    for word in words:
        middle = (word.start_seconds + word.end_seconds) / 2
        grouped[bisect_right(later_starts, middle)].append(word)
    return grouped
