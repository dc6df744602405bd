"""A folder of noise recordings, read a stretch at a time."""

import math
from pathlib import Path

import numpy as np

from maya_batch.exporting.audio_folder import AudioFolder
from maya_batch.exporting.effects import Audio, resample
from maya_batch.wording import printable

_DRAWS = 50  # some collections pad short sounds with digital silence


class NoiseFolder:
    """The recordings of `--noise`. Safe to share between threads."""

    def __init__(self, folder: Path) -> None:
        self._folder = AudioFolder(folder, "--noise", "noise")

    def draw(self, frames: int, sample_rate: int, rng: np.random.Generator) -> tuple[str, Audio]:
        """A file's name and a stretch of it that is not silent, looped if the file is short."""
        for _ in range(_DRAWS):
            recording = self._folder.files[rng.integers(len(self._folder.files))]
            wanted = math.ceil(frames * recording.sample_rate / sample_rate) + 1
            start = int(rng.integers(max(0, recording.frames - wanted) + 1))
            stretch = self._folder.read(recording.name, start, wanted).mean(axis=1)
            noise = np.resize(resample(stretch, recording.sample_rate, sample_rate), frames)
            if noise.any():
                return printable(recording.name), noise
        raise self._folder.refused("nearly all of it is silence. Remove the silent files.")
