"""The engine as the pipeline meets it: the contract, snapshots, clones and limits."""

import dataclasses
import functools
import os
from collections import deque

import mlx.core as mx
import numpy as np
import pytest

from maya_batch.engines.backend import Backend
from maya_batch.engines.base import EngineOptions, Piece, Voice
from maya_batch.engines.maya import batch
from maya_batch.engines.maya.geometry import Geometry
from maya_batch.engines.maya.sizing import batch_width, size_for, weight_bytes
from maya_batch.errors import DeviceMemoryError
from maya_batch.testing import EngineContract
from tests.support.maya import load_engine, piece, speak
from tests.support.synthetic_ecapa import hum, write_ecapa, write_reference


class TestMaya(EngineContract):
    max_frames = 4

    @pytest.fixture(scope="class")
    @staticmethod
    def options(release, codec):
        return EngineOptions(str(release), str(codec), precision="fp32", batch_size=3, memory_gb=4)


def test_a_snapshot_hit_equals_a_miss(release, codec):
    pieces = [
        piece(voice=voice, seed=seed, lang=lang, max_frames=3)
        for seed, lang in enumerate(("en", "en", "hi"))
        for voice in ("Asha", "Dev", "Esha", "plain")
    ]
    cached, uncached = (load_engine(release, codec, prefix_cache=on) for on in (True, False))
    for hit, miss in zip(speak(cached, pieces), speak(uncached, pieces), strict=True):
        np.testing.assert_array_equal(hit.codes, miss.codes)
        np.testing.assert_array_equal(hit.audio, miss.audio)
    counts = [
        (e.figures()["prefix_hits"], e.figures()["prefix_misses"]) for e in (cached, uncached)
    ]
    assert counts == [(6, 6), (0, 12)]  # a clip's prefix serves every language; a name's does not


def test_200_cloned_voices_compute_each_prefix_once_in_a_small_cache(
    release, codec, tmp_path, monkeypatch
):
    if mx.cuda.is_available():  # with the kernels, the pipeline puts the voices in order
        monkeypatch.setenv("MAYA_BATCH_PLAIN_OPS", "1")
    engine = load_engine(release, codec, batch_size=50)
    snapshots = engine.generator.snapshots
    snapshots.max_positions = 300  # room for about 20 of them
    clips = (
        write_reference(
            tmp_path / f"{n}.wav", hum(0.5, 24000, 90 + n), 24000, text="Hi.", lang="en"
        )
        for n in range(200)
    )
    clones = [Voice(f"v{n}", mode="icl", reference=clip) for n, clip in enumerate(clips)]
    texts = "A long sentence, which would go first.", "Short."
    queue = deque(Piece(text, "en", voice, 0, max_frames=1) for text in texts for voice in clones)
    held = []
    made = list(engine.speak(queue, lambda seconds: held.append(snapshots.positions)))
    assert (len(made), snapshots.misses, snapshots.hits) == (400, 200, 200)
    assert 0 < max(held) <= 300


def test_each_cloning_mode_uses_its_own_parts_of_the_clip(release, codec, tmp_path):
    write_ecapa(tmp_path)
    engine = load_engine(release, codec, speaker_encoder=str(tmp_path))
    clip = write_reference(tmp_path / "a.wav", hum(1, 16000, 120), 16000, text="नमस्ते", lang="hi")
    clones = [Voice("me", mode=mode, reference=clip) for mode in ("icl_spk", "icl", "spk")]
    parts = [(s.vector is not None, len(s.clips)) for s in map(engine.speaker_for, clones)]
    assert parts == [(True, 1), (False, 1), (True, 0)]
    made = speak(engine, [Piece("Hello.", "en", voice, 0, max_frames=2) for voice in clones])
    assert len({speech.codes.tobytes() for speech in made}) == 3


def test_pieces_that_cannot_be_spoken_are_refused_and_the_rest_go_on(engine):
    bad = {
        "<tool_call>": piece("Say <tool_call> now."),
        "no voice called": piece(voice="Nobody"),
        "empty": piece(" \n"),
        "language": piece(lang="fr"),
        "--piece-seconds": piece("क" * 700, lang="hi"),
    }
    *refused, good = speak(engine, [*bad.values(), piece(max_frames=1)])
    for mention, speech in zip(bad, refused, strict=True):
        assert (speech.stop_reason, len(speech.audio)) == ("refused", 0)
        assert mention in speech.problem
    assert good.frames == 1


def test_the_host_reads_once_a_step(release, codec, monkeypatch):
    monkeypatch.setenv("MAYA_BATCH_PLAIN_OPS", "1")
    engine, reads = load_engine(release, codec), []

    def counting(real, value, *args, **kwargs):
        reads.extend([value] * isinstance(value, mx.array))
        return real(value, *args, **kwargs)

    for name in ("array", "asarray"):
        monkeypatch.setattr(np, name, functools.partial(counting, getattr(np, name)))
    speak(engine, [piece(seed=seed, max_frames=5) for seed in range(3)])
    assert len(reads) == 5 + 1 + 1  # and once more for the last frames, and for the audio


def test_a_late_piece_that_outgrows_the_cache_waits_for_a_larger_one(engine):
    long = piece("A much longer text than the first. " * 9, max_frames=2)
    queue, made = deque([piece("Hi.", max_frames=1), piece("Hi there.", max_frames=14)]), []
    for speech in engine.speak(queue, lambda seconds: None):
        made.append(speech)
        queue.extend([long] * (len(made) == 1))
    assert len(made) == 3
    late = next(speech for speech in made if speech.piece is long)
    np.testing.assert_array_equal(late.codes, speak(engine, [long])[0].codes)


def test_running_out_of_memory_names_the_setting(engine, monkeypatch):
    def fail(*args):
        raise RuntimeError("[metal::malloc] Attempting to allocate 99999999999 bytes")

    monkeypatch.setattr(batch.Batch, "launch", fail)
    with pytest.raises(DeviceMemoryError, match="--batch-size 2"):
        speak(engine, [piece()])


MAC = Backend("metal", "a 16 GB Mac", 10_900_000_000, "Accelerate")


@pytest.mark.parametrize("gigabytes", [9, 11, 24, 85])
@pytest.mark.parametrize("kind", ["metal", "cuda"])
@pytest.mark.parametrize("precision", ["bf16", "8bit"])
def test_the_default_batch_fits_the_device(kind, precision, gigabytes):
    device = dataclasses.replace(MAC, kind=kind, memory_bytes=gigabytes * 10**9)
    sizing = size_for(Geometry(), EngineOptions("x", precision=precision), device)
    positions = sizing.cache_positions + sizing.snapshot_positions
    used = weight_bytes(Geometry(), precision) + sizing.working_bytes + positions * 112 * 1024
    assert used < device.memory_bytes
    per_seat = 200 if sizing.kernels else 704  # what a piece holds on average, or reserves
    assert 1 <= sizing.seats == batch_width(sizing.seats) <= sizing.cache_positions / per_seat


@pytest.mark.parametrize(("cores", "seats"), [(None, 32), (2, 32), (7, 48), (96, 64)])
def test_a_cpus_batch_follows_its_cores(cores, seats, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: cores)
    cpu = Backend("cpu", "CPU", 128 * 10**9, "OpenBLAS")
    assert size_for(Geometry(), EngineOptions("model", "codec"), cpu).seats == seats


def test_a_recogniser_is_left_room():
    alone, shared = (size_for(Geometry(), EngineOptions("x", spare_gb=gb), MAC) for gb in (0, 3))
    assert alone.total_bytes - shared.total_bytes == 3 * 10**9
