from collections import deque
from dataclasses import replace

import numpy as np
import pytest

import maya_batch
from maya_batch.engines import hub, piper
from maya_batch.engines.base import EngineOptions
from maya_batch.errors import InputError, ModelError
from maya_batch.testing import EngineContract, speak_all
from tests.support.speech import PIPER, RATE, piper_engine, say


class TestPiper(EngineContract):
    run_flags = ()
    batch_tolerance = 0

    @pytest.fixture(scope="class")
    @staticmethod
    def options():
        piper_engine()
        return EngineOptions(PIPER)


@pytest.fixture
def local_voice(tmp_path):
    """The test voice, under another name in a folder of the user's."""
    piper_engine()
    inside = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    folder = hub.cached(piper.REPOSITORY, [inside])
    for suffix in ("", ".json"):
        (tmp_path / f"mine.onnx{suffix}").symlink_to(folder / f"{inside}{suffix}")
    return tmp_path / "mine.onnx"


def test_a_voice_is_described_from_its_name_alone():
    info = piper.describe("piper:hi_IN-nobody-medium")
    assert (info.langs, info.voices[0].name) == (("hi",), "nobody")
    assert "GPL" in info.licence


def test_a_voice_file_of_any_name_may_speak_any_language(tmp_path):
    (tmp_path / "rows.txt").write_text("Guten Morgen.")
    rows = []
    maya_batch.plan(tmp_path / "rows.txt", model="piper:mine.onnx", lang="de", on_row=rows.append)
    assert [(row.lang, row.voice.name) for row in rows] == [("de", "mine")]


def test_tags_are_not_read_aloud():
    assert np.array_equal(say("Well [clears throat] hello.").audio, say("Well hello.").audio)


def test_double_brackets_are_text_and_not_phonemes():
    assert np.array_equal(say("Say [[Hello1]] now.").audio, say("Say Hello1 now.").audio)


@pytest.mark.parametrize("text", ["[laughs]", "..."])
def test_a_text_with_no_words_is_refused(text):
    speech = say(text)
    assert (speech.stop_reason, len(speech.audio)) == ("refused", 0)
    assert speech.problem


def test_max_frames_reaches_into_a_later_sentence():
    whole = say("One moment. Here it is. Thank you.")
    (cut,) = speak_all(piper_engine(), [replace(whole.piece, max_frames=whole.frames - 3)])
    assert cut.stop_reason == "max_frames"
    assert np.array_equal(cut.audio, whole.audio[: round(cut.frames * 0.08 * RATE)])


def test_a_local_file_is_the_same_model_as_on_the_hub(local_voice):
    engine = piper.load(EngineOptions(f"piper:{local_voice}"))
    assert engine.setup == piper_engine().setup
    wanted = say("Yes.")
    assert np.array_equal(next(engine.speak(deque([wanted.piece]), print)).audio, wanted.audio)


@pytest.mark.parametrize("suffix", ["", ".json"])
def test_a_missing_or_damaged_file_is_named(local_voice, suffix):
    options, file = EngineOptions(f"piper:{local_voice}"), local_voice.with_suffix(f".onnx{suffix}")
    file.unlink()
    with pytest.raises(InputError, match=f"{file.name} is missing"):
        piper.load(options)
    file.write_text("[1, 2")
    with pytest.raises(ModelError, match=f"{file.name}: not a Piper voice"):
        piper.load(options)


def test_a_malformed_name_gets_an_example():
    with pytest.raises(InputError, match=PIPER):
        piper.describe("piper:ljspeech")


@pytest.mark.parametrize("setting", [{"precision": "8bit"}, {"codec": "kyutai/mimi"}])
def test_a_setting_that_piper_would_ignore_is_an_error(setting):
    pytest.importorskip("piper")
    with pytest.raises(InputError, match=f"--{next(iter(setting))}"):
        piper.prepare(EngineOptions(PIPER, **setting))


def test_a_missing_extra_gives_the_install_line(monkeypatch):
    monkeypatch.setattr(piper, "find_spec", lambda module: None)
    with pytest.raises(ModelError, match=r"pip install '\.\[piper\]'"):
        piper.prepare(EngineOptions(PIPER))
