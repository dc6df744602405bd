import json
import re
import shutil

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from tokenizers import Tokenizer

from maya_batch.cli import main
from maya_batch.engines import backend, hub
from maya_batch.engines.maya import proof
from maya_batch.errors import ModelError
from tests.support.synthetic_ecapa import hum

# With the positions that other ports found on the real tokenizer.
PROMPTS = [
    ("plain", "en", "Your order has shipped and will arrive tomorrow.", 11),
    ("Ritvik", "hi", "नमस्ते, आपका ऑर्डर कल पहुँच जाएगा।", 18),
    ("Kayal", "ta", "வேற லெவல்ல இருக்கு, நாளைக்கு மீட்டிங் மறக்காதே!", 21),
]
SAMPLE_AS_SPOKEN = (
    "क्या आपका वर्तमान पता पैंतालीस, एमजी रोड, अंधेरी ईस्ट, मुंबई "
    "चार, शून्य, शून्य, शून्य, छह, नौ है? यदि हाँ, तो एक दबाएं।"
)


def doctor(*flags):
    return CliRunner().invoke(main, ["doctor", *map(str, flags)])


@pytest.fixture
def lookalike(release, codec, tmp_path):
    """Flags for random weights with the real release's voices and sample."""
    folder = shutil.copytree(release, tmp_path / "release")
    (folder / "voices/voices.json").write_text(json.dumps([{"name": "Ritvik"}, {"name": "Kayal"}]))
    (folder / "samples").mkdir()
    soundfile.write(folder / "samples/hi_ritvik.wav", hum(0.6, 24000, 120), 24000)
    return "--model", folder, "--codec", codec, "--precision", "fp32"


def test_it_reports_the_machine_and_downloads_nothing_unasked(monkeypatch):
    monkeypatch.setattr(hub, "cached", lambda *args: None)
    monkeypatch.setattr(hub, "fetch", lambda *args, **kwargs: pytest.fail("it tried to download"))
    result = doctor()
    assert result.exit_code == 0
    assert re.search(
        r"backend +MLX .*\nmemory +\d.*\nBLAS +\w.*\nmodel .*--download", result.output
    )


def test_a_missing_backend_fails_with_its_reason(monkeypatch, release):
    def start():
        raise ModelError("MLX has no working backend here")

    monkeypatch.setattr(backend, "start", start)
    result = doctor("--model", release)
    assert result.exit_code == 1
    assert "FAIL: MLX has no working backend" in result.output


def test_another_release_is_checked_but_not_proved(release, codec):
    result = doctor("--model", release, "--codec", codec)
    assert result.exit_code == 0
    assert "pass:" in result.output
    assert re.search("proof +not run", result.output)


def positions(release, name, text):
    """A prompt's length, from the tokenizer alone: a language tag, the text, then <|audio|>."""
    tokenizer = Tokenizer.from_file(str(release / "backbone" / "tokenizer.json"))
    typed = text if name == "plain" else f"{{{name}}}: {text}"
    return 1 + len(tokenizer.encode(typed, add_special_tokens=False).ids) + 1


def test_the_proof_fails_on_other_weights_against_the_published_figures(lookalike, release):
    result = doctor(*lookalike)
    assert (result.exit_code, result.output.count("FAIL")) == (1, 5)
    for name, lang, text, published in PROMPTS:
        found = positions(release, name, text)
        assert f"FAIL: {name}, {lang}: {found} positions, expected {published}\n" in result.output
    assert re.search(r"cb0: NLL \S+ expected 1.11\n.*depth: NLL \S+ expected 3.90", result.output)


@pytest.mark.parametrize(
    ("cb0", "depth", "failing"),
    [
        (1.11, 3.90, []),
        (1.121, 3.90, []),  # 8-bit weights
        (1.41, 3.90, ["cb0"]),  # the wrong voice
        (1.11, 4.46, ["depth"]),  # too much of the depth decoder quantised
        (0.5, np.nan, ["cb0", "depth"]),
    ],
)
def test_the_proof_judges_the_likelihood_of_the_sample(
    lookalike, release, monkeypatch, cb0, depth, failing
):
    """The likelihood is stood in for here. test_forward.py compares it with the goldens."""
    asked = []

    def likelihood(model, prompt, codes):
        asked.append((prompt.speaker.voice.name, prompt.positions, codes.shape))
        return np.tile([cb0, *[depth] * 31], (len(codes), 1))

    prompts = [
        (name, lang, text, positions(release, name, text)) for name, lang, text, _ in PROMPTS
    ]
    monkeypatch.setattr(proof, "PROMPT_POSITIONS", prompts)
    monkeypatch.setattr(proof, "negative_log_likelihood", likelihood)
    result = doctor(*lookalike)
    assert re.findall(r"FAIL: (?:sample, )?(\w+)", result.output) == failing
    assert len(re.findall("proof +pass", result.output)) == 5 - len(failing)
    assert result.exit_code == bool(failing)
    assert asked == [("Ritvik", positions(release, "Ritvik", SAMPLE_AS_SPOKEN), (8, 32))]
