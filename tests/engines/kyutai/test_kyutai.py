import json
import shutil
from dataclasses import replace
from itertools import pairwise

import huggingface_hub.errors
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import maya_batch
from maya_batch.corpus.reader import open_corpus
from maya_batch.engines import kyutai
from maya_batch.engines.base import EngineOptions, Piece, Sampling, Voice
from maya_batch.errors import DeviceMemoryError, InputError, ModelError
from maya_batch.testing import EngineContract, speak_all
from tests.support.runs import invoke, write_rows
from tests.support.synthetic_kyutai import CONFIG, SUFFIX, write_voice

PIECE = Piece("The fox is late.", "en", Voice("vctk/p225_023.wav"), seed=1, max_frames=6)


@pytest.fixture(scope="module")
def options(kyutai_folder):
    return EngineOptions(f"kyutai:{kyutai_folder}", batch_size=3)


@pytest.fixture(scope="module")
def engine(options):
    return kyutai.load(options)


@pytest.fixture
def copy(kyutai_folder, tmp_path):
    return shutil.copytree(kyutai_folder, tmp_path / "model")


def say(engine, **changes):
    return speak_all(engine, [replace(PIECE, **changes)])[0]


class TestContract(EngineContract):
    texts = ("No.", "the fox", "the lazy dog", "le train")


def test_a_french_row_keeps_its_digits_and_gets_a_french_voice_and_word_times(options, tmp_path):
    manifest = tmp_path / "rows.jsonl"
    manifest.write_text(json.dumps({"text": "Le train 12 est là !", "lang": "fr"}) + "\n")
    maya_batch.run(str(manifest), output=str(tmp_path / "out"), model=options.model, checks=False)
    [row] = open_corpus(tmp_path / "out").rows()
    assert (row["lang"], row["spoken_text"]) == ("fr", "Le train 12 est là !")
    assert row["voice"].startswith("cml-tts/fr/")
    assert [word["word"] for word in row["words"]] == ["Le", "train", "12", "est", "là"]
    assert "CC-BY-4.0" in (tmp_path / "out" / "README.md").read_text()


def test_words_follow_one_another_within_the_audio_and_tags_are_not_said(engine):
    speech = say(engine, text="The [laughs] fox is late.", max_frames=None)
    assert [word.word for word in speech.words] == ["The", "fox", "is", "late."]
    assert all(
        a.start_seconds < a.end_seconds == b.start_seconds for a, b in pairwise(speech.words)
    )
    assert speech.words[-1].end_seconds < len(speech.audio) / 24_000


def test_a_piece_that_outruns_its_text_is_capped_and_lists_only_the_words_begun(engine):
    slow = "क" * 70  # three tokens a letter, and a step for each token
    speech = say(engine, text=f"{slow} unsaid", max_frames=None)
    assert speech.stop_reason == "cap"
    assert [word.word for word in speech.words] == [slow]
    assert speech.words[0].end_seconds == pytest.approx(len(speech.audio) / 24_000)


@pytest.mark.parametrize("setting", [{"temperature": 1.5}, {"top_k": 2}, {"guidance": 4.0}])
def test_each_setting_changes_the_take_of_its_own_piece_only(engine, setting):
    changed = replace(PIECE, sampling=Sampling(**setting))
    codes = {speech.piece: speech.codes for speech in speak_all(engine, [changed, PIECE])}
    assert np.array_equal(codes[PIECE], say(engine).codes)
    assert not np.array_equal(codes[PIECE], codes[changed])


def test_guidance_0_is_off_as_it_is_for_maya(engine):
    zero, one = (say(engine, sampling=Sampling(guidance=g), max_frames=4) for g in (0, 1))
    assert np.array_equal(zero.codes, one.codes)


def test_a_voice_can_be_a_file(engine, tmp_path):
    same, other = (write_voice(tmp_path / f"{seed}.safetensors", seed) for seed in (0, 99))
    assert np.array_equal(say(engine, voice=Voice(str(same))).codes, say(engine).codes)
    assert not np.array_equal(say(engine, voice=Voice(str(other))).codes, say(engine).codes)


def test_any_other_voice_comes_from_the_voice_repository(engine, tmp_path, monkeypatch):
    class NotFound(huggingface_hub.errors.RemoteEntryNotFoundError):
        def __init__(self):
            pass

    def download(repo, name):
        if name.startswith("unreachable"):
            raise huggingface_hub.errors.LocalEntryNotFoundError("no network")
        if (repo, name) != ("kyutai/tts-voices", f"ears/p003/joy.wav{SUFFIX}"):
            raise NotFound
        return write_voice(tmp_path / name, seed=0)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    assert np.array_equal(say(engine, voice=Voice("ears/p003/joy.wav")).codes, say(engine).codes)
    with pytest.raises(InputError, match=r"Did you mean vctk/p225_023\.wav\?"):
        say(engine, voice=Voice("vctk/p225_023"))
    with pytest.raises(ModelError, match="Check the network"):
        say(engine, voice=Voice("unreachable/voice.wav"))


def test_what_cannot_be_spoken_is_refused_and_the_rest_goes_on(engine, tmp_path):
    short = write_voice(tmp_path / "short.safetensors", seed=0, frames=10)
    problems = {
        replace(PIECE, text="(...) [sighs]"): "nothing to say",
        replace(PIECE, voice=Voice("Tara")): "there is no voice 'Tara'",
        replace(PIECE, voice=Voice("vctk/../../x.wav")): "there is no voice",
        replace(PIECE, voice=Voice(str(tmp_path / "gone.safetensors"))): "not a readable",
        replace(PIECE, voice=Voice(str(short))): "shape [1, 16, 125]",
        replace(PIECE, voice=replace(PIECE.voice, instruction="Calm")): "no clip or instruction",
        replace(PIECE, sampling=Sampling(guidance=1.7)): "one of 1.0, 1.5, 2.0",
    }
    made = {speech.piece: speech for speech in speak_all(engine, [*problems, PIECE])}
    for piece, problem in problems.items():
        assert made[piece].stop_reason == "refused" and problem in made[piece].problem
    assert np.array_equal(made[PIECE].codes, say(engine).codes)


@pytest.mark.parametrize(
    ("flag", "fix"),
    [("--guidance=1.7", "one of 1.0, 1.5"), ("--voice=vctk/p225_023.wav,Tara", "no voice 'Tara'")],
)
def test_a_wrong_guidance_or_voice_stops_the_run_before_any_row(options, tmp_path, flag, fix):
    manifest = write_rows(tmp_path / "rows.jsonl", 20)
    done = invoke("run", manifest, "-o", tmp_path / "out", "--model", options.model, flag)
    assert done.exit_code == 2 and fix in done.output
    assert not list((tmp_path / "out").glob("*/*.parquet"))


@pytest.mark.parametrize("precision", ["bf16", "8bit"])
def test_lower_precisions_begin_with_the_codes_of_fp32(options, engine, precision):
    greedy = {"sampling": Sampling(temperature=0), "max_frames": 2}
    low = say(kyutai.load(replace(options, precision=precision)), **greedy)
    assert low.codes[0, 0] == say(engine, **greedy).codes[0, 0]
    assert np.isfinite(low.audio).all()


def test_a_model_of_another_design_is_refused(copy):
    (copy / "config.json").write_text(json.dumps(CONFIG | {"cross_attention": False}))
    with pytest.raises(ModelError, match="cross_attention is False"):
        kyutai.prepare(EngineOptions(f"kyutai:{copy}"))


def test_a_missing_tensor_is_named(copy):
    tensors = load_file(copy / CONFIG["moshi_name"])
    del tensors["linears.3.weight"]
    save_file(tensors, copy / CONFIG["moshi_name"])
    with pytest.raises(ModelError, match=r"linears\.3\.weight is missing"):
        kyutai.prepare(EngineOptions(f"kyutai:{copy}"))


@pytest.mark.parametrize("key", ["moshi_name", "mimi_name", "tokenizer_name"])
def test_a_cut_or_missing_file_is_named(copy, key):
    path = copy / CONFIG[key]
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(ModelError, match=path.name):
        kyutai.load(EngineOptions(f"kyutai:{copy}"))
    path.unlink()
    with pytest.raises(ModelError, match=f"{path.name} is missing"):
        kyutai.load(EngineOptions(f"kyutai:{copy}"))


def test_settings_that_cannot_be_met_are_errors(options):
    with pytest.raises(InputError, match="--codec"):
        kyutai.prepare(replace(options, codec="kyutai/mimi"))
    with pytest.raises(DeviceMemoryError, match="--memory-gb"):
        kyutai.prepare(replace(options, memory_gb=1))
    with pytest.raises(DeviceMemoryError):
        kyutai.prepare(replace(options, spare_gb=10_000))
    with pytest.raises(InputError, match="name a hub id or folder"):
        kyutai.describe("kyutai:")
