"""Decodes many whole pieces in a few padded batches, within a fixed amount of memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from maya_batch.engines.mimi import FRAME_SAMPLES
from maya_batch.engines.mimi.codec import Mimi
from maya_batch.engines.mimi.networks import CONTEXT_FRAMES, STEPS_PER_FRAME

Codes = NDArray[np.integer[Any]]
"""One piece: [frames, levels]."""

Read = Callable[[mx.array], NDArray[np.float32]]
"""Brings a batch to the host. Its result need only last until the next call."""

BUCKET_FRAMES = 16
"""Batches are padded to a multiple of this, so that few shapes occur."""

_VALUES_PER_FRAME = 1_800_000


def bytes_per_frame(dtype: mx.Dtype) -> int:
    """Working memory for each frame of a budget, at the real sizes.

    This counts every intermediate of a call as alive at once, as it can be in a GPU's queue.
    """
    return _VALUES_PER_FRAME * dtype.size


@dataclass(frozen=True)
class Decoding:
    """Audio that the device is still working on."""

    frames: list[int]
    batches: list[tuple[list[int], mx.array]]
    """Which pieces each batch holds, and their padded audio."""

    def collect(self, read: Read = np.asarray) -> list[NDArray[np.float32]]:
        """Wait for the audio of each piece, in the order that the pieces were given."""
        audio = [np.zeros(0, np.float32) for _ in self.frames]
        for indices, batch in self.batches:
            for index, row in zip(indices, read(batch), strict=True):
                audio[index] = row[: self.frames[index] * FRAME_SAMPLES].copy()
        return audio


class BatchDecoder:
    """Keeps at most `budget_frames`, padding included, in the decoder's convolutions at a time.

    A longer piece is rendered in stretches. Its transformer runs whole, but a layer at a time,
    which takes as much memory as a budget of about a thirtieth of its frames.
    """

    def __init__(self, mimi: Mimi, budget_frames: int) -> None:
        self._mimi = mimi
        self._budget = max(1, budget_frames // BUCKET_FRAMES) * BUCKET_FRAMES
        self._in_flight: list[mx.array] = []

    def start(self, pieces: Sequence[Codes]) -> Decoding:
        """Begin to decode `pieces`, returning while their last batch is still running."""
        frames = [len(piece) for piece in pieces]
        batches = [
            (indices, self._decode(_padded([pieces[index] for index in indices])))
            for indices in self._batches(frames)
        ]
        return Decoding(frames, batches)

    def _batches(self, frames: list[int]) -> Iterator[list[int]]:
        """Group pieces into batches.

        Longest first. A batch ends at the budget, or where half of a row would be padding.
        """
        waiting = sorted((i for i, count in enumerate(frames) if count), key=lambda i: -frames[i])
        while waiting:
            width = _bucket(frames[waiting[0]])
            fitting = waiting[: max(1, self._budget // width)]
            batch = [index for index in fitting if 2 * _bucket(frames[index]) >= width]
            yield batch
            del waiting[: len(batch)]

    def _decode(self, codes: mx.array) -> mx.array:
        if codes.shape[1] <= self._budget:
            return self._launch(self._mimi.decode(codes))
        return self._decode_in_stretches(codes)

    def _decode_in_stretches(self, codes: mx.array) -> mx.array:
        """Decode a piece that is over the budget. Stretches overlap, so the joins are exact."""
        decoder = self._mimi.decoder
        steps = decoder.steps(self._mimi.quantizer.decode(codes), self._launch)
        stretches = []
        for start in range(0, codes.shape[1] - CONTEXT_FRAMES, self._budget - CONTEXT_FRAMES):
            window = steps[:, start * STEPS_PER_FRAME : (start + self._budget) * STEPS_PER_FRAME]
            audio = self._launch(decoder.render(window))
            stretches.append(audio[:, CONTEXT_FRAMES * FRAME_SAMPLES :] if start else audio)
        return mx.concatenate(stretches, axis=1)

    def _launch(self, result: mx.array) -> mx.array:
        mx.eval(self._in_flight)  # two calls in the device's queue would hold twice the memory
        mx.async_eval(result)
        self._in_flight = [result]
        return result


def _bucket(frames: int) -> int:
    return -(-frames // BUCKET_FRAMES) * BUCKET_FRAMES


def _padded(pieces: list[Codes]) -> mx.array:
    """One batch from pieces of which the first is the longest."""
    frames, levels = pieces[0].shape
    codes = np.zeros((len(pieces), _bucket(frames), levels), np.int32)
    for row, piece in zip(codes, pieces, strict=True):
        row[: len(piece)] = piece
    return mx.array(codes)
