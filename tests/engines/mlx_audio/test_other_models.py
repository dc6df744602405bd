"""The adapter around a model of which it knows only the signature."""

from dataclasses import replace
from types import SimpleNamespace

import mlx.core as mx
import numpy as np
import pytest

from maya_batch.engines.base import Piece, Sampling, Setup, Voice
from maya_batch.engines.bounds import cap_for
from maya_batch.engines.mlx_audio.profiles import OTHER
from maya_batch.errors import DeviceMemoryError, InputError, ModelError
from maya_batch.testing import speak_all

pytest.importorskip("mlx_audio.tts", reason="needs the extra mlx-audio")

SETUP = Setup({}, "CPU", "fp32", 1, 60.0, 24_000, 0.08)
PIECE = Piece("Yes.", "en", Voice("default", mode="plain"), seed=1)


class Model:
    """Takes no seed and no length, as many do not, and counts tokens in a unit of its own."""

    def __init__(self, seconds=1, sample_rate=24_000, error=None):
        self.seconds, self.sample_rate, self.error = seconds, sample_rate, error

    def generate(self, text, cfg_weight=0.5, **ignored):
        if self.error:
            raise self.error
        for _ in range(self.seconds):
            audio = cfg_weight * mx.random.uniform(shape=[self.sample_rate]) * np.random.rand()
            yield SimpleNamespace(audio=audio, sample_rate=self.sample_rate, token_count=len(audio))


def say(model, beside=(), **changes):
    from maya_batch.engines.mlx_audio.engine import MlxAudioEngine

    return speak_all(MlxAudioEngine(SETUP, model, OTHER), [replace(PIECE, **changes), *beside])[0]


def test_it_is_seeded_and_claims_no_natural_stop():
    speech = say(Model(seconds=2))
    assert (len(speech.audio), speech.stop_reason) == (48_000, "unknown")
    assert np.array_equal(speech.audio, say(Model(seconds=2)).audio)
    assert not np.array_equal(speech.audio, say(Model(seconds=2), seed=2).audio)


def test_a_model_that_never_ends_is_stopped_at_the_cap():
    speech = say(Model(seconds=10**9))
    assert (speech.frames, speech.stop_reason) == (cap_for(PIECE).frames, "cap")


def test_audio_at_another_rate_keeps_its_length():
    assert len(say(Model(sample_rate=44_100)).audio) == 24_000


def test_guidance_goes_by_the_models_name_for_it():
    guided = say(Model(), sampling=Sampling(guidance=1.0))
    np.testing.assert_allclose(guided.audio, 2 * say(Model()).audio)


@pytest.mark.parametrize(
    ("changes", "setting"),
    [
        ({"voice": Voice("af_heart")}, "voice"),
        ({"voice": replace(PIECE.voice, instruction="Calm.")}, "instruction"),
        ({"sampling": Sampling(top_k=5)}, "top_k"),
    ],
)
def test_a_setting_that_would_be_swallowed_stops_the_job_or_costs_a_stray_row(changes, setting):
    with pytest.raises(InputError, match=f"takes no {setting}"):
        say(Model(), **changes)
    speech = say(Model(), beside=[PIECE], **changes)
    assert speech.stop_reason == "refused" and f"takes no {setting}" in speech.problem


def test_silence_and_a_rejected_request_cost_only_their_piece():
    assert "no audio" in say(Model(seconds=0)).problem
    assert "no such voice" in say(Model(error=ValueError("no such voice"))).problem


@pytest.mark.parametrize(
    ("error", "explained"),
    [(RuntimeError("out of memory"), DeviceMemoryError), (ImportError("no misaki"), ModelError)],
)
def test_a_broken_model_stops_the_run_with_a_message(error, explained):
    with pytest.raises(explained):
        say(Model(error=error))
