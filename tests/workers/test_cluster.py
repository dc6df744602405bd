"""A real Dask scheduler and workers, all held to 127.0.0.1."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from maya_batch.engines.base import Sampling, Voice
from maya_batch.job import Job
from maya_batch.script import Script
from maya_batch.settings.clones import reference
from maya_batch.synthesis.task import Task
from maya_batch.workers.cluster import _with_clips
from tests.support.runs import by_id, command, finish, sounds, started, wait_for, write_rows

pytest.importorskip("distributed")

GUARD = Path(__file__).parents[1] / "support" / "loopback"
PRIVATE = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class DaskWorkers:
    def __init__(self, folder, processes):
        self._folder, self._processes = folder, processes
        contact = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", contact)
        wait_for(lambda: contact.exists() and contact.read_text().endswith("}"))
        self.address = json.loads(contact.read_text())["address"]

    def add_worker(self):
        flags = ["--no-nanny", "--nthreads", "2", "--memory-limit", "0"]
        return self._start("worker", self.address, *flags, "--local-directory", self._folder)

    def _start(self, role, *flags):
        process = subprocess.Popen(
            [sys.executable, "-m", f"distributed.cli.dask_{role}", *flags, *PRIVATE],
            env=os.environ | {"TONE_STEP_SECONDS": "0.1"},
            cwd=self._folder,
        )
        self._processes.enter_context(process)
        self._processes.callback(process.kill)
        return process


@pytest.fixture
def cluster(tmp_path, monkeypatch, journal):
    refused = tmp_path / "refused"
    monkeypatch.setenv("LOOPBACK_LOG", str(refused))
    monkeypatch.setenv("PYTHONPATH", str(GUARD), prepend=os.pathsep)
    guarded = "import sys; sys.modules['sitecustomize']._guard"
    subprocess.run([sys.executable, "-c", guarded], check=True)
    (tmp_path / "cluster").mkdir()
    with ExitStack() as processes:
        yield DaskWorkers(tmp_path / "cluster", processes)
    assert not refused.exists(), refused.read_text()


def test_a_cluster_loses_a_worker_takes_in_another_and_makes_the_same_audio(
    cluster, manifest, out, journal, unbroken
):
    def speakers():
        return {pid for pid, _ in journal.events("speak")}

    write_rows(manifest, 120, r5="Be SILENT ONCE here.", r7="This will RAISE now.")
    doomed, survivor = cluster.add_worker(), cluster.add_worker()
    coordinator_has_no_backend = {"TONE_BROKEN": "prepare"}
    with started(manifest, out, "--dask", cluster.address, **coordinator_has_no_backend) as run:
        wait_for(lambda: len(speakers()) == 2 or run.poll() is not None)
        doomed.kill()
        newcomer = cluster.add_worker()
        status, errors = finish(run)
    assert status == 3, errors
    assert list(by_id(out, "rejected")) == ["r7"]
    assert sounds(out) == unbroken(manifest)
    loaded = sorted(pid for pid, _ in journal.events("load"))
    assert loaded == sorted([doomed.pid, survivor.pid, newcomer.pid])


def test_an_address_with_no_scheduler_is_bad_input(cluster, manifest, out):
    cluster.scheduler.kill()
    patience = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "1s"}
    status, errors = command(manifest, out, "--dask", cluster.address, **patience)
    assert status == 2 and "cannot reach a Dask scheduler" in errors
    assert not out.exists()


def test_clips_travel_with_the_task(tmp_path):
    (tmp_path / "clip.wav").write_bytes(b"a recording")
    voice = Voice("mira", mode="spk", reference=reference(tmp_path / "clip.wav", None, None))
    script = Script("a", "Hi.", "Hi.", "en", voice, 0, ("Hi.",), Sampling(), "{}", 1)
    task = _with_clips(Task(Job(""), {}, (script,)))
    (tmp_path / "clip.wav").unlink()
    assert task.scripts[0].voice.reference.read() == b"a recording"
