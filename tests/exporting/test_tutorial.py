"""Runs the commands and the code of docs/tutorial.md, as they stand on the page."""

import soundfile

from maya_batch.engines import piper
from maya_batch.engines.base import EngineOptions
from maya_batch.exporting.options import SPLITS
from tests.support.beep_corpus import nemo_clips
from tests.support.pages import read_page, run_blocks
from tests.support.speech import PIPER, or_skip

PAGE = read_page("tutorial.md")


def test_the_tutorial_ends_in_a_16_khz_training_set(tmp_path):
    assert PIPER in PAGE
    or_skip(piper.prepare, EngineOptions(PIPER))
    printed = run_blocks(PAGE, tmp_path)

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
