import json
import re

import numpy as np
import pytest
from click.testing import CliRunner

from maya_batch.cli import main
from maya_batch.engines import backend, hub, maya
from maya_batch.engines.backend import Backend
from maya_batch.errors import ModelError
from tests.support.lookalike import (
    PROMPTS,
    positions,
    stand_in_likelihood,
    without_device_test,
    write_lookalike,
)
from tests.support.synthetic_ecapa import write_ecapa

SAMPLE_AS_SPOKEN = (
    "क्या आपका वर्तमान पता पैंतालीस, एमजी रोड, अंधेरी ईस्ट, मुंबई "
    "चार, शून्य, शून्य, शून्य, छह, नौ है? यदि हाँ, तो एक दबाएं।"
)


def doctor(*flags):
    return CliRunner().invoke(main, ["doctor", *map(str, flags)])


@pytest.fixture
def lookalike(release, codec, tmp_path, monkeypatch):
    """Flags for random weights with the real release's voices and sample."""
    folder = write_lookalike(release, tmp_path / "my client" / "release")
    without_device_test(monkeypatch)
    return "--model", folder, "--codec", codec, "--precision", "fp32"


def test_it_reports_the_machine_and_downloads_nothing_unasked(monkeypatch):
    monkeypatch.setattr(hub, "cached", lambda *args: None)
    monkeypatch.setattr(hub, "fetch", lambda *args, **kwargs: pytest.fail("it tried to download"))
    result = doctor()
    assert result.exit_code == 0
    assert re.search(
        r"backend +MLX .*\nmemory +\d.*\nBLAS +\w.*\nmodel .*--download", result.output
    )
    assert len(re.findall("device +pass", result.output)) == 4


def test_a_missing_backend_fails_with_its_reason(monkeypatch, release):
    def start():
        raise ModelError("MLX has no working backend here")

    monkeypatch.setattr(backend, "start", start)
    result = doctor("--model", release)
    assert result.exit_code == 1
    assert "FAIL: MLX has no working backend" in result.output


def test_another_release_is_checked_but_not_proved(release, codec, monkeypatch):
    without_device_test(monkeypatch)
    result = doctor("--model", release, "--codec", codec)
    assert result.exit_code == 0
    assert re.search("codec +pass: Mimi's decoder", result.output)
    assert re.search("proof +not run", result.output)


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
    asked = stand_in_likelihood(monkeypatch, release, cb0, depth)
    result = doctor(*lookalike)
    assert re.findall(r"FAIL: (?:sample, )?(\w+)", result.output) == failing
    assert len(re.findall("proof +pass", result.output)) == 5 - len(failing)
    assert result.exit_code == bool(failing)
    assert asked == [("Ritvik", positions(release, "Ritvik", SAMPLE_AS_SPOKEN), (8, 32))]


def test_a_speaker_encoder_is_checked(lookalike, tmp_path):
    result = doctor(*lookalike, "--speaker-encoder", write_ecapa(tmp_path / "ecapa"))
    assert re.search("speaker +pass: speaker encoder: cosine", result.output)


@pytest.mark.parametrize(
    ("gigabytes", "status", "said"),
    [(5.7, 0, "Using --precision 8bit"), (3, 1, "FAIL: This model")],
)
def test_it_says_what_fits_before_the_download(gigabytes, status, said, monkeypatch):
    without_device_test(monkeypatch)
    monkeypatch.setattr(hub, "cached", lambda *args: None)
    monkeypatch.setattr(backend, "start", lambda: Backend("metal", "M1", gigabytes * 1e9, ""))
    result = doctor()
    assert result.exit_code == status and said in result.output


def test_json_is_whole_after_a_failure_and_names_no_folder_or_secret(
    lookalike, tmp_path, monkeypatch
):
    def device_test(options):
        raise RuntimeError(f"cannot build {tmp_path}/kernel.metal")
        yield

    monkeypatch.setattr(maya, "device_test", device_test)
    monkeypatch.setenv("MLX_SECRET", "hunter2")
    result = doctor(*lookalike, "--json")
    report = json.loads(result.stdout)
    assert result.exit_code == 1 and report["passed"] is False
    broken = {"subject": "device", "detail": "RuntimeError: cannot build kernel.metal"}
    assert broken | {"passed": False} in report["findings"]
    subjects = {finding["subject"] for finding in report["findings"]}
    assert subjects >= {"version", "libraries", "variables", "backend", "codec", "proof"}
    assert not any(word in result.stdout for word in (tmp_path.name, "client", "hunter2"))
