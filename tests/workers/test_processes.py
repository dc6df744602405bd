import os
import signal
from contextlib import closing
from dataclasses import replace

import pytest

import maya_batch
from maya_batch.corpus.reader import open_corpus
from maya_batch.engines import family
from maya_batch.errors import ModelError
from maya_batch.job import Job
from maya_batch.synthesis.task import Task
from maya_batch.workers import processes
from maya_batch.workers.gpus import sharing_notice, visible_gpus, workers_to_a_gpu
from tests.support import hasty_stalls
from tests.support.runs import (
    SEATED,
    TONE,
    by_id,
    command,
    finish,
    is_alive,
    sounds,
    started,
    wait_for,
    write_rows,
)

FAULTY = "faulty:test"


def test_each_worker_gets_a_gpu_and_a_dead_ones_shard_is_taken_up(manifest, out, journal, unbroken):
    write_rows(manifest, 60)
    machine = {"CUDA_VISIBLE_DEVICES": "4,7", "TONE_STEP_SECONDS": 0.1}
    with started(manifest, out, "--workers", 2, **machine) as run:
        wait_for(lambda: len({pid for pid, _ in journal.events("speak")}) == 2)
        (victim, gpu), (_, other_gpu) = journal.events("load")
        os.kill(victim, signal.SIGKILL)
        status, errors = finish(run)
    assert status == 0 and "signal 9" in errors
    assert {gpu, other_gpu} == {"4", "7"}
    assert [name for _, name in journal.events("load")[2:]] == [gpu]
    assert sounds(out) == unbroken(manifest)


@pytest.fixture
def hasty(monkeypatch, journal):
    monkeypatch.setattr(processes.ProcessWorker, "_wait_until_free", hasty_stalls.wait_until_free)


@pytest.mark.usefixtures("hasty")
@pytest.mark.parametrize("call", ["prepare", "load"])
def test_the_work_of_a_worker_that_hangs_as_it_opens_the_model_goes_to_another(
    manifest, out, monkeypatch, journal, unbroken, call
):
    faults = {"FAULTY_GPU": "4", "FAULTY_HANG": call, "FAULTY_AWAIT": "1 hang"}
    for name, value in {"CUDA_VISIBLE_DEVICES": "4,7", **faults}.items():
        monkeypatch.setenv(name, value)
    maya_batch.run(manifest, output=out, model=FAULTY, workers=2, shard_size=3, progress=False)
    assert sounds(out) == unbroken(manifest)
    assert {is_alive(pid) for pid, _ in journal.events("hang")} == {False}


def test_a_run_ends_when_every_load_crashes_and_blames_no_row(manifest, out, journal):
    status, errors = command(manifest, out, "--model", FAULTY, FAULTY_CRASH="load")
    assert status == 1 and "Cannot open faulty:test: the worker process was ended" in errors
    assert "no row is to blame" in errors and not by_id(out, "rejected")
    assert len(journal.events("crash")) == 2


def test_a_download_outlasts_the_limit_that_ends_a_hung_load(tmp_path, monkeypatch, journal):
    monkeypatch.setattr(processes, "_MIN_LOAD_SECONDS", 0)
    monkeypatch.setenv("FAULTY_DOWNLOAD_SECONDS", "3")
    monkeypatch.setenv("FAULTY_HANG", "load")
    job = Job("", model=FAULTY, stall_seconds=0.1)
    with closing(processes.ProcessWorker(None, load_seconds=2)) as worker:
        worker.prepare(Job("", model=FAULTY))  # with a long limit, so its imports may be slow
        with pytest.raises(ModelError, match="stalled: no progress for 2 s"):
            worker.run_task(Task(job, {}, ()), tmp_path, lambda _: None)
        [(hung, _)] = journal.events("hang")  # which comes after the download
        assert not is_alive(hung)


def test_gpus_are_listed_by_the_driver_unless_the_environment_names_some(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert visible_gpus() == []
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho GPU-a\necho GPU-b\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    assert visible_gpus() == ["GPU-a", "GPU-b"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert visible_gpus() == []


def test_workers_that_share_a_gpu_are_told_how_to_share_its_memory():
    job = Job("", model=TONE, workers=3)
    cpu = family(TONE).prepare(job.engine_options)
    gpu = replace(cpu, device="H100")
    assert [workers_to_a_gpu(job, gpu, gpus) for gpus in (0, 2, 3)] == [3, 2, 1]
    assert workers_to_a_gpu(job, cpu, 0) == workers_to_a_gpu(replace(job, memory_gb=9), gpu, 1) == 1
    assert "--memory-gb with 1/2" in sharing_notice(gpu, 2)
    assert "--memory-gb 38." in sharing_notice(replace(gpu, usable_gb=77), 2)


def test_invariant_workers_divide_a_gpu_unasked(manifest, out, monkeypatch, unbroken):
    prepare = processes.ProcessWorker.prepare
    monkeypatch.setattr(
        processes.ProcessWorker,
        "prepare",
        lambda *arguments: replace(prepare(*arguments), device="H100", usable_gb=7),
    )
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    maya_batch.run(manifest, output=out, model=SEATED, workers=2, shard_size=3, progress=False)
    corpus = open_corpus(out)
    assert {receipt.batch_size for receipt in corpus.receipts.values()} == {3}  # a seat to a GB
    assert "each takes 3 GB" in corpus.state.history[0]
    assert sounds(out) == unbroken(manifest, model=SEATED)
