"""The real command, stopped at bad moments."""

import json
import os
import random
import signal
import time

import pytest

from maya_batch.corpus.reader import open_corpus
from maya_batch.corpus.verify import verify
from maya_batch.errors import InputError
from tests.support.runs import (
    by_id,
    finish,
    invoke,
    is_alive,
    make,
    sounds,
    started,
    visible_rows,
    wait_for,
    write_rows,
)

FAULTS = {"r4": "Be SILENT ONCE here.", "r8": "Hit the CAP each time.", "r20": "Hit a CAP ONCE."}


def test_kills_at_random_moments_change_nothing(manifest, out, journal, unbroken):
    """`benchmarks/endurance.py kills` does this a hundred times."""
    write_rows(manifest, 150, **FAULTS)
    chance = random.Random(5)
    for workers in (1, 3, 2):
        made = len(by_id(out))
        with started(manifest, out, "--workers", workers, TONE_STEP_SECONDS=0.02) as run:
            wait_for(lambda made=made: len(by_id(out)) > made)
            time.sleep(chance.random() * 0.2)
            run.kill()
            finish(run)
        wait_for(lambda: not any(is_alive(pid) for pid, _ in journal.events("load")))
        visible_rows(out), visible_rows(out, "rejected")
    assert 0 < len(by_id(out)) < 149
    make(manifest, out)
    assert sounds(out) == unbroken(manifest)
    assert list(verify(open_corpus(out))) == []
    assert list((out / ".state" / "staging").iterdir()) == []


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_hung_run_cleanly_and_says_how_to_resume(manifest, out, journal, stop):
    write_rows(manifest, r3="Now HANG on.")
    with started(manifest, out) as run:
        wait_for(lambda: "Now HANG on." in journal.spoken())
        os.killpg(run.pid, stop) if stop == signal.SIGINT else run.send_signal(stop)
        status, errors = finish(run)
    assert status == 130 and "Traceback" not in errors
    assert f"maya-batch run {manifest} -o {out} --model" in errors
    assert list(by_id(out)) == ["r0", "r1", "r2"]
    assert not is_alive(journal.events("load")[0][0])


def test_a_live_run_shows_in_status_and_holds_its_settings(manifest, out, journal):
    def status():
        return json.loads(invoke("status", out, "--json").stdout)

    write_rows(manifest, r1="Now HANG on for as long as it may take, and then for longer still.")
    with started(manifest, out, TONE_STEP_SECONDS=0.15) as run:
        wait_for(lambda: len(journal.spoken()) == 3)
        figures = wait_for(lambda: (figures := status())["speed"] and figures)
        assert (figures["state"], figures["shards_done"]) == ("running", 0)
        assert 0 < figures["progress"] < 1 and figures["seconds_left"] > 0
        with pytest.raises(InputError, match="--seed"):
            make(manifest, out, seed=1)
        with pytest.raises(InputError, match="Another run"):
            make(write_rows(manifest), out)
        run.kill()
    assert status()["state"] == "unfinished"
    wait_for(lambda: not is_alive(journal.events("load")[0][0]))


def test_two_runs_on_one_folder_share_the_work(manifest, out, journal, unbroken):
    write_rows(manifest, 60)
    slow = {"TONE_STEP_SECONDS": 0.1}
    with started(manifest, out, **slow) as one, started(manifest, out, **slow) as other:
        assert finish(one)[0] == finish(other)[0] == 0
    assert len(journal.spoken()) == 60
    assert len({pid for pid, _ in journal.events("speak")}) == 2
    assert sounds(out) == unbroken(manifest)
