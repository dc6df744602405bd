"""The pipeline takes what it knows of a model from the model's family, and from nowhere else."""

import os
from dataclasses import replace

import pytest

from maya_batch import InputError, ModelError, plan
from maya_batch.corpus.reader import open_corpus
from maya_batch.engines import DEFAULT_MODEL, family
from maya_batch.engines.base import EngineOptions
from maya_batch.planning import parallel
from maya_batch.testing import EngineContract
from tests.support.planning import planned, write_clip, write_jsonl
from tests.support.runs import TONE, by_id, invoke, make, write_rows

WHISTLE = "whistle:test"
PIPER = "piper:en_US-ljspeech-medium"
PLAIN = {"id": "plain", "text": "Good morning to you."}
CLONED = {"id": "cloned", "text": "See you at noon.", "ref_audio": "clip.wav"}


class TestTheTonePluginOfTheFirstRelease(EngineContract):
    @pytest.fixture(scope="class")
    @staticmethod
    def options():
        return EngineOptions(TONE)


@pytest.mark.parametrize(
    ("model", "spoken"),
    [
        (DEFAULT_MODEL, "Tara: Keep @@these words, a set."),
        ("random:tiny", "Tara: Keep @@these words, a set."),
        (WHISTLE, "{Tara}: Keep <| these |> words, a {set}."),
        (TONE, "{Tara}: Keep <| @@these |> words, a {set}."),
        (PIPER, "{Tara}: Keep <| @@these |> words, a {set}."),
    ],
)
def test_only_a_models_own_prompt_syntax_is_removed(manifest, monkeypatch, model, spoken):
    monkeypatch.setattr(parallel, "SERIAL_ROWS", 1)  # the second row goes to a child process
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1}, raising=False)
    write_jsonl(manifest, [{"text": "{Tara}: Keep <| @@these |> words, a {set}."}] * 2)
    scripts, _ = planned(manifest, model=model, lang="en", normalize=False)
    assert [script.pieces for script in scripts] == [(spoken,)] * 2


def test_a_family_has_its_own_precisions(manifest, out):
    make(manifest, out, model=WHISTLE, precision="INT4")
    assert open_corpus(out).settings["precision"] == "int4"


@pytest.mark.parametrize("command", ["run", "plan", "bench", "doctor"])
@pytest.mark.parametrize(
    ("model", "precision", "said"),
    [
        (DEFAULT_MODEL, "int4", "must be one of bf16, 8bit, fp32"),
        (TONE, "int4", "must be one of bf16, 8bit, fp32"),
        (WHISTLE, "bf16", "must be one of fp16, int4"),
        (PIPER, "8bit", "must be one of fp32"),
        ("mlx-audio:owner/name", "bf16", "has no effect"),
    ],
)
def test_a_precision_that_is_not_offered_is_refused(manifest, out, command, model, precision, said):
    source = [manifest, "-o", out] if command in ("run", "plan") else []
    result = invoke(command, *source, "--model", model, "--precision", precision)
    assert result.exit_code == 2 and f"--precision {said}" in result.stderr


@pytest.mark.parametrize(
    "line",
    [
        'precision = "4bit"',
        'clone_mode = "4bit"',
        'voices.a = {ref_audio = "a.wav", mode = "4bit"}',
    ],
)
def test_a_job_file_that_asks_for_what_is_not_offered_is_named_with_its_line(manifest, line):
    write_clip(manifest.with_name("a.wav"))
    (job := manifest.with_name("job.toml")).write_text(f'source = "{manifest.name}"\n{line}\n')
    with pytest.raises(InputError, match=r"job\.toml, line 2: .*4bit"):
        plan(job)


def test_a_flag_that_overrides_a_job_file_is_named_as_a_flag(manifest):
    (job := manifest.with_name("job.toml")).write_text('source = "rows.jsonl"\nprecision = "fp32"')
    with pytest.raises(InputError, match=r"^--precision must be"):
        plan(job, precision="4bit")


def test_a_family_has_its_own_clone_modes(manifest):
    write_clip(manifest.with_name("clip.wav"))
    clone = {"text": "See you at noon.", "ref_audio": "clip.wav", "lang": "en"}
    rows = [clone, clone | {"clone_mode": "Continue", "ref_text": "Hello."}]
    rows += [{"text": "No clip here.", "clone_mode": mode} for mode in ("icl", "timber")]
    rows += [clone | {"clone_mode": mode} for mode in ("continue", "icl")]
    scripts, bad = planned(write_jsonl(manifest, rows), model=WHISTLE)
    assert [script.voice.mode for script in scripts] == ["timbre", "continue", "named"]
    assert "Its modes are timbre, continue" in bad[0].problem
    assert "exact transcript" in bad[1].problem and "or clone in mode timbre" in bad[1].problem
    assert "cannot clone in mode icl" in bad[2].problem


def test_a_family_says_which_voices_guidance_moves(manifest):
    [warning] = plan(manifest, model=WHISTLE, guidance=2).warnings.keys() - plan(manifest).warnings
    assert warning == "guidance has no effect on this voice: it needs one in mode continue."
    assert warning not in plan(manifest, model=TONE, guidance=2).warnings


def test_optional_weights_join_a_corpus_with_the_first_row_that_needs_them(
    manifest, out, monkeypatch
):
    def revisions(*rows):
        make(write_rows(manifest, rows), out, model=WHISTLE)
        return open_corpus(out).state.models[0].revisions

    write_clip(manifest.with_name("clip.wav"))
    assert revisions(PLAIN) == {"model": WHISTLE}
    assert revisions(PLAIN, CLONED) == {"model": WHISTLE, "vocoder": "1"}
    assert invoke("verify", out, "--replay", 2).exit_code == 0
    monkeypatch.setenv("WHISTLE_VOCODER", "2")
    with pytest.raises(InputError, match="vocoder: revision was 1, now 2"):
        revisions(PLAIN, CLONED)


def test_a_speaker_encoder_that_a_plugin_does_not_report_binds_by_its_content(manifest, out):
    first, moved = (manifest.with_name(name) for name in ("first", "moved"))
    first.mkdir()
    (first / "embedding_model.ckpt").write_bytes(b"weights")
    make(manifest, out, part="1/4", speaker_encoder=first)
    recorded = open_corpus(out).state.models[0].revisions
    assert (
        recorded["speaker_encoder"] == "sha256:b60b7f34f450bd0e39d910f5"
    )  # as release 665b4e7 has it
    make(manifest, out, part="2/4", speaker_encoder=first.rename(moved))
    assert len(by_id(out)) == 6
    (moved / "embedding_model.ckpt").write_bytes(b"others")
    for encoder in (moved, None):
        with pytest.raises(InputError, match="speaker_encoder: revision was"):
            make(manifest, out, speaker_encoder=encoder)


def test_a_plugin_that_declares_no_transcript_modes_is_judged_by_their_names(manifest):
    write_clip(manifest.with_name("clip.wav"))
    info = replace(family(TONE).describe(TONE), clone_modes=("icl_long", "vector"))
    rows = [CLONED | {"id": mode, "clone_mode": mode} for mode in info.clone_modes]
    [script], [bad] = planned(write_jsonl(manifest, rows), info)
    assert script.id == "vector" and "exact transcript" in bad.problem


def test_a_mistyped_clone_mode_is_named_whatever_the_model(manifest):
    _, [bad] = planned(write_jsonl(manifest, [PLAIN | {"clone_mode": "ickl"}]), model=PIPER)
    assert bad.problem.startswith("clone_mode 'ickl' is not a mode of")


def test_doctor_runs_a_familys_own_test():
    assert invoke("doctor", "--model", TONE).exit_code == 0
    result = invoke("doctor", "--model", WHISTLE)
    assert result.exit_code == 1 and "pitch     FAIL: too low" in result.stdout


def test_a_worker_with_weights_that_were_not_prepared_stops_the_job(manifest, out, monkeypatch):
    import whistle_engine

    load = whistle_engine.load
    monkeypatch.setattr(whistle_engine, "load", lambda o: load(replace(o, components=("vocoder",))))
    with pytest.raises(ModelError, match="Give each worker the same files"):
        make(manifest, out, model=WHISTLE)
