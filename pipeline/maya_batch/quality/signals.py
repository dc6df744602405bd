"""Measures a piece of speech in a few array operations, cheaply enough to run beside a GPU."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from maya_batch.quality.verdict import Signals

Samples = NDArray[np.float32]

FULL_SCALE = 0.999
_BLOCK_SECONDS = 0.01  # the lengths below are counted in these blocks
_NO_SOUND = 1e-12  # -120 dB

# A block is quiet when it is 35 dB under the loudest, within -70 and -40 dB of full scale.
_QUIET_RATIO = 10**-3.5
_QUIET_BOUNDS = (1e-7, 1e-4)
_CLICK_BLOCKS = 4

_TAIL_BLOCKS = 70
_PERIOD_BLOCKS = (20, 330)
_CHANGE_BLOCKS = 4
_BAND_EDGES_HZ = (100, 400, 700, 1100, 1600, 2300, 3300, 5000)
_BAND_FLOOR = 1e-4
_STEADY_CHANGE = 0.15  # in log power: a hum or hiss changes less than this, and speech far more


def measure(audio: Samples, sample_rate: int, expected_seconds: float) -> Signals | None:
    """The signals of non-empty `audio`, or None when a sample is not a finite number."""
    peak = max(float(audio.max()), -float(audio.min()))
    if not np.isfinite(peak):
        return None
    clipped = 0
    if peak >= FULL_SCALE:
        audio = audio.clip(-1, 1)
        clipped = int(np.count_nonzero(np.abs(audio) >= FULL_SCALE))
    blocks = _blocks(audio, sample_rate)
    power = _power(blocks)
    sounding = _sounding(power)
    gaps = np.diff(sounding, prepend=-1, append=len(blocks)) - 1
    end = sounding[-1] + 1 if len(sounding) else 0
    return Signals(
        level_db=round(10 * float(np.log10(power.mean())), 2),
        longest_silence_seconds=round(int(gaps.max()) * blocks.shape[1] / sample_rate, 2),
        clipped_fraction=round(clipped / len(audio), 6),
        rate_ratio=round(len(audio) / sample_rate / expected_seconds, 3),
        tail_repeat=round(_tail_repeat(blocks[:end], sample_rate), 3),
    )


def silences(audio: Samples, sample_rate: int) -> NDArray[np.float64]:
    """[silences, 2]: when each silence in `audio` starts and ends, in seconds."""
    blocks = _blocks(audio, sample_rate)
    edges = np.concatenate([[-1], np.flatnonzero(_loud(_power(blocks))), [len(blocks)]])
    spans = np.column_stack([edges[:-1] + 1, edges[1:]])[np.diff(edges) > 1]
    seconds: NDArray[np.float64] = spans * (blocks.shape[1] / sample_rate)
    return seconds


def _blocks(audio: Samples, sample_rate: int) -> Samples:
    size = min(len(audio), round(sample_rate * _BLOCK_SECONDS))
    return audio[: len(audio) // size * size].reshape(-1, size)


def _power(blocks: Samples) -> Samples:
    """Each block's variance, so that a constant offset counts as silence."""
    size = blocks.shape[1]
    mean = np.vecdot(blocks, np.full(size, 1 / size, blocks.dtype))
    power: Samples = np.maximum(np.vecdot(blocks, blocks) / size - mean**2, _NO_SOUND)
    return power


def _loud(power: Samples) -> NDArray[np.bool_]:
    loud: NDArray[np.bool_] = power > np.clip(power.max() * _QUIET_RATIO, *_QUIET_BOUNDS)
    return loud


def _sounding(power: Samples) -> NDArray[np.intp]:
    """Indices of the blocks that hold sound. A lone click does not end a silence."""
    around = np.convolve(_loud(power), np.ones(2 * _CLICK_BLOCKS + 1))[_CLICK_BLOCKS:-_CLICK_BLOCKS]
    return np.flatnonzero(around > _CLICK_BLOCKS)


def _tail_repeat(blocks: Samples, sample_rate: int) -> float:
    """The best match between the last 0.7 s and a stretch 0.2 to 3.3 s before it.

    It compares how the spectrum moves, not samples: a model that loops never repeats a waveform.
    """
    shortest, longest = _PERIOD_BLOCKS
    if len(blocks) < _TAIL_BLOCKS + shortest + 2 * _CHANGE_BLOCKS:
        return 0.0
    changes = _band_changes(blocks[-(_TAIL_BLOCKS + longest + 2 * _CHANGE_BLOCKS) :], sample_rate)
    bands = changes.shape[1]
    stretches = sliding_window_view(changes.ravel(), _TAIL_BLOCKS * bands)[::bands]
    tail, earlier = stretches[-1], stretches[:-shortest]
    energy = (np.vecdot(earlier, earlier) + tail @ tail) / 2
    return max(
        0.0, float((np.vecdot(earlier, tail) / (energy + tail.size * _STEADY_CHANGE**2)).max())
    )


def _band_changes(blocks: Samples, sample_rate: int) -> Samples:
    """[blocks, bands]: how far each band's log power moved over the last 40 ms."""
    spectrum = fft.rfft(blocks).view(blocks.dtype)  # real and imaginary parts, interleaved
    edges = 2 * np.searchsorted(fft.rfftfreq(blocks.shape[1], 1 / sample_rate), _BAND_EDGES_HZ)
    bands = np.split(spectrum, edges, axis=1)[1:]
    # Not one matrix product, after which OpenBLAS would keep a thread spinning on every core.
    power = np.column_stack([np.vecdot(band, band) for band in bands])
    smooth = power[:-3] + power[1:-2] + power[2:-1] + power[3:]
    level = np.log(smooth + smooth.max() * _BAND_FLOOR + _NO_SOUND)
    changes: Samples = level[_CHANGE_BLOCKS:] - level[:-_CHANGE_BLOCKS]
    return changes
