from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from maya_batch.engines import backend
from maya_batch.engines.cloning.cache import ArrayCache
from maya_batch.engines.cloning.encoder import ReferenceEncoder
from maya_batch.engines.mimi.codec import Mimi
from maya_batch.errors import InputError, ModelError
from tests.support.synthetic_ecapa import hum, write_ecapa, write_reference


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MAYA_BATCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="module")
def mimi(codec):
    return Mimi.load(codec)


@pytest.fixture(scope="module")
def ecapa(tmp_path_factory):
    return str(write_ecapa(tmp_path_factory.mktemp("ecapa")))


@pytest.fixture
def clip(tmp_path):
    return write_reference(tmp_path / "asha.wav", hum(1))


def encode(encoder, clip):
    return encoder.codes(clip).tolist(), encoder.speaker(clip).tolist()


def test_each_clip_gets_its_own_codes_and_unit_vector(mimi, ecapa, clip, tmp_path):
    encoder = ReferenceEncoder(mimi, "a", ecapa)
    other = write_reference(tmp_path / "ravi.flac", hum(1, 16_000, pitch=95), 16_000)
    assert encoder.codes(clip).shape == encoder.codes(other).shape == (13, 32)
    assert (encoder.codes(clip) != encoder.codes(other)).any()
    assert encoder.speaker(clip).shape == (192,)
    assert np.linalg.norm(encoder.speaker(clip)) == pytest.approx(1, abs=1e-5)
    assert encoder.speaker(clip) @ encoder.speaker(other) < 0.9999


def test_a_later_run_finds_a_clip_by_its_content(mimi, ecapa, clip):
    first = encode(ReferenceEncoder(mimi, "a", ecapa), clip)
    assert encode(ReferenceEncoder(mimi, "a", ecapa), replace(clip, path="absent.wav")) == first


def test_other_weights_or_another_device_encode_afresh(mimi, ecapa, clip, tmp_path, monkeypatch):
    encode(ReferenceEncoder(mimi, "a", ecapa), clip)
    Path(clip.path).unlink()  # so that encoding afresh shows
    other = ReferenceEncoder(mimi, "b", str(write_ecapa(tmp_path / "other", seed=1)))
    for method in (other.codes, other.speaker):
        with pytest.raises(InputError, match=r"asha\.wav"):
            method(clip)
    device = replace(backend.start(), kind="another")
    monkeypatch.setattr(backend, "start", lambda: device)
    with pytest.raises(InputError, match=r"asha\.wav"):
        ReferenceEncoder(mimi, "a", ecapa).codes(clip)


@pytest.mark.parametrize(
    "damage", [lambda d: b"", lambda d: d[:-9], lambda d: d[:-2] + b"\x7f\x7f"]
)
def test_a_damaged_entry_is_made_again(mimi, ecapa, clip, cache, damage):
    first = encode(ReferenceEncoder(mimi, "a", ecapa), clip)
    entries = {path: path.read_bytes() for path in cache.glob("*/*")}
    assert len(entries) == 2
    for path, data in entries.items():
        path.write_bytes(damage(data))
    assert encode(ReferenceEncoder(mimi, "a", ecapa), clip) == first
    assert {path: path.read_bytes() for path in cache.glob("*/*")} == entries


def test_memory_serves_when_the_cache_cannot_be_written(mimi, ecapa, clip, cache):
    cache.write_text("a file where the folder should be")
    encoder = ReferenceEncoder(mimi, "a", ecapa)
    first = encode(encoder, clip)
    Path(clip.path).unlink()
    assert encode(encoder, clip) == first


def test_memory_keeps_only_the_most_recently_used():
    cache, computed = ArrayCache(None, capacity=2), []
    for key in "abacab":
        cache.get(key, lambda key=key: computed.append(key) or np.zeros(1))
    assert computed == list("abcb")


def test_the_speaker_network_is_sought_only_when_needed(mimi, clip, tmp_path):
    encoder = ReferenceEncoder(mimi, "a", str(tmp_path))
    assert len(encoder.codes(clip)) == 13
    with pytest.raises(ModelError, match=r"has no embedding_model\.ckpt.*--speaker-encoder"):
        encoder.speaker(clip)


def test_random_weights_leave_nothing_on_disk(mimi, clip, cache):
    _, vector = encode(ReferenceEncoder.random(mimi, seed=0), clip)
    assert np.linalg.norm(vector) == pytest.approx(1, abs=1e-5)
    assert not cache.exists()
