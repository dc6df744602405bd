import json
import re
import shutil

import pytest
import soundfile
from click.testing import CliRunner

from maya_batch.cli import main
from maya_batch.engines import backend, hub
from maya_batch.engines.maya import proof
from maya_batch.errors import ModelError
from tests.support.synthetic_ecapa import hum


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


def test_the_proof_fails_on_other_weights_and_passes_on_those_it_expects(lookalike, monkeypatch):
    failed = doctor(*lookalike)
    assert (failed.exit_code, failed.output.count("FAIL")) == (1, 5)

    counts = map(int, re.findall(r"(\d+) positions", failed.output))
    prompts = [(*case[:3], next(counts)) for case in proof.PROMPT_POSITIONS]
    nll = {part: float(found) for part, found in re.findall(r"(\w+): NLL ([\d.]+)", failed.output)}
    monkeypatch.setattr(proof, "PROMPT_POSITIONS", prompts)
    monkeypatch.setattr(proof, "SAMPLE_NLL", nll)
    passed = doctor(*lookalike)
    assert (passed.exit_code, len(re.findall("proof +pass", passed.output))) == (0, 5)
