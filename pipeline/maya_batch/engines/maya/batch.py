"""The running batch: each seat's state, and one step of them all."""

from collections.abc import Sequence
from typing import NamedTuple

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from maya_batch.engines import draws
from maya_batch.engines.maya.geometry import DEPTH_LAYERS, LEVELS
from maya_batch.engines.maya.guards import Guards
from maya_batch.engines.maya.model import Controls, MayaModel
from maya_batch.engines.maya.ops import with_rows
from maya_batch.engines.maya.sampling import SamplingParams, stream_seeds
from maya_batch.engines.maya.scheduler import Request
from maya_batch.engines.maya.snapshots import Snapshot

_SEAT = np.dtype(
    [
        ("start", np.int32),  # the position of the piece's first step
        ("seeds", np.int64, 2),
        ("top_ks", np.int32, 2),
        ("real", np.float32, 5),  # as in `Controls`, from temperature to guidance
    ]
)
_STREAM_OF_LEVEL = np.minimum(np.arange(LEVELS), 1)


class StepOutput(NamedTuple):
    """What the host reads in a step."""

    cb0: NDArray[np.int16]
    p_end: NDArray[np.float32]
    end_is_best: NDArray[np.bool_]
    previous_frames: NDArray[np.int16]
    """[seats, 32] of the step before, which the device was still working on at the last read."""


class Batch:
    """Holds each seat's state, and launches steps.

    The host reads a step's cb0 while the device goes on with its depth decoder.

    So stops, refills and the next step's launch all happen behind the device's work.
    """

    def __init__(self, model: MayaModel, seats: int) -> None:
        g = model.geometry
        self._model = model
        self.guards = Guards(seats)
        self._seats = np.ones(seats, _SEAT)
        self._inputs = mx.zeros((seats, g.hidden), model.embeddings.dtype)
        self._cross = mx.zeros((seats, DEPTH_LAYERS, g.depth_width), model.depth.dtype)
        self._frames = mx.zeros((1, LEVELS), mx.int32)

    def seat(self, seat: int, request: Request) -> None:
        """Start a piece's sampler and guards."""
        k = SamplingParams.of(request.piece.sampling)
        # Guidance of 1 is none, and so is guidance for a voice with no speaker vector.
        guidance = 0 if k.guidance == 1 or request.prompt.speaker.vector is None else k.guidance
        self._seats[seat] = (
            request.prompt.positions - 1,
            stream_seeds(request.piece.seed),
            (k.top_k, k.depth_top_k),
            (k.temperature, k.top_p, k.repetition_penalty, k.depth_temperature, guidance),
        )
        self.guards.start(seat, request.budget)

    def set_voices(self, seats: Sequence[int], voices: Sequence[Snapshot]) -> None:
        """Set the first input and the depth constants of newly prefilled seats."""
        self._inputs = with_rows(self._inputs, seats, mx.stack([voice.start for voice in voices]))
        self._cross = with_rows(self._cross, seats, mx.stack([voice.cross for voice in voices]))

    def move(self, moves: Sequence[tuple[int, int]]) -> None:
        """Follow pieces to their new seats."""
        if not moves:
            return
        for source, target in moves:
            self._model.cache.move(source, target)
        sources, targets = np.array(moves, np.int32).T
        for state in (self._seats, self.guards.state):
            state[targets] = state[sources]
        self._inputs = with_rows(self._inputs, targets, self._inputs[mx.array(sources)])
        self._cross = with_rows(self._cross, targets, self._cross[mx.array(sources)])

    def launch(self, occupied: NDArray[np.intp], width: int) -> mx.array:
        """Queue a step of the first `width` seats. `read` takes the result."""
        model = self._model
        positions = np.zeros(width, np.int32)
        positions[occupied] = self._seats["start"][occupied] + self.guards.state["frames"][occupied]
        places, span = model.cache.places(positions)
        controls = self._controls(places, positions)
        state, cb0, verdicts = model.begin_frame(self._inputs[:width], controls, span)
        report = mx.concatenate([verdicts.reshape(-1), self._frames.reshape(-1)])
        mx.async_eval(report, state, cb0, model.cache.arrays)

        guided = bool(self._seats["real"][occupied, 4].any())
        cross = self._cross[:width].swapaxes(0, 1)
        self._frames, self._inputs[:width] = model.finish_frame(state, cb0, cross, controls, guided)
        mx.async_eval(self._frames, self._inputs)
        return report

    def read(self, report: mx.array, width: int) -> StepOutput:
        """Wait for a step's backbone. This is its only read from the device."""
        values = np.array(report)
        cb0, p_end, end_is_best = values[: 3 * width].reshape(3, width)
        frames = values[3 * width :].astype(np.int16).reshape(-1, LEVELS)
        return StepOutput(cb0.astype(np.int16), p_end, end_is_best > 0, frames)

    def last_frames(self) -> NDArray[np.int16]:
        """The frames of the final step, which no later step brings back."""
        return np.array(self._frames).astype(np.int16)

    def _controls(self, places: NDArray[np.int32], positions: NDArray[np.int32]) -> Controls:
        width = len(positions)
        seats, guards = self._seats[:width], self.guards
        whole = np.vstack([places, positions, seats["top_ks"].T, guards.penalised(width).T])
        real = np.vstack([seats["real"].T, guards.end_bias(width)])
        seeds, steps = seats["seeds"].T[_STREAM_OF_LEVEL], guards.state["frames"][:width]
        keys = draws.noise_keys(seeds, steps, np.arange(LEVELS)[:, None])
        # Three uploads, cut into views: on CUDA each upload costs a page fault.
        ints, floats, words = (mx.array(np.ascontiguousarray(part)) for part in (whole, real, keys))
        rows = [*mx.unstack(ints[:4]), *mx.unstack(floats), ints[4:], words]
        return Controls(*rows)
