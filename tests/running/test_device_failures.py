"""Failures of the device and of the checks, for which no row is ever rejected."""

import itertools

import pytest

import maya_batch
from maya_batch.errors import DeviceError, DeviceMemoryError, ModelError
from maya_batch.quality.inspector import Inspector
from maya_batch.running.bisection import TaskRetrier
from maya_batch.synthesis import checker
from maya_batch.synthesis.failures import crash_failure
from maya_batch.synthesis.task import BlamelessError, TaskError
from tests.support.runs import SEATED, TONE, by_id, make, sounds, write_rows
from tests.support.stand_in_checks import make_heard

MODELS = [f"{TONE}@8000", SEATED]
ILLEGAL = "cudaGraphLaunch(graph_exec, stream_) failed: an illegal memory access was encountered"
WATCHDOG = (
    "libc++abi: terminating due to uncaught exception of type std::runtime_error: [METAL] Command "
    "buffer execution failed: Impacting Interactivity "
    "(0000000e:kIOGPUCommandBufferCallbackErrorImpactingInteractivity)"
)
UNLUCKY = "This row is unlucky."


def fail_engine(patch, raise_error, times=None):
    """Call `raise_error` at the row `UNLUCKY`, so that it looks like that row's fault."""
    import tone_engine

    say, failures = tone_engine.ToneEngine._say, itertools.count()

    def failing(engine, piece, started):
        if piece.text == UNLUCKY and (times is None or next(failures) < times):
            raise_error()
        return say(engine, piece, started)

    patch.setattr(tone_engine.ToneEngine, "_say", failing)


def fail_checks(patch, raise_error):
    inspect = Inspector.inspect

    def failing(inspector, speeches, labels):
        if UNLUCKY in labels:
            raise_error()
        return inspect(inspector, speeches, labels)

    patch.setattr(Inspector, "inspect", failing)


def raising(kind, *arguments):
    def raise_error():
        raise kind(*arguments)

    return raise_error


def failing_again_in_cleanup():
    try:
        raise RuntimeError("cuda error illegal address")
    finally:
        raise KeyError("seat")


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("fail", "raise_error", "final"),
    [
        (fail_engine, raising(RuntimeError, ILLEGAL), DeviceError),
        (fail_engine, failing_again_in_cleanup, DeviceError),
        (fail_engine, raising(DeviceError, "The card fell off the bus."), DeviceError),
        (fail_engine, raising(DeviceMemoryError, "It is full."), DeviceMemoryError),
        (fail_engine, raising(RuntimeError, "CUDA out of memory."), DeviceMemoryError),
        (fail_checks, raising(RuntimeError, ILLEGAL), DeviceError),
        (fail_checks, raising(DeviceMemoryError, "It is full."), DeviceMemoryError),
        (fail_checks, raising(IndexError, "no such letter"), ModelError),
    ],
)
def test_a_failure_that_follows_one_row_stops_the_run_and_rejects_nothing(
    manifest, out, monkeypatch, model, fail, raise_error, final
):
    write_rows(manifest, 4, r3=UNLUCKY)
    with monkeypatch.context() as patch:
        fail(patch, raise_error)
        with pytest.raises(final):
            make(manifest, out, model=model, batch_size=1)
    assert not by_id(out, "rejected")
    result = make(manifest, out, model=model, batch_size=1)
    assert (result.rows, result.rejected) == (4, 0)


@pytest.mark.parametrize("model", MODELS)
def test_a_passing_failure_changes_nothing(manifest, out, monkeypatch, unbroken, model):
    healthy = unbroken(write_rows(manifest, 6, r3=UNLUCKY), model=model)
    fail_engine(monkeypatch, raising(RuntimeError, ILLEGAL), times=2)
    monkeypatch.delattr(TaskRetrier, "_bisect")
    make(manifest, out, model=model)
    assert sounds(out) == healthy


def test_broken_checks_name_the_one_row_of_their_group(manifest, out, monkeypatch):
    fail_checks(monkeypatch, raising(IndexError, "no such letter"))
    with pytest.raises(ModelError, match=r"IndexError: no such letter.* judging r3\."):
        make_heard(write_rows(manifest, 6, r3=UNLUCKY), out, group_size=8, shard_size=6)


def test_a_recogniser_that_crashes_on_a_row_is_not_taken_for_the_engine(manifest, out, monkeypatch):
    fail_checks(monkeypatch, raising(IndexError))
    # A process that dies cannot say that it was in the checks.
    monkeypatch.setattr(checker, "checks_failure", lambda *_: TaskError("ended by signal 11"))
    write_rows(manifest, 6, r1="This will RAISE now.", r4=UNLUCKY)
    with pytest.raises(ModelError, match=r"recogniser.*signal 11.* judging r4\."):
        make_heard(manifest, out)
    assert list(by_id(out, "rejected")) == ["r1"]


def test_an_engine_that_breaks_on_a_retry_is_not_taken_for_the_recogniser(
    manifest, out, monkeypatch
):
    from tone_engine import ToneEngine

    def say(engine, piece, *others, real=ToneEngine._say):
        if piece.text == UNLUCKY and piece.attempt:
            raise IndexError("at this seed")
        return real(engine, piece, *others)

    monkeypatch.setattr(ToneEngine, "_say", say)
    make_heard(write_rows(manifest, 3, r1=UNLUCKY), out, lambda piece: piece.text == UNLUCKY)
    assert by_id(out, "rejected")["r1"]["problem"].startswith("engine_error")


def test_an_abort_is_the_devices_if_its_last_words_say_so(
    manifest, out, journal, monkeypatch, capfd
):
    write_rows(manifest, 2, r1="Now abort here.")
    monkeypatch.setenv("ABORTING_WITH", WATCHDOG)
    with pytest.raises(DeviceError, match=r"The device keeps failing.*display"):
        maya_batch.run(manifest, output=out, model="aborting:test@8000", shard_size=1)
    assert capfd.readouterr().err.count(f"{WATCHDOG}\n") == 3
    assert len({pid for pid, _ in journal.events("load")}) == 3
    assert not by_id(out, "rejected")


@pytest.mark.parametrize(
    ("said", "final"),
    [
        (WATCHDOG, DeviceError),
        (f"terminate called after throwing an instance\n  what():  {ILLEGAL}\n", DeviceError),
        ("cudaStreamSynchronize(stream_) failed: unknown error", DeviceError),
        ("cuLaunchKernelEx(&config, func, params, nullptr) failed: Unknown error", DeviceError),
        ("cublasLtMatmul( handle_, matmul_desc_) failed with code: 13.", DeviceError),
        ("cuda error launch failed", DeviceError),
        ("cuda error ecc uncorrectable", DeviceError),
        ("cuBLASLtError: EXECUTION_FAILED (13)", DeviceError),
        ("CUDA error: CUBLAS_STATUS_EXECUTION_FAILED when calling `cublasSgemm`", DeviceError),
        ("CUDA driver error: unknown error", DeviceError),
        ("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR", DeviceError),
        ("[METAL] Command buffer execution failed: Insufficient Memory", DeviceMemoryError),
        ("CUDA error: device-side assert triggered", None),
        ("phonemes.c:88: Assertion `length < 200' failed.", None),
        ("cannot say 'a barracuda error': cut(text) failed, unknown error", None),
        ("", None),
    ],
)
def test_each_librarys_words_are_known(said, final):
    failure = crash_failure("ended by signal 6", said)
    assert (type(failure.final) if isinstance(failure, BlamelessError) else None) is final
