"""`doctor`'s checks of a device must notice each part going wrong there."""

import mlx.core as mx
import numpy as np
import pytest

from maya_batch.engines import maya
from maya_batch.engines.backend import Backend, on_gpu
from maya_batch.engines.base import EngineOptions, FatalFinding
from maya_batch.engines.cloning import ecapa
from maya_batch.engines.cloning.check import compare_encoder
from maya_batch.engines.maya import device_check
from maya_batch.engines.maya.numpy_ops import NumpyCache, NumpyOps
from maya_batch.engines.mimi import codec, fetch_codec
from maya_batch.engines.mimi.batching import Decoding
from maya_batch.engines.mimi.check import check_codec
from maya_batch.engines.mimi.ops import MimiOps
from tests.support.speech import or_skip


def verdicts(findings):
    return ["fatal" if isinstance(f, FatalFinding) else f.passed for f in findings]


def checked(precision):
    return verdicts(maya.device_test(EngineOptions("x", precision=precision)))


@pytest.fixture
def on_numpy():
    """The faults below are put into a CPU's own path."""
    with mx.stream(mx.cpu), pytest.MonkeyPatch.context() as patch:
        patch.delenv("MAYA_BATCH_PLAIN_OPS", raising=False)
        patch.setattr("maya_batch.engines.backend.start", lambda: Backend("cpu", "CPU", 2**34, "x"))
        yield patch


def test_a_sound_device_passes_at_8_bits():
    assert checked("8bit") == [True] * (3 + on_gpu())


def test_a_wrong_cache_sampler_or_decoder_is_fatal(on_numpy):
    attend, collect = NumpyCache.step_attention, Decoding.collect

    def shifted(cache, places, *rest):
        return lambda *arguments: mx.roll(attend(cache, places, *rest)(*arguments), 1, axis=1)

    def with_other_noise(ops, logits, keys, *rest, draw=NumpyOps.draw):
        return draw(ops, logits, keys + 1, *rest)

    on_numpy.setattr(NumpyCache, "step_attention", shifted)
    on_numpy.setattr(NumpyOps, "draw", with_other_noise)
    on_numpy.setattr(Decoding, "collect", lambda self: [a[::-1] for a in collect(self)])
    codes, *others = checked("fp32")
    assert codes is not True and others == ["fatal", "fatal", True]


def test_slightly_wrong_arithmetic_is_only_off(on_numpy):
    gelu, collect = NumpyOps.gelu, Decoding.collect
    on_numpy.setattr(NumpyOps, "gelu", lambda ops, x: 1.5 * gelu(ops, x))
    on_numpy.setattr(Decoding, "collect", lambda self: [1.05 * a for a in collect(self)])
    assert checked("fp32") == [False, True, False, True]


@pytest.mark.parametrize(("fault", "expected"), [(np.nan, "fatal"), (0, False)])
def test_a_speaker_encoder_that_gives_nan_or_one_vector_for_all_fails(fault, expected):
    tensors = ecapa.random_tensors(device_check._ECAPA, 0)
    tensors["fc.conv.weight"] *= fault
    assert verdicts([compare_encoder("speaker", ecapa.Ecapa(tensors), needed=True)]) == [expected]


def test_the_real_codec_gives_a_sound_back_and_does_not_with_other_codes(monkeypatch):
    files = or_skip(fetch_codec, None)
    mimi = codec.Mimi.load(files.folder)
    monkeypatch.setattr(codec.Mimi, "load", lambda *_: mimi)
    assert verdicts(check_codec(files, mx.float32, MimiOps)) == [True, True]
    monkeypatch.setattr(mimi, "encode", lambda audio: mx.ones((1, 10, 32), mx.int32))
    assert verdicts(check_codec(files, mx.float32, MimiOps)) == [True, "fatal"]
