"""A small random Breeze TTS 2, through the adapter and through mlx-audio directly."""

import hashlib
import json
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import mlx.core as mx
import numpy as np
import pytest
import soundfile

from maya_batch.corpus.audio import decode
from maya_batch.corpus.reader import open_corpus
from maya_batch.engines import mlx_audio as family
from maya_batch.engines.base import EngineOptions, Piece, Reference, Sampling, Voice
from maya_batch.errors import InputError, ModelError
from maya_batch.testing import EngineContract, speak_all
from tests.support.synthetic_breeze import CODEBOOKS, CONFIG, write_breeze

tts = pytest.importorskip("mlx_audio.tts", reason="needs the extra mlx-audio")

PIECE = Piece("Hello there.", "en", Voice("default", mode="plain"), seed=3, max_frames=4)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_breeze(tmp_path_factory.mktemp("model"))


@pytest.fixture(scope="module")
def options(folder):
    return EngineOptions(f"mlx-audio:{folder}")


@pytest.fixture(scope="module")
def engine(options):
    return family.load(options)


@pytest.fixture(scope="module")
def model(folder):
    return tts.load(folder)


def directly(model, **arguments):
    [result] = model.generate(PIECE.text, seed=PIECE.seed, max_tokens=4, **arguments)
    return np.array(result.audio)


def say(engine, **changes):
    return speak_all(engine, [replace(PIECE, **changes)])[0]


def clone(path, text):
    reference = Reference(str(path), hashlib.sha256(path.read_bytes()).hexdigest(), text)
    return Voice("mine", mode="icl", reference=reference)


class TestContract(EngineContract):
    max_frames = 4


def test_a_run_stores_the_audio_that_mlx_audio_makes_and_names_the_licence(
    options, model, tmp_path
):
    manifest, output = tmp_path / "rows.txt", tmp_path / "out"
    manifest.write_text("Hello there.\nGood night.\n")
    command = [sys.executable, "-m", "maya_batch", "run", manifest, "-o", output, "--lang=en"]
    command += [f"--model={options.model}", "--instruction=Calm.", "--guidance=2", "--no-checks"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Non-Commercial" in done.stdout + done.stderr
    assert "Non-Commercial" in (output / "README.md").read_text()
    rows = list(open_corpus(output).rows())
    assert [row["stop_reason"] for row in rows] == ["end", "end"]
    for row in rows:
        [result] = model.generate(
            row["text"], seed=row["pieces"][0]["seed"], instruct="Calm.", cfg_scale=2
        )
        expected = np.array(result.audio)
        assert expected.std() > 0.01
        stored, _ = decode(row["audio"]["bytes"])
        np.testing.assert_allclose(stored, expected, rtol=0, atol=2**-15)


@pytest.mark.parametrize(
    ("changes", "arguments"),
    [
        ({"voice": Voice("S1")}, {"voice": "S1"}),
        ({"voice": Voice("calm", mode="plain", instruction="Calm.")}, {"instruct": "Calm."}),
        (
            {"voice": Voice("S1", instruction="Calm."), "sampling": Sampling(guidance=4)},
            {"voice": "S1", "instruct": "Calm.", "cfg_scale": 4},
        ),
        (
            {"voice": Voice("S0", instruction="Calm."), "sampling": Sampling(guidance=0)},
            {"instruct": "Calm."},
        ),
        (
            {"sampling": Sampling(temperature=0.4, top_k=5, top_p=0.8, repetition_penalty=2)},
            {"temperature": 0.4, "top_k": 5, "top_p": 0.8, "repetition_penalty": 2},
        ),
    ],
)
def test_settings_reach_the_model(engine, model, changes, arguments):
    expected = directly(model, **arguments)
    assert np.array_equal(say(engine, **changes).audio, expected)
    assert not np.array_equal(directly(model), expected)


def test_a_clip_and_its_text_reach_the_model(engine, model, tmp_path):
    path = tmp_path / "clip.wav"
    soundfile.write(path, np.random.default_rng(0).uniform(-0.3, 0.3, 4000), 16_000)
    expected = directly(model, ref_audio=str(path), ref_text="Hi.")
    assert np.array_equal(say(engine, voice=clone(path, "Hi.")).audio, expected)
    assert not np.array_equal(directly(model), expected)
    assert "requires ref_text" in say(engine, voice=clone(path, None)).problem
    path.write_text("not audio")
    assert "cannot read" in say(engine, voice=clone(path, "Hi.")).problem


def test_guidance_that_breeze_would_ignore_is_refused(engine):
    with pytest.raises(InputError, match="only towards an instruction"):
        say(engine, sampling=Sampling(guidance=4))


def test_it_ticks_at_every_frame(engine):
    ticks = []
    [speech] = speak_all(engine, [PIECE], ticks.append)
    assert len(ticks) > speech.frames == 4


def test_the_depth_decoder_is_cached_and_reads_the_device_once_a_frame(engine, monkeypatch):
    from mlx_audio.tts.models.breeze_tts import breeze_tts

    counts = Counter()

    def count(owner, name, amount=lambda *args: 1):
        original = getattr(owner, name)

        def counting(*args, **kwargs):
            counts[name, sys._getframe(1).f_code.co_name] += amount(*args)
            return original(*args, **kwargs)

        monkeypatch.setattr(owner, name, counting)

    for read in ("item", "tolist", "__bool__", "__int__"):
        count(mx.array, read)
    count(mx, "eval")
    count(breeze_tts.llama.TransformerBlock, "__call__", lambda block, x, *rest: x.shape[1])

    short = say(engine, max_frames=3).frames
    before, counts = counts, Counter()
    assert say(engine, max_frames=4).frames == short + 1
    assert counts - before == {
        ("__call__", "step"): CODEBOOKS,  # positions through its one layer; 135 with no cache
        ("tolist", "_depth_tokens"): 1,
        ("item", "_sample"): 1,  # the backbone's code, which decides the stop
    }


def test_the_published_model_is_described_from_its_name():
    info = family.describe("mlx-audio:mlx-community/Breeze-TTS-2-mlx-8bit")
    assert "Non-Commercial" in info.licence and info.langs == ("en", "zh")


def test_what_cannot_be_loaded_is_explained(options, tmp_path):
    with pytest.raises(InputError, match="--precision"):
        family.prepare(replace(options, precision="8bit"))
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    with pytest.raises(ModelError, match="mlx-audio cannot load this model: No weight files"):
        family.load(EngineOptions(f"mlx-audio:{tmp_path}"))
