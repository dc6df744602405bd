"""Runs the commands and the code of docs/tutorial.md, as they stand on the page."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import soundfile

from maya_batch.engines import piper
from maya_batch.engines.base import EngineOptions
from maya_batch.exporting.options import SPLITS
from tests.support.beep_corpus import nemo_clips
from tests.support.speech import PIPER, or_skip

PAGE = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text(encoding="utf-8")
RUNNERS = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}


def test_the_tutorial_ends_in_a_16_khz_training_set(tmp_path):
    assert PIPER in PAGE
    or_skip(piper.prepare, EngineOptions(PIPER))
    environment = os.environ | {
        "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    }
    printed = ""
    for language, code in re.findall(r"^```(sh|python)\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE):
        step = subprocess.run(
            [*RUNNERS[language], code],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert step.returncode == 0, f"{code}\n{step.stdout}\n{step.stderr}"
        printed += step.stdout

    clips = {split: nemo_clips(tmp_path / "training-set" / split) for split in SPLITS}
    everything = [clip for split in clips.values() for clip in split]
    lines = (tmp_path / "sentences.txt").read_text().splitlines()
    assert sorted(clip["source_text"] for clip in everything) == sorted(lines)
    assert any("twelve dollars" in clip["text"] for clip in everything)
    assert all(clip["duration"] > 0.5 and clip["audio"].std() > 0.02 for clip in everything)
    assert {soundfile.info(path).samplerate for path in tmp_path.rglob("*.wav")} == {16_000}
    assert printed.count("16000 Hz, ") == len(clips["train"]) > len(lines) / 2
    assert f"train: {3 * len(clips['train'])} clips" in printed
    assert (tmp_path / "corpus" / "report.html").exists()
