"""Runs the commands of docs/recipes.md, with a small model in Maya's place."""

import json
import re

import pyarrow.parquet as pq
import pytest
import soundfile

from maya_batch.engines import piper
from maya_batch.engines.base import EngineOptions
from tests.support.pages import read_page, run_blocks
from tests.support.planning import write_jsonl
from tests.support.runs import by_id
from tests.support.speech import or_skip

INTRODUCTION, *SECTIONS = read_page("recipes.md").split("\n## ")
RECIPES = {section.partition("\n")[0]: section for section in SECTIONS}
VOICES = re.search(r"--model (piper:\S+)`", INTRODUCTION)[1]


def cook(recipe, folder, model=VOICES):
    if model == VOICES:
        or_skip(piper.prepare, EngineOptions(model))
    return run_blocks(re.sub(r"maya-batch (run|plan)", rf"\g<0> --model {model}", recipe), folder)


def test_adapting_a_recogniser(tmp_path):
    (tmp_path / "clinic.txt").write_text("Give 5 mg IV at once.\nThe patient's pulse is 72.\n")
    (tmp_path / "terms.csv").write_text("written,spoken\nIV,intravenously\n")
    cook(RECIPES["Adapt a recogniser to a domain"], tmp_path)
    tables = map(pq.read_table, tmp_path.glob("clinic-set/*/metadata.parquet"))
    clips = [clip for table in tables for clip in table.to_pylist()]
    assert {(clip["text"], clip["voice"]) for clip in clips} == {
        (text, voice)
        for text in (
            "GIVE FIVE MILLIGRAMS INTRAVENOUSLY AT ONCE",
            "THE PATIENT'S PULSE IS SEVENTY TWO",
        )
        for voice in ("john", "ljspeech")
    }


def test_a_book(tmp_path):
    sentences = ["The ferry left before the fog had lifted from the harbour."] * 6
    (tmp_path / "book.md").write_text(f"# The *Crossing*\n\n{' '.join(sentences)}\n")
    cook(RECIPES["A book"], tmp_path)
    lines = (tmp_path / "book-set" / "metadata.csv").read_text().splitlines()
    keys, speakers, texts = zip(*(line.split("|") for line in lines), strict=True)
    assert " ".join(texts).split() == " ".join(["The Crossing.", *sentences]).split()
    assert len(keys) > 1 and set(speakers) <= {"john", "ljspeech"}
    assert all(2 < soundfile.info(tmp_path / f"book-set/wavs/{k}.wav").duration < 18 for k in keys)


def test_hours_a_language(tmp_path):
    texts = {"hi": "किराया ₹{} है।", "ta": "வாடகை ₹{} ஆகும்."}
    rows = [
        {"text": text.format(n), "lang": lang} for lang, text in texts.items() for n in range(30)
    ]
    write_jsonl(tmp_path / "texts.jsonl", rows)
    cook(RECIPES["100 hours a language"].replace(":100", ":0.02"), tmp_path, "tone:test")
    made = by_id(tmp_path / "outputs" / "indic").values()
    for lang in texts:
        seconds = sum(row["duration_seconds"] for row in made if row["lang"] == lang)
        assert seconds == pytest.approx(72, rel=0.05)
    assert list(tmp_path.glob("indic-set/train/*.tar"))


def test_dialogues(tmp_path):
    pytest.importorskip("transformers")
    lines = ["Is the library open today?", "It opens after lunch.", "Then I will come back later."]
    turns = [{"speaker": "AB"[n % 2], "text": text} for n, text in enumerate(lines)]
    write_jsonl(tmp_path / "calls.jsonl", [{"id": "call", "turns": turns}])
    cook(RECIPES["Dialogues"], tmp_path)
    (rttm,) = (tmp_path / "diarisation").rglob("*.rttm")
    first, second, third = (line.split()[7] for line in rttm.read_text().splitlines())
    assert first == third != second
    (wav,) = (tmp_path / "duplex").rglob("*.wav")
    words = json.loads(wav.with_suffix(".json").read_text())["alignments"]
    assert soundfile.info(wav).channels == 2
    assert " ".join(word for word, _, who in words if who == "SPEAKER_MAIN") == lines[1]
