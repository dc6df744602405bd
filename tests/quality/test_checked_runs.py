"""The checks at work inside `run`."""

import io
import json
from pathlib import Path

import datasets
import pytest
import soundfile

import maya_batch
from maya_batch.corpus.reader import open_corpus
from maya_batch.engines.base import Piece, Speech, Voice
from maya_batch.errors import MayaBatchError
from maya_batch.testing import kill_and_resume
from tests.support.speech import WHISPER, listening_inspector, piper_engine

EXAMPLE = Path(__file__).parents[2] / "jobs" / "piper.toml"


def test_a_recogniser_reads_the_piper_example_back_through_datasets(tmp_path):
    piper_engine()
    inspector = listening_inspector(WHISPER)
    maya_batch.run(EXAMPLE, output=tmp_path / "piper", limit=10, progress=False)
    rows = datasets.load_dataset(str(tmp_path / "piper"), split="train", cache_dir=tmp_path / "hf")
    speeches = []
    for row in rows.cast_column("audio", datasets.Audio(decode=False)):
        audio, _ = soundfile.read(io.BytesIO(row["audio"]["bytes"]), dtype="float32")
        speeches.append(Speech(Piece(row["text"], "en", Voice("v"), 0), audio, 0, "end", 0, 0))
    rates = [verdict.cer for verdict in inspector.inspect(speeches)]
    assert len(rates) == 10 and max(rates) < 0.2 and sum(rates) / 10 < 0.05, rates


def test_a_failed_piece_is_made_again_and_a_hopeless_row_is_rejected_with_its_audio(make_corpus):
    corpus = open_corpus(make_corpus(["All is well.", "SILENT ONCE only.", "SILENT for good."]))
    good, retried = corpus.rows()
    (rejected,) = corpus.rows(rejected=True)
    assert [row["pieces"][0]["attempt"] for row in (good, retried, rejected)] == [0, 1, 2]
    assert retried["pieces"][0]["signals"]["level_db"] > -40
    assert rejected["problem"].startswith("silent: ") and rejected["audio"]["bytes"]


def test_retries_after_failed_checks_survive_a_kill(tmp_path, monkeypatch):
    monkeypatch.setenv("TONE_STEP_SECONDS", "0.02")
    texts = ["All is well.", "SILENT ONCE only.", "NAN ONCE here.", "SILENT for good."] * 4
    manifest = tmp_path / "rows.jsonl"
    manifest.write_text("\n".join(json.dumps({"id": i, "text": t}) for i, t in enumerate(texts)))
    unbroken, resumed = kill_and_resume(
        [manifest, "--model=tone:x", "--no-normalize", "--shard-size=4"], tmp_path
    )
    assert [row["pieces"][0]["attempt"] for row in resumed] == [0, 1, 1] * 4 + [2] * 4
    assert resumed == unbroken


def test_the_breaker_stops_a_failing_run_unless_it_is_turned_off(make_corpus):
    texts = ["SILENT for good."] * 60
    with pytest.raises(MayaBatchError, match=r"(?s)silent.*--no-circuit-breaker"):
        make_corpus(texts, shard_size=10)
    assert (
        open_corpus(make_corpus(texts, shard_size=10, circuit_breaker=False)).tally.rejected == 60
    )
