"""`--reverb` and `--rirs`: the sound gains a room, and stays where it was."""

import json

import numpy as np
import pytest
import soundfile

from maya_batch.corpus.audio import encode_flac
from maya_batch.errors import InputError
from tests.support.beep_corpus import RATE, beep_row, files_of, nemo_clips, write_corpus
from tests.support.levels import decibels

CLICK_SECONDS = 0.25


@pytest.fixture(scope="module")
def clicks(tmp_path_factory):
    """Rows of one click each, whose exports are the responses themselves."""
    audio = np.zeros(RATE)
    audio[round(CLICK_SECONDS * RATE)] = 0.5
    stored = {"audio": {"bytes": encode_flac(audio, RATE), "path": ""}, "duration_seconds": 1.0}
    rows = [beep_row(f"click{n}", "Click") | stored for n in range(16)]
    return write_corpus(tmp_path_factory.mktemp("clicks"), rows)


def folder_of(tmp_path, response, rate=RATE):
    (folder := tmp_path / "rirs").mkdir()
    soundfile.write(folder / "hall.wav", response, rate, "FLOAT")
    return folder


@pytest.mark.parametrize("rate", [16_000, RATE])
def test_simulated_rooms_echo_with_no_delay_and_at_the_same_level(clicks, exported, rate):
    dry = nemo_clips(exported(clicks, sample_rate=rate).output)[0]["audio"]
    clips = nemo_clips(exported(clicks, reverb=1, sample_rate=rate).output)
    assert len({clip["reverb"] for clip in clips}) > 12
    for clip in clips:
        heard = clip["audio"]
        first = np.argmax(np.abs(heard) > 0.2 * np.abs(heard).max()) / rate
        assert first == pytest.approx(CLICK_SECONDS, abs=0.002)
        assert len(heard) == len(dry)
        assert decibels(heard, dry) == pytest.approx(0, abs=0.1)
        assert decibels(heard[round((CLICK_SECONDS + 0.01) * rate) :], heard) > -20


@pytest.mark.parametrize(("rate", "lead_seconds"), [(8000, 0), (RATE, 0.01), (44_100, 1.5)])
def test_the_first_arrival_is_on_time_though_an_echo_is_louder(
    clicks, exported, tmp_path, rate, lead_seconds
):
    response = np.random.default_rng(0).normal(0, 1e-4, (2 * rate, 2))  # the left one is dead
    response[round(lead_seconds * rate), 1] = -0.2
    response[round((lead_seconds + 0.06) * rate), 1] = 0.8
    clips = nemo_clips(exported(clicks, rirs=folder_of(tmp_path, response, rate)).output)
    assert {clip["reverb"] for clip in clips} == {"hall.wav"}
    heard = clips[0]["audio"]
    assert heard.argmin() / RATE == pytest.approx(CLICK_SECONDS, abs=5e-4)
    assert heard.argmax() / RATE == pytest.approx(CLICK_SECONDS + 0.06, abs=5e-4)


@pytest.mark.parametrize(
    ("lead_seconds", "noise", "click"), [(0.3, 0.03, 0), (0.08, 0.03, 0), (0.3, 0, 0.14)]
)
def test_noise_ahead_of_the_first_arrival_delays_nothing(
    clicks, exported, tmp_path, lead_seconds, noise, click
):
    response = np.random.default_rng(0).normal(0, noise, RATE)
    response[[100, round(lead_seconds * RATE)]] = click, 1
    heard = nemo_clips(exported(clicks, rirs=folder_of(tmp_path, response)).output)[0]["audio"]
    assert heard.argmax() / RATE == pytest.approx(CLICK_SECONDS, abs=5e-4)


def test_a_response_of_one_sample_changes_nothing(plain, exported, tmp_path):
    summary = exported(plain, rirs=folder_of(tmp_path, [1e-30]))
    wet, dry = (nemo_clips(each.output)[0] for each in (summary, exported(plain)))
    np.testing.assert_allclose(wet["audio"], dry["audio"], atol=1e-4)
    settings = json.loads((summary.output / ".export.json").read_text())["settings"]
    assert (settings["reverb"], settings["rirs"]) == (1, "rirs")


def test_rooms_go_to_a_seeded_share_of_the_training_clips(plain, exported):
    flags = {"reverb": 0.5, "splits": "70,30,0"}
    one, four = (exported(plain, threads=threads, **flags).output for threads in (1, 4))
    assert files_of(one) == files_of(four)
    assert {clip["reverb"] is None for clip in nemo_clips(one / "train")} == {True, False}
    assert {clip["reverb"] for clip in nemo_clips(one / "validation")} == {None}
    assert files_of(exported(plain, seed=1, **flags).output / "train") != files_of(one / "train")


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (np.zeros(0), "it is empty"),
        (np.zeros((100, 2)), "it is silent"),
        (np.full(100, np.inf), "not numbers"),
        (np.random.default_rng(0).normal(0, 0.1, 3 * RATE), "does not die away"),
        (np.random.default_rng(0).normal(0, 0.1, RATE // 2), "does not die away"),
    ],
)
def test_an_unusable_response_is_refused_even_if_no_clip_would_draw_it(
    plain, exported, tmp_path, response, message
):
    with pytest.raises(InputError, match=f"hall.wav: cannot use this as an impulse .*{message}"):
        exported(plain, rirs=folder_of(tmp_path, response), reverb=0.001)


def test_a_folder_without_responses_is_refused(plain, exported, tmp_path):
    with pytest.raises(InputError, match=r"--rirs .*absent: found no audio"):
        exported(plain, rirs=tmp_path / "absent")
