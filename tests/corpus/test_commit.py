"""A write that fails at any step leaves a folder that resumes."""

import errno
import itertools
import os
import shutil
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pyarrow.parquet as pq
import pytest

from maya_batch.corpus.layout import CorpusLayout
from maya_batch.corpus.reader import open_corpus
from maya_batch.corpus.receipts import Ledger, staged_file, staging_folder
from maya_batch.corpus.verify import verify
from maya_batch.engines import family
from maya_batch.errors import DiskError
from maya_batch.running import run_job, shard_queue
from maya_batch.settings import load_job
from tests.support.runs import TONE, by_id, invoke, make, sounds, visible_rows, write_rows

STEPS = [(pq.ParquetWriter, "write_table"), (os, "fsync"), (os, "rename"), (os, "replace")]


@contextmanager
def failing(owner, name, at):
    """From its call number `at` on, that function finds the disk full."""
    real, calls = getattr(owner, name), itertools.count()

    def full(*arguments, **named):
        if next(calls) >= at:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return real(*arguments, **named)

    with mock.patch.object(owner, name, full):
        yield


def assert_resumes(manifest, out, expected, **flags):
    visible_rows(out), visible_rows(out, "rejected")
    make(manifest, out, **flags)
    assert sounds(out) == expected
    assert list(verify(open_corpus(out))) == []
    assert f"Rows kept: {len(by_id(out))}," in (out / "README.md").read_text()
    assert list((out / ".state" / "staging").iterdir()) == []


@pytest.mark.parametrize(("owner", "name"), STEPS, ids=[name for _, name in STEPS])
def test_every_single_write_of_a_run_may_fail(manifest, tmp_path, unbroken, owner, name):
    """That covers the plan, the state, staging, syncing, the receipt, both renames and the card."""
    flags = {"model": f"{TONE}@8000", "skip_bad_rows": True}
    expected = unbroken(write_rows(manifest, 5, r1="Hit the CAP.", r4=""), **flags)
    for at in itertools.count():
        out = tmp_path / str(at)
        try:
            with failing(owner, name, at):
                make(manifest, out, **flags)
            break
        except DiskError as error:
            assert "is full" in str(error)
        assert_resumes(manifest, out, expected, **flags)
    assert at >= 2


@pytest.mark.parametrize("at", range(4))
def test_a_redo_that_fails_half_way_loses_no_row(manifest, out, unbroken, at):
    make(write_rows(manifest, 3, r1="Hit the CAP."), out)
    write_rows(manifest, 3)
    with pytest.raises(DiskError), failing(os, "replace", at + 1):
        make(manifest, out, redo_changed=True)
    assert_resumes(manifest, out, unbroken(manifest), redo_changed=True)


def test_ctrl_c_during_a_write_leaves_whole_shards(manifest, out, unbroken):
    expected, write, calls = unbroken(manifest), pq.ParquetWriter.write_table, itertools.count()

    def interrupted(*arguments):
        if next(calls) == 1:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        write(*arguments)

    with mock.patch.object(pq.ParquetWriter, "write_table", interrupted):
        result = invoke("run", manifest, "-o", out, "--model", TONE, "--shard-size", 3)
    assert result.exit_code == 130
    assert len(by_id(out)) in (3, 6)
    assert_resumes(manifest, out, expected)


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small filesystem is not permitted here")
    yield disk
    subprocess.run(["umount", disk], check=True)


def test_a_really_full_disk_stops_cleanly_and_the_job_ends_as_shards_move_away(
    manifest, small_disk, tmp_path, unbroken
):
    out, elsewhere = small_disk / "corpus", tmp_path / "elsewhere" / "data"
    elsewhere.mkdir(parents=True)
    write_rows(manifest, 30)
    for stops in range(10):
        result = invoke("run", manifest, "-o", out, "--model", TONE, "--shard-size", 3)
        assert visible_rows(out)
        assert ("Missing" in result.stderr) == (stops > 0)
        for shard in (out / "data").iterdir():
            assert not (elsewhere / shard.name).exists()
            shutil.move(shard, elsewhere)
        if result.exit_code == 0:
            break
        assert result.exit_code == 1 and "is full" in result.stderr
    assert stops > 0 and sounds(elsewhere.parent) == unbroken(manifest)


def test_a_read_only_disk_is_named_and_can_still_be_read(manifest, small_disk):
    out = small_disk / "corpus"
    make(manifest, out, part="1/4")
    subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    with pytest.raises(DiskError, match=r"Cannot write to .*Read-only"):
        make(manifest, out)
    assert invoke("status", out).exit_code == invoke("verify", out).exit_code == 0


def test_the_second_commit_of_a_shard_changes_nothing(manifest, out):
    make(manifest, out)
    layout, before = CorpusLayout(out), sounds(out)
    late = staging_folder(layout.staging)
    staged_file(late, "data").write_bytes(b"another take")
    assert not Ledger(layout).commit(late, replace(open_corpus(out).receipts[0], retries=9))
    assert sounds(out) == before and open_corpus(out).receipts[0].retries == 0
    assert not late.exists()


def test_two_runs_damage_nothing_even_where_shard_locks_do_not_work(
    manifest, out, monkeypatch, unbroken
):
    expected = unbroken(write_rows(manifest, 30))
    monkeypatch.setattr(shard_queue, "try_lock", lambda *_: mock.Mock(lock_file=Path(out, "none")))
    job = load_job(manifest, output=out, model=TONE, shard_size=3)

    def run(_):
        return run_job(job, engine=family(TONE).load(job.engine_options), progress=False)

    with ThreadPoolExecutor(2) as threads:
        results = list(threads.map(run, range(2)))
    assert sum(result.made.rows for result in results) == 30
    assert sounds(out) == expected and list(verify(open_corpus(out))) == []
