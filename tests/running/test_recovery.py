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
from tests.support.runs import SEATED, TONE, by_id, make, sounds, write_rows

FULL = "This will OOM now."  # above a batch of 2
WATCHDOG = "[METAL] Command buffer execution failed: Impacting Interactivity"


def test_an_invariant_engine_halves_its_batch_until_it_fits(manifest, out, capsys, unbroken):
    write_rows(manifest, 20, r4=FULL, r17=FULL)
    maya_batch.run(manifest, output=out, model=SEATED, batch_size=8, shard_size=3)
    errors, card = capsys.readouterr().err, (out / "README.md").read_text()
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


@pytest.fixture
def broken_load(tmp_path, monkeypatch):
    """Gives `--model` for the seated engine, with a line of Python run before each load."""

    def model(line):
        (info := tmp_path / "broken-1.0.dist-info").mkdir()
        (info / "METADATA").write_text("Name: broken\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text("[maya_batch.engines]\nbroken = broken_engine\n")
        (tmp_path / "broken_engine.py").write_text(
            "import os, seated_engine\nfrom seated_engine import describe, prepare\n"
            "from maya_batch.engines.memory import DeviceTooSmallError\n"
            f"def load(options):\n    {line}\n    return seated_engine.load(options)\n"
        )
        monkeypatch.syspath_prepend(tmp_path)
        return "broken:test@8000"

    return model


def test_an_abort_for_memory_during_the_load_is_mended(manifest, out, broken_load):
    model = broken_load("if not options.batch_size: os.write(2, b'out of memory'); os._exit(6)")
    assert maya_batch.run(manifest, output=out, model=model, progress=False).rows == 10
    assert "goes on with 2" in open_corpus(out).state.history[0]


def test_a_busy_gpu_leaves_its_shards_to_the_others(manifest, out, broken_load, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    log, on_1 = str(out / ".state" / "log.txt"), "os.environ['CUDA_VISIBLE_DEVICES'] == '1'"
    model = broken_load(
        f"if {on_1}: raise DeviceTooSmallError('Others hold it.')\n"
        f"    while 'Worker 2: Others' not in open({log!r}).read(): os.system('sleep 0.1')"
    )
    flags = {"workers": 2, "shard_size": 5, "progress": False}
    assert maya_batch.run(manifest, output=out, model=model, **flags).rows == 10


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
