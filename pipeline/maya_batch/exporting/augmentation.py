"""Gives a share of the training clips a room, noise and the telephone band, in that order."""

from typing import NamedTuple

import numpy as np

from maya_batch.exporting import effects
from maya_batch.exporting.effects import Audio
from maya_batch.exporting.noise import NoiseFolder
from maya_batch.exporting.options import ExportOptions
from maya_batch.exporting.rooms import RecordedRooms, SimulatedRooms
from maya_batch.seeds import stable_hash


class Augmentation(NamedTuple):
    """What a clip got, under the names that its record has."""

    reverb: str | None = None
    noise: str | None = None
    snr_db: float | None = None
    telephone: bool = False


class Augmenter:
    """Augments audio, and moves no sound. Its draws depend on the seed and a clip's key alone."""

    def __init__(self, options: ExportOptions, sample_rate: int) -> None:
        self._options, self._sample_rate = options, sample_rate
        self._noise = NoiseFolder(options.noise) if options.noise else None
        self._rooms = (
            RecordedRooms(options.rirs, sample_rate)
            if options.rirs
            else SimulatedRooms(options.seed, sample_rate)
        )

    def apply(self, audio: Audio, key: str, split: str) -> tuple[Audio, Augmentation]:
        """The audio of the clip called `key` as it is to be heard, and what was done to it."""
        options, done = self._options, Augmentation()
        if split != "train":
            return audio, done
        if rng := self._chance("reverb", key, options.reverb):
            room = self._rooms.draw(rng)
            audio = effects.reverberate(audio, room.response, room.direct)
            done = done._replace(reverb=room.name)
        if self._noise and (rng := self._chance("noise", key, options.noise_share)):
            low, high = options.snr_db
            snr_db = round(float(rng.uniform(low, high)), 2)
            name, noise = self._noise.draw(len(audio), self._sample_rate, rng)
            audio = effects.add_noise(audio, noise, snr_db)
            done = done._replace(noise=name, snr_db=snr_db)
        if self._chance("telephone", key, options.telephone):
            audio = effects.telephone_band(audio, self._sample_rate)
            done = done._replace(telephone=True)
        return audio, done

    def _chance(self, effect: str, key: str, share: float) -> np.random.Generator | None:
        """The draws for one effect on a clip, or None if it is not among the share that get it."""
        if not share:
            return None
        rng = np.random.default_rng(stable_hash(effect, self._options.seed, key))
        return rng if rng.random() < share else None
