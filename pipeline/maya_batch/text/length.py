"""How long a text takes to say. The figures are Maya Research's length priors (Apache-2.0)."""

from typing import NamedTuple

FRAME_SECONDS = 0.08
_PAUSES = frozenset(",;:.!?।॥…-")


class Prior(NamedTuple):
    """A language's two fits: frames from the text's length, and seconds from its `features`."""

    base_frames: float
    frames_per_character: float
    spread_frames: float
    """The 99th percentile of the frame fit's error."""
    seconds_weights: tuple[float, float, float, float, float]


PRIORS = {
    "as": Prior(-1.36, 0.7786, 91.6, (0.0, 0.07962, 0.17764, 0.53121, 0.62254)),
    "bn": Prior(3.16, 0.7887, 76.2, (0.71369, 0.06604, 0.04537, 0.49869, 0.23288)),
    "en": Prior(0.6, 0.7416, 75.0, (2.87006, 0.01, 0.04601, 0.40336, 0.06541)),
    "gu": Prior(1.74, 0.8834, 83.1, (0.54378, 0.07044, 0.01, 0.50786, 0.24873)),
    "hi": Prior(5.65, 0.7644, 79.8, (2.44169, 0.05329, 0.02187, 0.43341, 0.37052)),
    "kn": Prior(1.91, 0.7675, 69.5, (1.71201, 0.06651, 0.01, 0.45228, 0.5053)),
    "ml": Prior(1.25, 0.6788, 105.6, (0.92428, 0.05706, 0.11842, 0.52651, 0.41106)),
    "mr": Prior(1.12, 0.8235, 60.1, (1.44052, 0.0719, 0.03206, 0.30526, 0.28705)),
    "or": Prior(1.06, 0.7936, 68.4, (0.0, 0.08134, 0.12578, 0.43209, 0.23588)),
    "pa": Prior(1.86, 0.8079, 73.5, (0.57673, 0.07431, 0.01, 0.39355, 0.37283)),
    "ta": Prior(2.24, 0.6425, 70.8, (2.05273, 0.05244, 0.01, 0.47524, 0.45486)),
    "te": Prior(1.2, 0.7927, 89.6, (0.45026, 0.07269, 0.0576, 0.46093, 0.39692)),
}
_MEAN_WEIGHTS = [sum(p.seconds_weights[i] for p in PRIORS.values()) / len(PRIORS) for i in range(5)]
_FALLBACK = Prior(2.0, 0.72, 90.0, tuple(_MEAN_WEIGHTS))  # type: ignore[arg-type]


def prior(lang: str) -> Prior:
    """The fit for `lang`, or an average one for a language that has none."""
    return PRIORS.get(lang, _FALLBACK)


def expected_frames(text: str, lang: str) -> float:
    """Frames of speech, from the text's length alone."""
    fit = prior(lang)
    return fit.base_frames + fit.frames_per_character * len(text)


def features(text: str) -> tuple[int, int, int, int, int]:
    """1, then the counts of non-Latin letters, Latin letters, pause marks and digits."""
    other = latin = pauses = digits = 0
    for char in text:
        if char.isascii():
            latin += char.isalpha()
        else:
            other += char.isalpha() or "\u0900" <= char <= "\u0dff"
        pauses += char in _PAUSES
        digits += char.isdigit()
    return 1, other, latin, pauses, digits


def expected_seconds(text: str, lang: str) -> float:
    """Seconds of speech, from the kinds of character in the text. Generous for short texts."""
    weights = prior(lang).seconds_weights
    return max(0.35, sum(w * n for w, n in zip(weights, features(text), strict=True)))
