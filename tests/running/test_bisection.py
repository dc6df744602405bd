"""Rows and engines that raise, crash or hang."""

import pytest

from maya_batch.errors import MayaBatchError
from maya_batch.running import bisection
from tests.support.runs import by_id, command, invoke, make, sounds, write_rows


def test_rows_that_raise_are_rejected_and_the_rest_are_as_ever(manifest, out, unbroken):
    healthy = unbroken(manifest)
    write_rows(manifest, r2="This will RAISE now.", r7="So will RAISE this.")
    result = make(manifest, out, shard_size=10)
    assert result.problems == {"engine_error": 2}
    assert "told to fail" in by_id(out, "rejected")["r7"]["problem"]
    assert {k: v for k, v in sounds(out).items() if v[0] == "data"}.items() < healthy.items()
    assert "Traceback" in (out / ".state" / "log.txt").read_text()


def test_a_row_too_big_for_a_batch_of_one_is_rejected(manifest, out, monkeypatch):
    import tone_engine

    monkeypatch.setattr(tone_engine, "FITTING_BATCH", 0)
    assert make(write_rows(manifest, r2="This will OOM now."), out, batch_size=1).rejected == 1


def test_a_broken_engine_stops_the_job_and_blames_no_row(manifest, out, monkeypatch):
    monkeypatch.setenv("TONE_BROKEN", "speak")
    result = invoke("run", manifest, "-o", out, "--model", "tone:test")
    assert result.exit_code == 1
    assert "fails whatever it is asked" in result.stderr and "Traceback" not in result.stderr
    assert sounds(out) == {}


def test_the_search_for_bad_rows_has_an_end(manifest, out, monkeypatch):
    monkeypatch.setattr(bisection, "MAX_ENGINE_ERRORS", 2)
    write_rows(manifest, **{f"r{n}": "This will RAISE now." for n in range(5)})
    with pytest.raises(MayaBatchError, match="3 rows of one shard break the engine"):
        make(manifest, out, shard_size=10)


@pytest.mark.parametrize(("word", "said"), [("CRASH", "signal 9"), ("HANG", "no progress for 3 s")])
def test_a_row_that_kills_or_hangs_its_worker_cannot_end_the_job(manifest, out, word, said):
    write_rows(manifest, 3, r1=f"This will {word} now.")
    status, errors = command(manifest, out, "--shard-size", 1, "--stall-seconds", 3)
    assert status == 3 and said in errors and "Traceback" not in errors
    assert list(by_id(out)) == ["r0", "r2"]
    assert said in by_id(out, "rejected")["r1"]["problem"]
