import os
import signal
from dataclasses import replace

from maya_batch.engines import family
from maya_batch.job import Job
from maya_batch.workers.gpus import sharing_notice, visible_gpus
from tests.support.runs import TONE, finish, sounds, started, wait_for, write_rows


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
    assert "--memory-gb with 1/2" in sharing_notice(job, gpu, gpus=2)
    assert sharing_notice(job, gpu, gpus=3) is None
    assert sharing_notice(job, cpu, gpus=0) is None
    assert sharing_notice(replace(job, memory_gb=20), gpu, gpus=1) is None
