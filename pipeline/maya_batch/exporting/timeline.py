"""Lays a dialogue's turns out in time, with seeded pauses and overlaps, and mixes them."""

from collections.abc import Iterable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from maya_batch.exporting import effects
from maya_batch.exporting.dialogue import Dialogue
from maya_batch.exporting.effects import Audio
from maya_batch.exporting.options import ExportOptions
from maya_batch.seeds import stable_hash

_PAUSE_SECONDS = (0.1, 0.8)
_OVERLAP_SECONDS = (0.2, 1.0)
_MAX_OVERLAP_SHARE = 0.5  # of the shorter turn, so that turns start and end in the script's order
_BREAK_SECONDS = 0.3  # a silence that ends a speaker's segment, as in NIST's evaluations
_FADE_SECONDS = 0.02  # lies outside a segment, so that cutting it out makes no click
_EDGE_SECONDS = 0.5


class PlacedTurn(NamedTuple):
    """A turn without the silence at its ends. All counts are of samples."""

    audio: Audio
    cut: int
    """How much was cut from its start."""
    start: int
    """Where `audio` starts in the dialogue."""
    segments: list[tuple[int, int]]
    """Where in the dialogue it is heard."""

    @property
    def end(self) -> int:
        return self.start + len(self.audio)


class Timeline:
    """Where each turn of `dialogue` lies, given the audio of each at its final rate and speed."""

    def __init__(
        self, dialogue: Dialogue, audio: Sequence[Audio], rate: int, options: ExportOptions
    ) -> None:
        self.sample_rate, self._overlap = rate, options.overlap
        self._rng = np.random.default_rng(stable_hash("timeline", options.seed, dialogue.key))
        self.turns: list[PlacedTurn] = []
        edge = self._samples(effects.TRIM_MARGIN_SECONDS if options.trim_silence else _EDGE_SECONDS)
        free_from: dict[str, int] = {}
        for mark, whole in zip(dialogue.marks, audio, strict=True):
            spans = effects.sound_spans(whole, rate, _BREAK_SECONDS)
            sound, cut = self._cut_out(whole, spans)
            start = self._next_start(len(sound)) if self.turns else edge
            start = max(start, free_from.get(mark.speaker, 0))
            segments = [(first + start - cut, last + start - cut) for first, last in spans]
            self.turns.append(PlacedTurn(sound, cut, start, segments))
            free_from[mark.speaker] = self.turns[-1].end + self._samples(_BREAK_SECONDS)
        self.frames = self.turns[-1].end + edge

    def mix(self, heard: Iterable[bool] | None = None) -> Audio:
        """One channel with every turn in it, or with those that are to be `heard`."""
        channel = np.zeros(self.frames, np.float32)
        for turn in self.turns if heard is None else compress(self.turns, heard):
            channel[turn.start : turn.end] += turn.audio
        return channel

    def _next_start(self, length: int) -> int:
        last = self.turns[-1]
        # All three are always drawn, so that --overlap changes no other pause.
        chance = self._rng.random()
        pause, overlap = self._rng.uniform(*_PAUSE_SECONDS), self._rng.uniform(*_OVERLAP_SECONDS)
        if chance >= self._overlap:
            return last.end + self._samples(pause)
        most = int(_MAX_OVERLAP_SHARE * min(length, len(last.audio)))
        return last.end - min(self._samples(overlap), most)

    def _cut_out(self, audio: Audio, spans: Sequence[tuple[int, int]]) -> tuple[Audio, int]:
        """The stretch of `audio` that holds `spans`, silent between them, and where it starts."""
        fade = self._samples(_FADE_SECONDS)
        start, end = max(0, spans[0][0] - fade), min(len(audio), spans[-1][1] + fade)
        corners = [at for first, last in spans for at in (first - fade, first, last, last + fade)]
        gain = np.interp(np.arange(start, end), corners, [0, 1, 1, 0] * len(spans))
        return np.asarray(audio[start:end] * gain, np.float32), start

    def _samples(self, seconds: float) -> int:
        return round(seconds * self.sample_rate)
