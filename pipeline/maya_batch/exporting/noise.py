"""A folder of noise recordings, read a stretch at a time."""

import math
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from maya_batch.errors import InputError
from maya_batch.exporting.effects import Audio, resample
from maya_batch.wording import listed, printable

_SUFFIXES = (".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff")
_DRAWS = 50  # some collections pad short sounds with digital silence


class _NoiseFile(NamedTuple):
    name: str
    frames: int
    sample_rate: int


class NoiseFolder:
    """The audio files in a folder and below it. Safe to share between threads."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._recordings = [self._inspect(name) for name in _audio_files(folder)]
        if not self._recordings:
            raise InputError(
                f"--noise {printable(str(folder))}: found no audio there. "
                f"Give a folder of files that end in {listed(_SUFFIXES)}."
            )

    def draw(self, frames: int, sample_rate: int, rng: np.random.Generator) -> tuple[str, Audio]:
        """A file's name and a stretch of it that is not silent, looped if the file is short."""
        for _ in range(_DRAWS):
            recording = self._recordings[rng.integers(len(self._recordings))]
            wanted = math.ceil(frames * recording.sample_rate / sample_rate) + 1
            start = int(rng.integers(max(0, recording.frames - wanted) + 1))
            stretch = self._read(recording.name, start, wanted)
            noise = np.resize(resample(stretch, recording.sample_rate, sample_rate), frames)
            if noise.any():
                return printable(recording.name), noise
        raise InputError(
            f"--noise {printable(str(self._folder))}: nearly all of it is silence. "
            "Remove the silent files."
        )

    def _inspect(self, name: str) -> _NoiseFile:
        try:
            info = soundfile.info(os.fsencode(self._folder / name))
        except soundfile.LibsndfileError as error:
            raise self._unusable(name, error.error_string) from error
        if not info.frames:
            raise self._unusable(name, "it is empty")
        return _NoiseFile(name, info.frames, info.samplerate)

    def _read(self, name: str, start: int, frames: int) -> Audio:
        path = os.fsencode(self._folder / name)
        try:
            channels, _ = soundfile.read(path, frames, start, dtype="float32", always_2d=True)
        except soundfile.LibsndfileError as error:
            raise self._unusable(name, error.error_string) from error
        if not np.isfinite(channels).all():
            raise self._unusable(name, "it holds samples that are not numbers")
        return np.asarray(channels.mean(axis=1), np.float32)

    def _unusable(self, name: str, cause: str) -> InputError:
        path = printable(str(self._folder / name))
        return InputError(f"{path}: cannot use this as noise: {cause.rstrip('.')}. Remove it.")


def _audio_files(folder: Path) -> list[str]:
    """List the audio files, but not hidden ones such as the `._x.wav` that macOS leaves."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())
    return sorted(
        path.as_posix()
        for path in paths
        if path.suffix.lower() in _SUFFIXES and not any(p.startswith(".") for p in path.parts)
    )
