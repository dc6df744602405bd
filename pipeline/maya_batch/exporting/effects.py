"""Changes to float audio. Each is a pure function, and only `resample` moves a sound.

The audio is mono. Those that set its level also take [frames, channels].
"""

import math

import numpy as np
import soxr
from numpy.typing import NDArray

Audio = NDArray[np.float32]

HEADROOM_PEAK = 10 ** (-1 / 20)  # -1 dBFS leaves room for a lossy codec or a later resampling
TRIM_MARGIN_SECONDS = 0.1  # keeps the soft start of a fricative and the release of a stop

_TRIM_FRAME_SECONDS = 0.01
_TRIM_BELOW_LOUDEST_DB = 40
_TELEPHONE_HZ = (300, 3400)
_LOUDNESS_BLOCK_SECONDS = 0.4  # fixed by ITU-R BS.1770


def sound_bounds(audio: Audio, sample_rate: int) -> tuple[int, int]:
    """The start and end, in samples, of `audio` without the silence at its two ends."""
    ((start, end),) = sound_spans(audio, sample_rate, math.inf)
    margin = round(TRIM_MARGIN_SECONDS * sample_rate)
    return max(0, start - margin), min(len(audio), end + margin)


def sound_spans(audio: Audio, sample_rate: int, break_seconds: float) -> list[tuple[int, int]]:
    """The start and end, in samples, of each sound that silences of `break_seconds` set apart."""
    frame = round(_TRIM_FRAME_SECONDS * sample_rate)
    energy = np.add.reduceat(np.square(audio), np.arange(0, len(audio), frame))
    loud = np.flatnonzero(energy >= energy.max() * 10 ** (-_TRIM_BELOW_LOUDEST_DB / 10))
    breaks = np.flatnonzero((np.diff(loud) - 1) * frame >= break_seconds * sample_rate)
    runs = np.split(loud, breaks + 1)
    return [(int(run[0]) * frame, min(len(audio), (int(run[-1]) + 1) * frame)) for run in runs]


def resample(audio: Audio, from_rate: float, to_rate: float) -> Audio:
    """`audio` at another rate. Claiming a higher `from_rate` makes it faster and higher."""
    return audio if from_rate == to_rate else soxr.resample(audio, from_rate, to_rate)


def reverberate(audio: Audio, response: Audio, direct: int) -> Audio:
    """`audio` heard through `response`, whose sample `direct` is taken to arrive with no delay.

    It keeps its length and its mean power.
    """
    from scipy import signal

    heard = signal.oaconvolve(audio, response[: direct + len(audio)])[direct : direct + len(audio)]
    power = _power(heard)
    return np.asarray(heard * np.sqrt(_power(audio) / power), np.float32) if power else audio


def add_noise(audio: Audio, noise: Audio, snr_db: float) -> Audio:
    """Mix in `noise`, which is as long as `audio`, at `snr_db` below its mean power."""
    gain = np.sqrt(_power(audio) / _power(noise)) * 10 ** (-snr_db / 20)
    return np.asarray(audio + gain * noise, np.float32)


def telephone_band(audio: Audio, sample_rate: int) -> Audio:
    """Keep the band that a telephone line carries. Run both ways, the filter adds no delay."""
    from scipy import signal

    band = signal.butter(4, _TELEPHONE_HZ, "bandpass", fs=sample_rate, output="sos")
    return np.asarray(signal.sosfiltfilt(band, audio, padtype=None), np.float32)


def set_loudness(audio: Audio, sample_rate: int, lufs: float) -> Audio:
    """Scale `audio` to an integrated loudness, whatever its peak becomes. Silence stays silent."""
    import pyloudnorm

    block = int(_LOUDNESS_BLOCK_SECONDS * sample_rate) + 1
    shape = (max(block, len(audio)), *audio.shape[1:])
    measurable = np.resize(audio, shape)  # a short clip is heard on a loop
    measured = pyloudnorm.Meter(sample_rate).integrated_loudness(measurable.astype(np.float64))
    return audio * np.float32(10 ** ((lufs - measured) / 20)) if np.isfinite(measured) else audio


def limit_peak(audio: Audio, ceiling: float) -> tuple[Audio, bool]:
    """`audio`, turned down as a whole if it passes `ceiling`, and whether it did."""
    peak = float(np.abs(audio).max())
    return (audio * np.float32(ceiling / peak), True) if peak > ceiling else (audio, False)


def _power(audio: Audio) -> float:
    return float(np.mean(np.square(audio, dtype=np.float64)))
