"""A folder of the user's own recordings, with an error that names any file that will not do."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from maya_batch.errors import InputError
from maya_batch.exporting.effects import Audio
from maya_batch.wording import listed, printable

_SUFFIXES = (".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff")


class AudioFile(NamedTuple):
    """A recording, named by its path within the folder."""

    name: str
    frames: int
    sample_rate: int


class AudioFolder:
    """The audio files in a folder and below it, which `flag` gave for use as `purpose`."""

    def __init__(self, folder: Path, flag: str, purpose: str) -> None:
        self._folder, self._flag, self._purpose = folder, flag, purpose
        self.files = [self._inspect(name) for name in _audio_files(folder)]
        if not self.files:
            raise self.refused(
                f"found no audio there. Give a folder of files that end in {listed(_SUFFIXES)}."
            )

    def read(self, name: str, start: int, frames: int) -> Audio:
        """[frames, channels], or fewer frames where the file ends."""
        path = os.fsencode(self._folder / name)
        try:
            channels, _ = soundfile.read(path, frames, start, dtype="float32", always_2d=True)
        except soundfile.LibsndfileError as error:
            raise self.unusable(name, error.error_string) from error
        if not np.isfinite(channels).all():
            raise self.unusable(name, "it holds samples that are not numbers")
        return np.asarray(channels)

    def refused(self, problem: str) -> InputError:
        """The error for a `problem` of the whole folder."""
        return InputError(f"{self._flag} {printable(str(self._folder))}: {problem}")

    def unusable(self, name: str, cause: str) -> InputError:
        """The error for one file."""
        path = printable(str(self._folder / name))
        return InputError(
            f"{path}: cannot use this as {self._purpose}: {cause.rstrip('.')}. Remove it."
        )

    def _inspect(self, name: str) -> AudioFile:
        try:
            info = soundfile.info(os.fsencode(self._folder / name))
        except soundfile.LibsndfileError as error:
            raise self.unusable(name, error.error_string) from error
        if not info.frames:
            raise self.unusable(name, "it is empty")
        return AudioFile(name, info.frames, info.samplerate)


def _audio_files(folder: Path) -> list[str]:
    """List the audio files, but not hidden ones such as the `._x.wav` that macOS leaves."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())
    return sorted(
        path.as_posix()
        for path in paths
        if path.suffix.lower() in _SUFFIXES and not any(p.startswith(".") for p in path.parts)
    )
