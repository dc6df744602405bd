"""A run whose device fills or fails goes on by itself where it can, and else says how."""

import time
from dataclasses import replace

import pytest

import maya_batch
from maya_batch.corpus.reader import open_corpus
from maya_batch.engines import family
from maya_batch.engines.base import EngineOptions
from maya_batch.engines.memory import DeviceTooSmallError
from maya_batch.errors import DeviceMemoryError
from maya_batch.job import Job
from maya_batch.running import recovery
from maya_batch.running.recovery import Recovery
from maya_batch.synthesis.failures import crash_failure, hardware_failure
from maya_batch.synthesis.task import Task
from tests.support.runs import SEATED, TONE, by_id, command, make, sounds, write_rows

FULL = "This will OOM now."  # above a batch of 2
WATCHDOG = "[METAL] Command buffer execution failed: Impacting Interactivity"


def test_an_invariant_engine_halves_its_batch_until_it_fits(manifest, out, journal, unbroken):
    write_rows(manifest, 20, r4=FULL, r17=FULL)
    status, errors = command(manifest, out, "--model", SEATED, "--batch-size", 8)
    assert status == 0 and "Traceback" not in errors, errors
    card = (out / "README.md").read_text()
    for was, now in (8, 4), (4, 2):
        line = f"ran out at a batch of {was}, so the run goes on with {now}."
        assert errors.count(line) == card.count(line) == 1
    assert min(receipt.batch_size for receipt in open_corpus(out).receipts.values()) == 2
    assert sounds(out) == unbroken(manifest, model=SEATED, batch_size=1)


def test_an_abort_for_memory_is_mended_too_and_stops_at_one_seat():
    setup, said = family(SEATED).prepare(EngineOptions(SEATED)), []
    worker, task = Recovery(setup, True, said.append), Task(Job(""), {}, ())
    error, sizes = crash_failure("signal 6", "what(): cudaMallocAsync failed: out of memory"), []
    while worker.shrink(error, task):
        assert worker.shrink(error, task)  # another shard of the same batch
        task = worker.ready(task, lambda _: None)
        sizes.append(task.job.batch_size)
    assert sizes == [2, 1] and len(said) == 2
    assert "already at --batch-size 1" in str(worker.final(error))


def test_a_card_with_no_room_for_one_seat_is_waited_for_and_not_shrunk_for():
    setup = family(SEATED).prepare(EngineOptions(SEATED))
    error = hardware_failure(DeviceTooSmallError("Other programs hold it."))
    assert not Recovery(setup, True, print).shrink(error, Task(Job(""), {}, ()))
    assert str(error.final).startswith("Other programs hold it. No row")


def test_any_other_engine_keeps_its_batch_and_gives_the_flags(manifest, out, monkeypatch, journal):
    from maya_batch.workers.processes import ProcessWorker

    prepare = ProcessWorker.prepare
    monkeypatch.setattr(
        ProcessWorker, "prepare", lambda *args: replace(prepare(*args), lower_memory_gb=7.5)
    )
    write_rows(manifest, 2, r1=FULL)
    with pytest.raises(DeviceMemoryError, match=r"with --batch-size 2 --memory-gb 7\.5\. Rows not"):
        maya_batch.run(manifest, output=out, model=TONE, progress=False)
    assert not open_corpus(out).state.history and not by_id(out, "rejected")


@pytest.mark.parametrize("model", [TONE, SEATED])
@pytest.mark.parametrize("during", ["load", "speech"])
def test_a_passing_fault_is_tried_again_after_a_pause(manifest, out, monkeypatch, model, during):
    import tone_engine

    holder, name = (tone_engine, "load") if during == "load" else (tone_engine.ToneEngine, "_say")
    real, calls = getattr(holder, name), []

    def failing_twice(*arguments):
        calls.append(time.monotonic())
        if len(calls) <= 2:
            raise RuntimeError(WATCHDOG)
        return real(*arguments)

    monkeypatch.setattr(holder, name, failing_twice)
    monkeypatch.setattr(recovery, "PAUSE_SECONDS", (0.3, 0.3))
    assert make(write_rows(manifest, 2), out, model=model).rows == 2
    assert calls[1] - calls[0] >= 0.3 <= calls[2] - calls[1]


def test_what_an_engine_chose_is_said_once_and_kept_in_the_card(manifest, out, monkeypatch, capsys):
    import seated_engine

    def prepare(options, real=seated_engine.prepare):
        return replace(real(options), batch_size=2, notices=("The GPU is crowded.",))

    with monkeypatch.context() as patch:
        patch.setattr(seated_engine, "prepare", prepare)
        make(manifest, out, model=SEATED, limit=6, progress=True)
    assert capsys.readouterr().err.count("The GPU is crowded.") == 1
    make(manifest, out, model=SEATED)
    assert (out / "README.md").read_text().count("`After 0 shards: The GPU is crowded.`") == 1
    sizes = [receipt.batch_size for receipt in open_corpus(out).receipts.values()]
    assert sizes == [2, 2, 4, 4]  # the next run has the card to itself
