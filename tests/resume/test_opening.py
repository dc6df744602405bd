"""What a run accepts, what it refuses, and what it leaves behind."""

import json
import os
import shutil

import pytest

import maya_batch
from maya_batch.corpus.reader import open_corpus
from maya_batch.engines import family
from maya_batch.errors import (
    CircuitBreakerError,
    DeviceMemoryError,
    DiskError,
    InputError,
    ModelError,
)
from maya_batch.planning import Planner
from maya_batch.running import host, run_job
from maya_batch.settings import load_job
from tests.support.runs import (
    TONE,
    by_id,
    invoke,
    is_alive,
    make,
    snapshot,
    sounds,
    wait_for,
    write_rows,
)


def test_the_command_makes_a_corpus_and_says_what_it_made(manifest, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = invoke("run", manifest, "--model", TONE)
    assert result.exit_code == 0
    assert "Licence: Tone: CC0-1.0" in result.stderr
    assert "10 rows" in result.stderr and "Stop reasons: end 10" in result.stderr
    assert list(by_id(tmp_path / "outputs" / "rows")) == [f"r{n}" for n in range(10)]
    assert "Shard 0 committed" in (tmp_path / "outputs/rows/.state/log.txt").read_text()


def test_a_loaded_engine_can_be_timed_in_silence(manifest, out, journal, capfd):
    job = load_job(manifest, output=out, model=TONE, shard_size=4)
    result = run_job(job, engine=family(TONE).load(job.engine_options), progress=False)
    assert capfd.readouterr() == ("", "")
    assert len(journal.events("load")) == 1
    assert (result.made.rows, result.figures) == (10, {"steps": 10})
    assert result.seconds["wall"] > result.seconds["generation"] > 0
    assert all(seconds > 0 for seconds in result.seconds.values())


def test_a_finished_job_neither_loads_the_model_nor_reads_the_manifest(
    manifest, out, journal, monkeypatch
):
    make(manifest, out)
    journal.clear()
    before = snapshot(out, "[dR]*/**/*") | snapshot(out, "README.md")
    monkeypatch.delattr(Planner, "rows")
    result = make(manifest, out, shard_size=None)
    assert (result.rows, result.made.rows, journal.events("load")) == (10, 0, [])
    assert snapshot(out, "[dR]*/**/*") | snapshot(out, "README.md") == before


@pytest.mark.parametrize("flags", [{}, {"gap_seconds": 2}, {"max_frames": 40}])
def test_plan_and_the_frozen_plan_expect_the_same_length(manifest, out, flags):
    write_rows(manifest, 4, r1="The ferry left early. " * 40)
    flags |= {"model": TONE, "piece_seconds": 2}
    made = make(manifest, out, **flags).audio_seconds
    frozen = sum(span.expected_seconds for span in open_corpus(out).state.plan.shards)
    assert frozen == pytest.approx(maya_batch.plan(manifest, **flags).seconds, abs=0.01)
    assert frozen == pytest.approx(made, rel=0.3)


def test_defaults_are_settled_once_and_a_new_device_is_recorded(tmp_path, out, monkeypatch):
    manifest = write_rows(tmp_path / "rows.jsonl", 150)
    make(manifest, out, shard_size=None, precision="8bit", part="1/2")
    size = open_corpus(out).settings["shard_size"]
    assert 250 < open_corpus(out).receipts[0].tally.audio_seconds < 400
    monkeypatch.setenv("TONE_DEVICE", "big")
    make(manifest, out, shard_size=None)
    corpus = open_corpus(out)
    assert (corpus.settings["shard_size"], corpus.settings["precision"]) == (size, "8bit")
    assert [receipt.batch_size for receipt in corpus.receipts.values()] == [4, 8]
    assert "device: was CPU, now big" in corpus.state.history[0]


@pytest.mark.parametrize("lowered", [{"batch_size": 2}, {"memory_gb": 2}])
def test_out_of_memory_names_the_setting_and_the_job_goes_on_with_it(manifest, out, lowered):
    write_rows(manifest, r4="This will OOM now.", r9="This will OOM too.")
    with pytest.raises(DeviceMemoryError, match="--batch-size"):
        make(manifest, out)
    assert len(by_id(out)) == 3
    make(manifest, out, part="2/2", **lowered)
    assert make(manifest, out).rows == 10
    assert [receipt.batch_size for receipt in open_corpus(out).receipts.values()] == [4, 2, 2, 2]
    assert "After 1 shard: --batch-size: was 4, now 2" in (out / "README.md").read_text()


def test_bad_rows_stop_the_run_before_the_model_and_leave_nothing(manifest, tmp_path, monkeypatch):
    monkeypatch.setenv("TONE_BROKEN", "prepare")
    write_rows(manifest, r2="", r7=" ")
    result = invoke("run", manifest, "--model", TONE, "-o", tmp_path / "new" / "corpus")
    assert result.exit_code == 2
    assert "line 3" in result.stderr and "line 8" in result.stderr
    assert list(tmp_path.iterdir()) == [manifest]


def test_skipped_rows_are_recorded_until_they_are_mended(manifest, out):
    write_rows(manifest, r2="")
    flags = ("run", manifest, "--model", TONE, "-o", out)
    assert invoke(*flags, "--skip-bad-rows").exit_code == 3
    assert by_id(out, "rejected")["r2"]["problem"].startswith("bad_row: line 3: ")
    assert invoke(*flags, "--skip-bad-rows").exit_code == 3
    assert invoke(*flags).exit_code == 2
    write_rows(manifest)
    assert invoke(*flags).exit_code == 0
    assert (len(by_id(out)), by_id(out, "rejected")) == (10, {})


@pytest.mark.parametrize("stage", ["prepare", "load"])
def test_a_run_that_made_nothing_does_not_block_the_corrected_one(
    manifest, out, monkeypatch, unbroken, stage
):
    monkeypatch.setenv("TONE_BROKEN", stage)
    with pytest.raises(ModelError):
        make(manifest, out, model="tone:wrong", seed=5, precision="bf16", batch_size=99)
    monkeypatch.delenv("TONE_BROKEN")
    make(manifest, out)
    assert sounds(out) == unbroken(manifest)
    corpus = open_corpus(out)
    assert (corpus.settings["precision"], corpus.state.work.batch_size) == ("fp32", 4)


def test_a_run_that_died_before_its_first_shard_need_not_plan_again(manifest, out, monkeypatch):
    monkeypatch.setenv("TONE_BROKEN", "load")
    with pytest.raises(ModelError):
        make(manifest, out)
    monkeypatch.delenv("TONE_BROKEN")
    monkeypatch.delattr(Planner, "rows")
    assert make(manifest, out).rows == 10


@pytest.mark.parametrize("name", ["README.md", "data/train-00000.parquet", ".state/theirs"])
def test_a_folder_that_is_no_corpus_is_left_alone(manifest, out, name):
    (out / name).parent.mkdir(parents=True)
    (out / name).write_text("mine")
    before = snapshot(out)
    with pytest.raises(InputError, match="not a corpus"):
        make(manifest, out)
    assert snapshot(out) == before


def test_a_folder_that_cannot_be_made_is_named(manifest):
    with pytest.raises(DiskError, match=r"Cannot write to .*rows\.jsonl/corpus"):
        make(manifest, manifest / "corpus")


def test_a_newer_format_is_refused(manifest, out):
    make(manifest, out)
    state = out / ".state" / "corpus.json"
    state.write_text(json.dumps(json.loads(state.read_text()) | {"format": 3}))
    with pytest.raises(InputError, match="newer maya-batch"):
        make(manifest, out)


def test_disk_space_is_checked_at_the_start(manifest, out, monkeypatch, journal, capfd):
    usage = shutil.disk_usage(manifest)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=1000))
    with pytest.raises(DiskError, match="too full for the next shard"):
        make(manifest, out)
    assert journal.events("load") == []
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=500_000))
    assert make(manifest, out, progress=True).rows == 10
    assert "has 0.5 MB free" in capfd.readouterr().err


def test_a_job_whose_first_rows_mostly_fail_is_stopped(tmp_path, out):
    rows = [{"id": f"r{n}", "text": "Please REFUSE this."} for n in range(80)]
    manifest = write_rows(tmp_path / "rows.jsonl", rows)
    with pytest.raises(CircuitBreakerError, match="--no-circuit-breaker"):
        make(manifest, out, shard_size=10)
    assert 20 <= len(by_id(out, "rejected")) <= 40
    assert make(manifest, out, shard_size=10, circuit_breaker=False).rejected == 80


def test_a_mac_is_kept_awake_for_as_long_as_the_run_lasts(tmp_path, monkeypatch):
    program, called = tmp_path / "caffeinate", tmp_path / "called"
    program.write_text(f'#!/bin/sh\necho $$ "$@" > {called}\nexec sleep 600\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setattr(host.sys, "platform", "darwin")
    with host.prevent_sleep():
        pid, *flags = wait_for(lambda: called.exists() and called.read_text().split())
        assert is_alive(pid) and flags == ["-i", "-s", "-w", str(os.getpid())]
    assert not is_alive(pid)
