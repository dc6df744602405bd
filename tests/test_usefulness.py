"""`benchmarks/usefulness.py`, on made-up speakers who whistle each digit as two notes."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.support.runs import TONE

SCRIPT = Path(__file__).parents[1] / "benchmarks" / "usefulness.py"


def benchmark(*arguments):
    pytest.importorskip("transformers")
    pytest.importorskip("torch")
    command = [sys.executable, SCRIPT, *arguments]
    return subprocess.run(list(map(str, command)), capture_output=True, text=True)


def test_a_speaker_is_never_tested_by_a_model_that_heard_them(tmp_path):
    """The twins whistle alike. Only a model that heard `odd` could know what its notes mean."""
    seconds = np.arange(1600) / 8000
    for digit in range(10):
        usual, odd = (3500, 300 + 300 * digit), (300 + 300 * ((digit + 5) % 10), 150)
        for speaker, notes in {"odd": odd, "twin_a": usual, "twin_b": usual}.items():
            audio = np.concatenate([0.3 * np.sin(2 * np.pi * hz * seconds) for hz in notes])
            soundfile.write(tmp_path / f"{digit}_{speaker}_0.wav", audio, 8000)

    ended = benchmark(tmp_path, "--model", TONE, "--seeds", 1, "--takes", 1, "--steps", 20)

    assert ended.returncode == 0, ended.stderr
    assert "plain 30, speed 90" in ended.stdout
    lines = [line.strip("| ").split(" | ") for line in ended.stdout.splitlines() if " | " in line]
    rows = [dict(zip(lines[0], line, strict=True)) for line in lines[1:]]
    assert len(rows) == 3 * 7
    assert min(int(row["odd"]) for row in rows) >= 70
    assert max(int(row["twin_a"]) for row in rows if row["Real speakers"] == "2") <= 30


def test_a_wrong_folder_is_told_what_to_download(tmp_path):
    ended = benchmark(tmp_path / "absent")
    assert ended.returncode == 1
    assert "free-spoken-digit-dataset" in ended.stderr and "Traceback" not in ended.stderr
