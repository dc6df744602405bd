"""The record that goes with each exported clip. Every format keeps all of it somewhere."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from maya_batch.exporting.augmentation import Augmentation
from maya_batch.exporting.clip import Clip, TimedText
from maya_batch.exporting.dialogue import Dialogue
from maya_batch.exporting.timeline import Timeline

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


def make_record(
    clip: Clip, applied: AppliedEffects, notice: str, start_seconds: float = 0.0
) -> dict[str, Any]:
    """The fields of `RECORD`, with the timings moved to where the sounds now are.

    `start_seconds` is where the clip starts in its file, if it is a turn of a dialogue.
    """

    def moved(seconds: float) -> float:
        seconds = round((seconds - applied.offset_seconds) / clip.speed, 6)
        seconds = min(max(0.0, seconds), applied.duration_seconds)
        return round(start_seconds + seconds, 6) if start_seconds else seconds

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


def make_dialogue_record(
    dialogue: Dialogue, timeline: Timeline, augmentation: Augmentation, notice: str
) -> dict[str, Any]:
    """What holds for the whole of a dialogue, and in `turns` the rest of each turn's record."""
    rate = timeline.sample_rate
    shared = {
        "sample_rate": rate,
        "speed": dialogue.speed,
        **augmentation._asdict(),
        "notice": notice,
    }
    turns = []
    for mark, clip, placed in zip(dialogue.marks, dialogue.turns, timeline.turns, strict=True):
        start, end = round(placed.start / rate, 6), round(placed.end / rate, 6)
        offset, seconds = placed.cut / rate * clip.speed, round(end - start, 6)
        record = make_record(
            clip, AppliedEffects(offset, seconds, rate, augmentation), notice, start
        )
        turns.append(
            {name: value for name, value in record.items() if name not in shared}
            | {"speaker": mark.speaker, "start_seconds": start, "end_seconds": end}
            | {"segments": [[round(at / rate, 3) for at in span] for span in placed.segments]}
        )
    names = {"key": dialogue.key, "id": dialogue.id, "take": dialogue.marks[0].take}
    return {**names, "duration_seconds": timeline.frames / rate, **shared, "turns": turns}
