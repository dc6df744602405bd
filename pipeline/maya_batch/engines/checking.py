"""What `doctor`'s checks of the networks share: a test sound, and the grading of a result."""

import numpy as np
from numpy.typing import NDArray

from maya_batch.engines.base import FatalFinding, Finding

_FORMANTS = ((730, 1090, 2440), (270, 2290, 3010), (300, 870, 2240))  # Hz, of a, i and u
_FORMANT_WIDTH = 90
_VOWEL_SECONDS = 0.27


def graded_finding(subject: str, detail: str, *, passed: object, usable: object) -> Finding:
    """A check's finding. A failure is fatal unless the result is still `usable`."""
    return (Finding if passed or usable else FatalFinding)(subject, detail, bool(passed))


def vowels(seconds: float, rate: int, pitch: float = 120, shift: float = 1) -> NDArray[np.float32]:
    """A voice that says a, i and u in turn. `shift` raises its formants, as for a child."""
    time = np.arange(round(seconds * rate)) / rate
    harmonics = pitch * np.arange(1, int(4000 / pitch))
    distances = (harmonics - shift * np.array(_FORMANTS)[..., None]) / _FORMANT_WIDTH
    gains = (1 / (1 + distances**2)).sum(axis=1) * pitch / harmonics
    vowel = (time / _VOWEL_SECONDS).astype(int) % len(_FORMANTS)
    wave = (gains[vowel] * np.sin(2 * np.pi * time[:, None] * harmonics)).sum(axis=1)
    wave *= np.sin(np.pi * time / _VOWEL_SECONDS) ** 2
    breath = np.random.default_rng(0).normal(0, 1e-3, len(time))
    return np.asarray(0.4 * wave / np.abs(wave).max() + breath, np.float32)
