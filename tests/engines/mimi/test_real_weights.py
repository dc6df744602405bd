"""The real kyutai/mimi on real Piper speech, against transformers and a recogniser."""

from dataclasses import replace

import mlx.core as mx
import numpy as np
import pytest
import soxr

from maya_batch.corpus.tally import problem_kind
from maya_batch.engines.mimi import FRAME_SAMPLES, SAMPLE_RATE, fetch_codec
from maya_batch.engines.mimi.batching import BatchDecoder
from maya_batch.engines.mimi.codec import Mimi
from maya_batch.engines.mimi.networks import GAP_FRAMES, STEPS_PER_FRAME
from tests.support.levels import decibels
from tests.support.speech import RATE, listening_inspector, or_skip, say
from tests.support.synthetic_mimi import error_of_peak

SENTENCE = "Your order is on the way."
SHORT = ["Good morning.", SENTENCE, "Nobody came home."]
LONG = (
    "We walked along the river in the early morning, and counted the boats that passed under the "
    "old stone bridge. When the rain began, we found a small house at the end of the road and "
    "waited there."
)
TEXTS = [*SHORT, LONG]
BUDGET_FRAMES = 64

each_text = pytest.mark.parametrize("text", TEXTS, ids=["first", "second", "third", "long"])


def spoken(text):
    return soxr.resample(say(text).audio, RATE, SAMPLE_RATE)


def heard(text, audio):
    """The verdict of the checks and wav2vec2 on Mimi's `audio` of `text`."""
    speech = replace(say(text), audio=soxr.resample(audio, SAMPLE_RATE, RATE))
    return listening_inspector().inspect([speech])[0]


def assert_same_sound(audio, expected):
    assert error_of_peak(audio, expected) < 1e-5
    assert decibels(expected, expected - audio) > 100


@pytest.fixture(scope="module")
def folder():
    return or_skip(fetch_codec, None).folder


@pytest.fixture(scope="module")
def mimi(folder):
    return Mimi.load(folder)


@pytest.fixture(scope="module")
def reference(folder):
    pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    model, report = transformers.MimiModel.from_pretrained(folder, output_loading_info=True)
    assert not any(report.values())
    return model.eval().requires_grad_(False)


@pytest.fixture(scope="module")
def codes(mimi):
    """Our codes for each text, [frames, levels]."""
    return {text: np.array(mimi.encode(mx.array(spoken(text))[None]))[0] for text in TEXTS}


@pytest.fixture(scope="module")
def batched(mimi, codes):
    """Our audio for each text, from one call of a `BatchDecoder`."""
    audio = BatchDecoder(mimi, BUDGET_FRAMES).start(list(codes.values())).collect()
    return dict(zip(codes, audio, strict=True))


@pytest.fixture(scope="module")
def expected(reference, codes):
    """The audio that transformers makes of each text's codes, alone."""
    torch = pytest.importorskip("torch")
    return {
        text: reference.decode(torch.tensor(piece).T[None]).audio_values[0, 0].numpy()
        for text, piece in codes.items()
    }


def test_the_short_pieces_share_a_pack_and_the_long_one_exceeds_budget_and_window(mimi, codes):
    *short, long = map(len, codes.values())
    assert len(set(short)) == len(short)
    assert sum(short) + GAP_FRAMES * (len(short) - 1) <= BUDGET_FRAMES
    assert long > 2 * BUDGET_FRAMES
    assert long * STEPS_PER_FRAME > mimi.config.sliding_window + 20


def test_encoding_matches_transformers(reference, codes):
    torch = pytest.importorskip("torch")
    equal_frames = []
    for text, ours in codes.items():
        audio = spoken(text)
        theirs = reference.encode(torch.tensor(audio)[None, None]).audio_codes[0].T.numpy()
        assert ours.shape == theirs.shape == (-(-len(audio) // FRAME_SAMPLES), 32)
        equal_frames.extend((ours == theirs).all(axis=1))
    assert np.mean(equal_frames) > 0.99  # a near tie may fall either way


def test_decoding_matches_transformers(mimi, codes, expected):
    audio = np.array(mimi.decode(mx.array(codes[SENTENCE])[None]))[0]
    assert_same_sound(audio, expected[SENTENCE])


@each_text
def test_a_piece_in_a_batch_matches_transformers_decoding_it_alone(batched, expected, text):
    assert_same_sound(batched[text], expected[text])


@each_text
def test_a_recogniser_reads_speech_that_was_encoded_and_decoded(batched, text):
    speech, audio = spoken(text), batched[text]
    assert decibels(speech, speech - audio[: len(speech)]) > 6
    verdict = heard(text, audio)
    assert verdict.problem is None
    assert verdict.cer < 0.02


def test_the_recogniser_fails_speech_whose_codes_are_a_level_out(mimi, codes):
    shifted = np.roll(codes[SENTENCE], 1, axis=1)
    (audio,) = BatchDecoder(mimi, BUDGET_FRAMES).start([shifted]).collect()
    verdict = heard(SENTENCE, audio)
    assert problem_kind(verdict.problem) == "cer"
    assert verdict.cer > 0.5


def test_float16_is_55_db_from_float32(folder, codes, batched):
    half = Mimi.load(folder, mx.float16).decode(mx.array(codes[SENTENCE])[None])
    exact = batched[SENTENCE]
    assert 55 < decibels(exact, exact - np.array(half)[0]) < 90
