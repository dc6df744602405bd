"""The record that goes with each exported clip. Every format keeps all of it somewhere."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from maya_batch.exporting.augmentation import Augmentation
from maya_batch.exporting.clip import Clip, TimedText

_SPAN = [("start_seconds", pa.float64()), ("end_seconds", pa.float64())]
RECORD = [
    ("key", pa.string()),
    ("id", pa.string()),
    ("piece", pa.int32()),
    ("text", pa.string()),
    ("spoken_text", pa.string()),
    ("source_text", pa.string()),
    ("lang", pa.string()),
    ("voice", pa.string()),
    ("seed", pa.int64()),
    ("model", pa.string()),
    ("duration_seconds", pa.float64()),
    ("sample_rate", pa.int32()),
    ("stop_reason", pa.string()),
    ("cer", pa.float64()),
    ("pieces", pa.list_(pa.struct([("text", pa.string()), *_SPAN]))),
    ("words", pa.list_(pa.struct([("word", pa.string()), *_SPAN]))),
    ("speed", pa.float64()),
    ("reverb", pa.string()),
    ("noise", pa.string()),
    ("snr_db", pa.float64()),
    ("telephone", pa.bool_()),
    ("extra", pa.string()),
    ("notice", pa.string()),
]


@dataclass(frozen=True)
class AppliedEffects:
    """The cut, the rate and the augmentation that a clip's audio got."""

    offset_seconds: float
    """Where it starts in the row's audio, once cut and trimmed."""
    duration_seconds: float
    sample_rate: int
    augmentation: Augmentation


def make_record(clip: Clip, applied: AppliedEffects, notice: str) -> dict[str, Any]:
    """The fields of `RECORD`, with the timings moved to where the sounds now are."""

    def moved(seconds: float) -> float:
        seconds = round((seconds - applied.offset_seconds) / clip.speed, 6)
        return min(max(0.0, seconds), applied.duration_seconds)

    def timed(spans: tuple[TimedText, ...], label: str) -> list[dict[str, Any]]:
        return [
            {label: text, "start_seconds": moved(start), "end_seconds": moved(end)}
            for text, start, end in spans
        ]

    fields = {
        **clip.row,
        **vars(clip),
        **vars(applied),
        **applied.augmentation._asdict(),
        "key": clip.key,
        "source_text": clip.row["text"],
        "pieces": timed(clip.pieces, "text"),
        "words": None if clip.words is None else timed(clip.words, "word"),
        "notice": notice,
    }
    return {name: fields[name] for name, _ in RECORD}
