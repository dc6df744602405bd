"""The impulse responses that `--reverb` draws from: simulated rooms, or the user's recordings."""

import math
import threading
from pathlib import Path
from typing import NamedTuple

import numpy as np

from maya_batch.exporting.audio_folder import AudioFile, AudioFolder
from maya_batch.exporting.effects import Audio, resample
from maya_batch.seeds import stable_hash
from maya_batch.wording import printable

_SIMULATED_ROOMS = 200
_SMALLEST_METRES, _LARGEST_METRES = (3, 3, 2.4), (10, 10, 4)
_ABSORPTION = (0.2, 0.7)  # the share of energy that a wall takes from each reflection
_WALL_CLEARANCE_METRES = 0.5
_DECAY_DB = 60

_ARRIVAL = 0.1  # of the peak: where ISO 3382 takes a response to start
_ARRIVAL_SECONDS = 0.002  # a band-limited impulse rings for about this long on each side
_MAX_LEAD_SECONDS = 0.1  # of the direct sound over a louder reflection
_MAX_RECORDED_SECONDS = 30
_MAX_HALF_ENERGY_SECONDS = 0.5  # that of a hall whose sound takes 10 s to die away


class Room(NamedTuple):
    """An impulse response at the export's rate."""

    name: str
    response: Audio
    direct: int
    """The index in `response` of the sound that came straight from the talker."""


class SimulatedRooms:
    """A seeded bank of rooms, each simulated when first drawn. Safe to share between threads."""

    def __init__(self, seed: int, sample_rate: int) -> None:
        self._seed, self._sample_rate = seed, sample_rate
        self._rooms: dict[int, Room] = {}
        self._lock = threading.Lock()

    def draw(self, rng: np.random.Generator) -> Room:
        number = int(rng.integers(_SIMULATED_ROOMS))
        with self._lock:
            if number not in self._rooms:
                own = np.random.default_rng(stable_hash("room", self._seed, number))
                self._rooms[number] = _simulate(own, self._sample_rate)
            return self._rooms[number]


class RecordedRooms:
    """The responses of `--rirs`, all checked at the start. Safe to share between threads."""

    def __init__(self, folder: Path, sample_rate: int) -> None:
        self._folder = AudioFolder(folder, "--rirs", "an impulse response")
        self._sample_rate = sample_rate
        for file in self._folder.files:
            self._read(file)

    def draw(self, rng: np.random.Generator) -> Room:
        file = self._folder.files[rng.integers(len(self._folder.files))]
        padded = np.pad(self._read(file), file.sample_rate // 100)  # for the resampler's ringing
        response = resample(padded, file.sample_rate, self._sample_rate)
        return _from_first_arrival(printable(file.name), response, self._sample_rate)

    def _read(self, file: AudioFile) -> Audio:
        """The file's strongest channel: a mean of several microphones would be no room's sound."""
        channels = self._folder.read(file.name, 0, _MAX_RECORDED_SECONDS * file.sample_rate)
        if not channels.any():
            raise self._folder.unusable(file.name, "it is silent")
        peaks = np.abs(channels).max(axis=0)
        response: Audio = channels[:, peaks.argmax()] / peaks.max()
        energy = np.square(response[_onset(response, file.sample_rate) :])
        early = energy[: round(_MAX_HALF_ENERGY_SECONDS * file.sample_rate)].sum()
        tail = _tail(response, file.sample_rate)
        if np.square(tail).sum() > len(tail) * _ARRIVAL**2 or early < energy.sum() / 2:
            raise self._folder.unusable(file.name, "it does not die away, as a room's echo does")
        return response


def _simulate(rng: np.random.Generator, sample_rate: int) -> Room:
    """A box with a talker and a microphone anywhere in it, by the image source method."""
    import pyroomacoustics as pra

    size = rng.uniform(_SMALLEST_METRES, _LARGEST_METRES).round(1)
    absorption = round(rng.uniform(*_ABSORPTION), 2)
    talker, microphone = rng.uniform(_WALL_CLEARANCE_METRES, size - _WALL_CLEARANCE_METRES, (2, 3))
    reflections = math.ceil(_DECAY_DB / (-10 * math.log10(1 - absorption)))
    box = pra.ShoeBox(size, sample_rate, materials=pra.Material(absorption), max_order=reflections)
    box.add_source(talker)
    box.add_microphone(microphone)
    threads = pra.constants.get("num_threads")
    pra.constants.set("num_threads", 1)  # or the sums would round by the number of cores
    try:
        box.compute_rir()
    finally:
        pra.constants.set("num_threads", threads)
    name = (
        f"simulated: {' x '.join(map(str, size))} m, absorption {absorption}, "
        f"talker at {math.dist(talker, microphone):.2f} m"
    )
    return _from_first_arrival(name, np.asarray(box.rir[0][0], np.float32), sample_rate)


def _from_first_arrival(name: str, response: Audio, sample_rate: int) -> Room:
    """Cut off what comes before the direct sound, which a later reflection may be louder than."""
    onset, reach = _onset(response, sample_rate), round(_ARRIVAL_SECONDS * sample_rate)
    direct = onset + int(np.abs(response[onset : onset + reach]).argmax())
    start = max(0, direct - reach)
    return Room(name, response[start:], direct - start)


def _onset(response: Audio, sample_rate: int) -> int:
    """The first sound shortly before the peak that stands out from the recording's noise."""
    level = np.abs(response) / np.abs(response).max()
    start = max(0, int(level.argmax()) - round(_MAX_LEAD_SECONDS * sample_rate))
    noise = np.concatenate([level[:start], _tail(level, sample_rate)]).max(initial=0)
    least = np.clip(2 * noise, _ARRIVAL, 0.5)
    return start + int(np.argmax(level[start:] >= least))


def _tail(response: Audio, sample_rate: int) -> Audio:
    """The last tenth, of a response that is long enough to have died away."""
    is_long = len(response) > _MAX_LEAD_SECONDS * sample_rate
    return response[-len(response) // 10 :] if is_long else response[:0]
