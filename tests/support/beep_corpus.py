"""Corpora in which each word is a beep, so that a test can hear whether a timing is right."""

import hashlib
import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import soundfile

from maya_batch.corpus.audio import encode_flac
from maya_batch.corpus.layout import KEPT, CorpusLayout
from maya_batch.corpus.receipts import Ledger, Receipt, staged_file
from maya_batch.corpus.schema import schema
from maya_batch.corpus.state import FileRecord, ModelRecord, Plan, PlanSpan, State, save_state
from maya_batch.corpus.tally import Tally

RATE = 24_000
LICENCE = "Beeps: CC-BY-4.0."
BEEP_HZ, BEEP_SECONDS, PAUSE_SECONDS, LEAD_SECONDS, GAP_SECONDS = 1000, 0.2, 0.1, 0.3, 0.15


def beep_row(row_id, text, *, pieces=None, level=0.3, rate=RATE, **columns):
    """A row whose pieces each have silence, a beep for every word, and silence again."""
    spoken = columns.pop("spoken_text", " ".join(pieces) if pieces else text)
    now, spans, words = 0.0, [], []
    for piece in pieces or [spoken]:
        start, now = now, now + LEAD_SECONDS
        for word in piece.split():
            words.append({"word": word, "start_seconds": now, "end_seconds": now + BEEP_SECONDS})
            now += BEEP_SECONDS + PAUSE_SECONDS
        now += LEAD_SECONDS
        spans.append({"text": piece, "start_seconds": start, "end_seconds": now})
        now += GAP_SECONDS
    time = np.arange(round(spans[-1]["end_seconds"] * rate)) / rate
    sounding = sum((w["start_seconds"] <= time) & (time < w["end_seconds"]) for w in words)
    audio = level * np.sin(2 * np.pi * BEEP_HZ * time) * sounding
    return {
        **dict.fromkeys(schema(rate).names),
        **{"id": row_id, "text": text, "spoken_text": spoken, "lang": "en", "voice": "Ada"},
        **{"seed": 1, "model": "beeps", "extra": "{}", "pieces": spans, "words": words},
        "audio": {"bytes": encode_flac(audio, rate), "path": "clip.flac"},
        "duration_seconds": len(audio) / rate,
        **columns,
    }


def write_corpus(folder, rows, *, shard_size=4, unmade=0, rate=RATE):
    """Commit `rows` to a new corpus whose plan has `unmade` more shards."""
    shards = [rows[start : start + shard_size] for start in range(0, len(rows), shard_size)]
    spans = tuple(PlanSpan("plan", 0, 0, 1, 1.0, str(n)) for n in range(len(shards) + unmade))
    layout = CorpusLayout(folder)
    layout.create()
    model = ModelRecord("beeps", LICENCE, {}, 0.08)
    save_state(layout, State(rate, (model,), {}, Plan(None, spans), None))
    for index, shard in enumerate(shards):
        staged = layout.staging / str(index)
        staged.mkdir()
        file = staged_file(staged, KEPT)
        pq.write_table(pa.Table.from_pylist(shard, schema(rate)), file)
        digest = hashlib.sha256(file.read_bytes()).hexdigest()
        stored = {KEPT: FileRecord(len(shard), file.stat().st_size, digest)}
        Ledger(layout).commit(staged, Receipt(index, 0, spans[index], stored, Tally(len(shard))))
    return folder


def beeps_heard(audio, rate):
    """The start and end, in seconds, of each loud stretch of `audio`."""
    window = rate // 200
    power = np.convolve(np.square(audio), np.ones(window) / window, "same")
    edges = np.flatnonzero(np.diff(np.r_[False, power > power.max() * 0.35, False]))
    return (edges / rate).reshape(-1, 2)


def nemo_clips(folder):
    """Each entry of a plain NeMo export, with its `audio` decoded."""
    entries = map(json.loads, (folder / "manifest.json").read_text("utf-8").splitlines())
    return [{**e, "audio": soundfile.read(folder / e["audio_filepath"])[0]} for e in entries]


def samples_of(data):
    return soundfile.read(io.BytesIO(data), dtype="float32")[0]


def files_of(folder):
    """The content of every file below `folder`, by its path from there."""
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
