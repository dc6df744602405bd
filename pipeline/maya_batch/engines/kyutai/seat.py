"""One piece in the running batch: its settings, its place in the text and its delayed codes."""

import time
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from maya_batch.engines.base import Piece
from maya_batch.engines.bounds import Refusal, cap_for
from maya_batch.engines.kyutai.config import KyutaiConfig
from maya_batch.engines.kyutai.word_feeder import NOTHING, TokenisedWord, WordFeeder

# Kyutai's own defaults.
TEMPERATURE = 0.6
TOP_K = 250
TEXT_TOP_K = 25
GUIDANCE = 2.0
_CLOSING_FRAMES = 2  # kept after the model asks for a word beyond the last


class Seat:
    """One piece's state. At step s, codebook q yields its code for frame `s - config.delays[q]`."""

    def __init__(
        self, piece: Piece, tokenised: Sequence[TokenisedWord], config: KyutaiConfig
    ) -> None:
        self.piece = piece
        self.started = time.monotonic()
        self.feeder = WordFeeder(tokenised, config.words_ahead)
        sampling = piece.sampling
        self.temperature = sampling.temperature or TEMPERATURE
        self.top_k = 1 if sampling.temperature == 0 else sampling.top_k or TOP_K
        self.guidance = guidance_index(sampling.guidance, config)
        self.text = (config.text_tokens, NOTHING)  # one past the vocabulary opens a stream
        self._config = config
        self._delays = np.array(config.delays)
        self._cap = cap_for(piece)
        self._drawn: list[NDArray[np.int32]] = []

    @property
    def step(self) -> int:
        return len(self._drawn)

    @property
    def frames(self) -> int:
        """How many frames have all their codes."""
        return max(0, self.step - max(self._config.delays))

    @property
    def stop_reason(self) -> str | None:
        """Why the piece has ended, or None while there are frames to make."""
        end = self.feeder.end_step
        if end is not None and self.frames >= end + _CLOSING_FRAMES:
            return "end"
        return self._cap.stop_reason if self.frames >= self._cap.frames else None

    def input_codes(self) -> NDArray[np.int32]:
        """The backbone's next codes. A codebook gives the opening code, then nothing until due."""
        opening = self.step <= self._delays - self._config.audio_delay
        last = np.where(self.step > self._delays, self._drawn[-1] if self._drawn else 0, NOTHING)
        return np.where(opening, self._config.codes, last).astype(np.int32)

    def record(self, codes: NDArray[np.int32]) -> None:
        """Finish a step."""
        self._drawn.append(codes)

    def codes(self) -> NDArray[np.int16]:
        """[frames, codebooks], with the delays undone."""
        steps = np.arange(self.frames)[:, None] + self._delays
        return np.take_along_axis(np.array(self._drawn, np.int16), steps, axis=0)


def guidance_index(guidance: float | None, config: KyutaiConfig) -> int:
    """The index of a guidance value among those that the model knows.

    Guidance was distilled into the model, which takes it as an input with a few values.
    """
    known = [float(value) for value in config.guidance.values]
    guidance = GUIDANCE if guidance is None else guidance or 1.0  # our 0, off, is their 1
    if guidance not in known:
        raise Refusal(
            f"Kyutai TTS has no guidance {guidance:g}: "
            f"give --guidance one of {', '.join(config.guidance.values)}"
        )
    return known.index(guidance)
