"""The log-mel features that SpeechBrain's ECAPA was trained on."""

import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE = 16_000
BANDS = 80

_WINDOW = 400
_HOP = 160
_RANGE_DB = 80


def log_mel(audio: NDArray[np.float32]) -> NDArray[np.float32]:
    """Audio at 16 kHz to [windows, bands] in decibels, less each band's mean."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(audio, _WINDOW // 2), _WINDOW)
    taper = np.hamming(_WINDOW + 1)[:-1]  # the periodic form
    power = np.abs(np.fft.rfft(windows[::_HOP] * taper)) ** 2
    decibels = 10 * np.log10(np.maximum(power @ _filters(), 1e-10))
    decibels = np.maximum(decibels, decibels.max() - _RANGE_DB)
    return np.asarray(decibels - decibels.mean(axis=0), np.float32)


def _filters() -> NDArray[np.float64]:
    """The mel filters, [bins, bands]. Unusually, each triangle is symmetric in hertz."""
    points = 700 * (np.geomspace(1, 1 + SAMPLE_RATE / 2 / 700, BANDS + 2) - 1)
    centres, half_widths = points[1:-1], np.diff(points)[:-1]
    hertz = np.fft.rfftfreq(_WINDOW, 1 / SAMPLE_RATE)[:, None]
    return np.asarray(np.maximum(0, 1 - np.abs(hertz - centres) / half_widths))
