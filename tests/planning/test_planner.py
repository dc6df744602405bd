import json
import os
import shutil
from pathlib import Path

import pytest

from maya_batch.engines.base import ModelInfo, Sampling, Voice
from maya_batch.errors import InputError
from maya_batch.planning import parallel, plan
from maya_batch.text.languages import LANGS
from tests.support.planning import cli, planned, planner_for, write_clip, write_jsonl

ROOT = Path(__file__).parents[2]
HELLO = "Hello there, good friend."
SMALL = ModelInfo("small", "", (Voice("v"),), ("en", "fr"), 16000, sampling=("temperature",))


@pytest.fixture
def manifest(tmp_path):
    return lambda *rows: write_jsonl(tmp_path / "rows.jsonl", rows)


def test_moving_or_adding_rows_changes_no_other_row(manifest):
    rows = [{"text": f"Sentence {n % 5} of a few.", "copy": n // 10} for n in range(20)]

    def outcomes(rows):
        scripts, _ = planned(manifest(*rows), takes=2)
        return {s.id: (s.text, s.extra, s.voice, s.seed) for s in scripts}

    before = outcomes(rows)
    after = outcomes([{"text": "Something new."}, *reversed(rows), rows[0]])
    assert (len(before), len(after)) == (40, 44)
    assert before.items() <= after.items()


def test_ids_voices_and_seeds_are_those_that_stored_corpora_have(manifest):
    scripts, _ = planned(manifest({"text": HELLO, "note": None}, {"id": "a17", "text": HELLO}))
    assert [(s.id, s.voice.name, s.seed) for s in scripts] == [
        ("row-f0a97466de69866e", "Kayal", 1846965090),
        ("a17", "Satvik", 2116883216),
    ]


def test_the_language_comes_from_the_row_then_the_flag_then_the_script(manifest):
    path = manifest({"text": "आज छान दिवस आहे.", "lang": "Hindi"}, {"text": "आज छान दिवस आहे."})
    assert [script.lang for script in planned(path, lang="mr")[0]] == ["hi", "mr"]
    [script], [bad] = planned(manifest({"text": "ఇది మంచి రోజు."}, {"text": "Добрый день."}))
    assert script.lang == "te"
    assert "--lang" in bad.problem


def test_a_model_decides_the_languages(manifest):
    path = manifest({"text": "J'ai 2 chats.", "lang": "fr-FR"}, {"text": "नमस्ते दुनिया।"})
    [script], [bad] = planned(path, SMALL)
    assert (script.lang, script.spoken_text) == ("fr", "J'ai 2 chats.")
    assert "speaks only en, fr" in bad.problem
    with pytest.raises(InputError, match="--lang 'hi' is not a language"):
        planner_for(path, SMALL, lang="hi")


def test_a_row_overrides_the_jobs_sampling(manifest):
    [script], _ = planned(manifest({"text": HELLO, "top_k": 5}), top_k=9, temperature=0.5)
    assert script.sampling == Sampling(temperature=0.5, top_k=5)


def test_a_setting_that_the_model_would_ignore_is_refused(manifest):
    path = manifest({"text": HELLO, "top_k": 5})
    assert "no use for top_k" in planned(path, SMALL)[1][0].problem
    with pytest.raises(InputError, match=r"(?s)no use for --guidance.*takes no instruction"):
        planner_for(path, SMALL, guidance=2, instruction="Calm.")


@pytest.mark.parametrize("normalize", [True, False])
def test_prompt_syntax_never_reaches_the_model(manifest, normalize):
    texts = ["{Nakul}: hello there.", "A <tool\u200b_call> b.", "A <tool_call>.", "A <|lang:hi|>."]
    scripts, bad = planned(manifest(*({"text": text} for text in texts)), normalize=normalize)
    assert [row.line for row in bad] == [3, 4]
    assert not any("{" in s.spoken_text or "<tool_call>" in s.spoken_text for s in scripts)


def test_a_long_text_is_cut_and_nothing_is_lost(manifest):
    [script], _ = planned(manifest({"text": "We counted 12 boats today. " * 30}), piece_seconds=5)
    assert len(script.pieces) > 5
    assert " ".join(script.pieces) == script.spoken_text
    assert script.spoken_text.count("twelve") == script.text.count("12") == 30


def test_all_problems_are_listed_at_once(manifest):
    path = manifest(
        {"text": HELLO, "lang": "Tamill", "voice": "Ahanna"},
        {"text": HELLO},
        {"id": "\x1b[2J", "text": ""},
    )
    result = cli("plan", path)
    assert result.exit_code == 2
    _, first, second = [line for line in result.stderr.splitlines() if "Warning" not in line]
    assert "line 1:" in first and "mean Tamil?" in first and "mean Ahana?" in first
    assert r"line 3 (id '\x1b[2J')" in second
    skipped = cli("plan", path, "--skip-bad-rows")
    assert skipped.exit_code == 3
    assert first in skipped.stderr


def test_a_flood_of_one_problem_hides_no_other(manifest):
    path = manifest(*[{"text": ""}] * 1000, {"text": HELLO, "voice": "Nobody"})
    with pytest.raises(InputError, match=r"(?s)line 1001: there is no voice.*800 more bad rows"):
        plan(path)


def test_warnings(manifest):
    path = manifest(
        {"text": HELLO, "lang": "ta"},
        {"text": HELLO, "lang": "ta"},
        {"text": "Yes.", "lang": "en"},
        {"text": "आज मौसम बहुत अच्छा है।"},
    )
    result = cli("plan", path)
    assert result.exit_code == 0
    for warning in ["lines 1, 2: the text is not in the script", "line 2: duplicate text"]:
        assert warning in result.stderr
    assert "line 3: the text is very short" in result.stderr
    assert "line 4: no language is given and the script is ambiguous" in result.stderr


def test_plan_sizes_a_job_and_writes_nothing(manifest, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = manifest(*({"text": HELLO * 20, "lang": lang} for lang in ("en", "en", "hi")))
    scripts = []
    summary = plan(path, voice="Ahana", on_row=scripts.append)
    assert (summary.rows, summary.by_lang["en"].rows, summary.by_voice["Ahana"].rows) == (3, 2, 3)
    assert summary.pieces == sum(len(script.pieces) for script in scripts)
    assert 10 < 3 * len(HELLO * 20) / summary.seconds < 20  # characters a second
    assert 0.3 < summary.disk_bytes / (summary.seconds * 24000 * 2) < 1
    assert plan(path, max_frames=10).seconds == pytest.approx(3 * 0.8)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("rows", [10, 11, 1700])
def test_sharing_the_work_among_cores_changes_nothing(manifest, monkeypatch, rows):
    texts = ["", "Yes.", "कुल 12 नावें आईं।", "A <|audio|>."]
    path = manifest(*({"text": texts[n % 7 % 4] * (n % 3 + 1), "n": n} for n in range(rows)))
    alone, shared = planner_for(path), planner_for(path)
    expected = list(alone.rows())
    monkeypatch.setattr(parallel, "SERIAL_ROWS", 10)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1}, raising=False)
    assert list(shared.rows()) == expected
    assert shared.summary == alone.summary


def test_json_has_one_line_for_each_row(manifest):
    text = "One\u2028two\x85three\x1b."
    [line] = cli("plan", manifest({"text": text}), "--json").stdout.splitlines()
    row = json.loads(line)
    keys = "id text spoken_text model_text lang voice seed pieces typed_pieces model_pieces"
    assert list(row) == [*keys.split(), "expected_seconds"]
    assert row["text"] == text


def test_the_example_jobs_plan_cleanly(tmp_path):
    for folder in ("jobs", "manifests"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("clips"))
    with pytest.raises(InputError, match=r"me\.wav: there is no such reference clip"):
        plan(tmp_path / "jobs" / "clone.toml")
    write_clip(tmp_path / "jobs" / "clips" / "me.wav")
    plans = {path.stem: plan(path) for path in (tmp_path / "jobs").glob("*.toml")}
    assert not any(summary.warnings for summary in plans.values())
    assert plans["maya"].by_lang.keys() == plans["clone"].by_lang.keys() == set(LANGS)
    assert plans["piper"].pieces > plans["piper"].rows
