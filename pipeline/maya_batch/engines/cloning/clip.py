"""Reads a reference clip, refusing one that no voice can be cloned from. Needs no MLX."""

import io

import numpy as np
import soundfile
from numpy.typing import NDArray

from maya_batch.engines.base import Reference
from maya_batch.engines.mimi import SAMPLE_RATE
from maya_batch.errors import InputError

MIN_SECONDS = 0.5
MAX_SECONDS = 30.0

_SILENT_PEAK = 1e-3  # -60 dBFS
_UNSCALED_PEAK = 16.0  # float files may overshoot full scale, but not by 24 dB
_ADVICE = "Use 3 to 10 s of clean speech."


def read_clip(reference: Reference) -> NDArray[np.float32]:
    """The clip as mono at 24 kHz, neither trimmed nor levelled."""
    try:
        with soundfile.SoundFile(io.BytesIO(reference.read())) as file:
            audio, rate = _read_mono(file), file.samplerate
    except soundfile.LibsndfileError as error:
        raise InputError(
            f"{reference.path}: cannot decode this reference clip: {error.error_string} "
            "Convert it to WAV or FLAC."
        ) from error
    if problem := _problem(audio, rate):
        raise InputError(f"{reference.path}: this reference clip {problem}. {_ADVICE}")
    return resample(audio, rate, SAMPLE_RATE)


def resample(audio: NDArray[np.float32], rate: int, new_rate: int) -> NDArray[np.float32]:
    """Resample with SciPy's default polyphase filter, as the official engine does."""
    if rate == new_rate:
        return audio
    from scipy.signal import resample_poly  # takes most of a second to import

    return np.asarray(resample_poly(audio, new_rate, rate), np.float32)


def _read_mono(file: soundfile.SoundFile) -> NDArray[np.float32]:
    """Read as mono, stopping just past the longest length allowed, whatever the header claims."""
    channels = file.read(int(MAX_SECONDS * file.samplerate) + 1, dtype="float32", always_2d=True)
    with np.errstate(invalid="ignore", over="ignore"):  # refused later, with the clip's name
        return np.asarray(channels.mean(axis=1))


def _problem(audio: NDArray[np.float32], rate: int) -> str | None:
    seconds = len(audio) / rate
    if seconds > MAX_SECONDS:
        return f"is too long: over {MAX_SECONDS:g} s"
    if seconds < MIN_SECONDS:
        return f"is too short: {seconds:.3g} s, under {MIN_SECONDS:g} s"
    if not np.isfinite(audio).all():
        return "holds samples that are not finite numbers"
    if np.abs(audio).max() > _UNSCALED_PEAK:
        return "is far over full scale: its samples should lie between -1 and 1"
    if np.ptp(audio) < 2 * _SILENT_PEAK:
        return "is silent once its channels are averaged"
    return None
