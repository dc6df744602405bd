"""Makes a row ready to hear and read on the page, in a bounded number of bytes.

Sixty rows of 40 s at 48 kbit/s take 19 MB in base64, which keeps any page under 25 MB.
"""

import base64
import io
from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import soundfile
import soxr

from maya_batch.corpus.reader import Row
from maya_batch.errors import MayaBatchError
from maya_batch.quality.limits import TAG, letters
from maya_batch.quality.report.survey import Pick, nearest_limit
from maya_batch.quality.signals import Samples

_LONGEST_SECONDS = 40
_MP3_RATE = 24_000
_MP3_COMPRESSION = 0.737  # libsndfile's way to ask for 48 kbit/s at this rate
_LONGEST_TEXT = 1_200
_PEAKS = 120

Marked = list[tuple[str, bool]]
"""Words, each with whether the other side lacks it."""


@dataclass(frozen=True)
class Sound:
    """A row's audio, or the most doubtful stretch of a long one."""

    mp3_base64: str
    peaks: list[float]
    start_seconds: float
    end_seconds: float
    whole: bool


@dataclass(frozen=True)
class Player:
    """One row of a list."""

    row: Row
    sound: Sound | None
    said: Marked
    heard: Marked


def player(pick: Pick) -> Player:
    """Read the row's audio, and mark where its text and its transcript differ."""
    row = pick.row
    try:
        flac = _flac(pick)
        sound = _sound(flac, row) if flac else None
    except (OSError, pa.ArrowException, soundfile.SoundFileError) as error:
        raise MayaBatchError(
            f"{pick.shard.path} holds damaged audio ({error}). Run `maya-batch verify`."
        ) from error
    said, heard = _words(row["spoken_text"] or row["text"]), _words(row["asr_text"])
    keys = [[letters(TAG.sub("", word)) for word in words] for words in (said, heard)]
    blocks = SequenceMatcher(None, keys[0], keys[1], autojunk=False).get_matching_blocks()
    shared = [{block[side] + i for block in blocks for i in range(block.size)} for side in (0, 1)]
    said_marked, heard_marked = (
        [(word, bool(row["cer"] and key[i]) and i not in same) for i, word in enumerate(words)]
        for words, key, same in zip((said, heard), keys, shared, strict=True)
    )
    return Player(row, sound, said_marked, heard_marked)


def _flac(pick: Pick) -> bytes | None:
    """The row's audio, reading only its row group: a shard may hold gigabytes."""
    with pa.OSFile(str(pick.shard.path)) as file:
        parquet, group, index = pq.ParquetFile(file), 0, pick.index
        while index >= (rows := parquet.metadata.row_group(group).num_rows):
            group, index = group + 1, index - rows
        audio = parquet.read_row_group(group, ["audio"], use_threads=False)["audio"][index].as_py()
    return bytes(audio["bytes"]) if audio else None


def _words(text: str | None) -> list[str]:
    text = text or ""
    return (text[:_LONGEST_TEXT] + " …" * (len(text) > _LONGEST_TEXT)).split()


def _sound(flac: bytes, row: Row) -> Sound:
    with soundfile.SoundFile(io.BytesIO(flac)) as file:
        rate, spare = file.samplerate, max(0, file.frames - _LONGEST_SECONDS * file.samplerate)
        worst = max(row["pieces"], key=lambda piece: nearest_limit(piece, row["lang"]))
        start = file.seek(min(spare, round(worst["start_seconds"] * rate)))
        audio = file.read(_LONGEST_SECONDS * rate, dtype="float32")
    peaks = [float(np.abs(part).max(initial=0)) for part in np.array_split(audio, _PEAKS)]
    return Sound(_mp3(audio, rate), peaks, start / rate, (start + len(audio)) / rate, not spare)


def _mp3(audio: Samples, sample_rate: int) -> str:
    file = io.BytesIO()
    soundfile.write(
        file,
        soxr.resample(audio, sample_rate, _MP3_RATE).clip(-1, 1),
        _MP3_RATE,
        format="MP3",
        bitrate_mode="CONSTANT",
        compression_level=_MP3_COMPRESSION,
    )
    return base64.b64encode(file.getvalue()).decode()
