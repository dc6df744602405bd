"""The backbone's keys and values: what a cache must do, and the one built from MLX's own ops."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from maya_batch.engines.layers import attention_span
from maya_batch.engines.maya.backbone import Attention, MayaBackbone
from maya_batch.engines.maya.geometry import Geometry
from maya_batch.engines.maya.pages import PageTable


class Segment(NamedTuple):
    """Consecutive positions of one seat."""

    seat: int
    start: int
    length: int


Prefill = Callable[[mx.array, Sequence[Segment]], object]
"""Puts the inputs of some segments through the backbone, for the sake of their keys and values."""


class KVCache(Protocol):
    """Fixed buffers in which each seat has its own positions. An empty seat is at position 0."""

    arrays: list[mx.array]
    """The buffers. The list is changed in place, so that a compiled step can follow it."""

    @property
    def pages(self) -> PageTable | None:
        """Of a cache whose seats take positions as they grow."""

    def reset(self, needs: Sequence[int], seats: int, max_positions: int) -> int:
        """Empty the cache and size it for pieces with these needs. Returns its seats."""

    def allocate(self, seat: int, positions: int, prefix: int = 0) -> bool:
        """Reserve `positions` if there is space. A snapshot will be of the first `prefix`."""

    def free_seat(self, seat: int) -> None:
        """Free the positions that a seat holds."""

    def move(self, source: int, target: int) -> None:
        """Put a running piece in another, empty seat."""

    def snapshot(self, seat: int, length: int) -> Any:
        """A seat's first positions, in a form that outlives its piece."""

    def restore(self, seats: Sequence[int], snapshots: Sequence[Any]) -> None:
        """Begin each seat with a snapshot."""

    def prefiller(self, backbone: MayaBackbone) -> Prefill:
        """The quickest way to run `backbone` with `prefill_attention`."""

    def prefill_attention(self, segments: Sequence[Segment], rows: int) -> Attention:
        """Attention for `segments` laid end to end, the last position repeated to fill `rows`."""

    def commit(self, result: Any) -> None:
        """Compute `result`, a prefill's or a snapshot, before anything else touches the cache."""

    def places(self, positions: NDArray[np.int32]) -> tuple[NDArray[np.int32], int]:
        """For a step of the first seats: where each one's positions are, and how many to read."""

    def step_attention(self, places: mx.array, positions: mx.array, span: int) -> Attention:
        """Attention for one new position in each of the first seats."""


def spread(segments: Sequence[Segment], rows: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The seat and the position of each of `rows` rows."""
    seats = np.repeat(
        [segment.seat for segment in segments], [segment.length for segment in segments]
    )
    positions = np.concatenate(
        [np.arange(segment.start, segment.start + segment.length) for segment in segments]
    )
    index = np.minimum(np.arange(rows), len(seats) - 1)
    return seats[index].astype(np.int32), positions[index].astype(np.int32)


class RowCache:
    """Keys and values [seats, heads, capacity, head_dim] per layer, read through a mask."""

    pages = None

    def __init__(self, geometry: Geometry, dtype: mx.Dtype) -> None:
        self._geometry, self._dtype = geometry, dtype
        self._capacity = 0
        self.arrays: list[mx.array] = []

    def reset(self, needs: Sequence[int], seats: int, max_positions: int) -> int:
        g = self._geometry
        self._capacity = attention_span(max(needs))
        seats = min(seats, max_positions // self._capacity)
        shape = (seats, g.kv_heads, self._capacity, g.head_dim)
        self.arrays[:] = [mx.zeros(shape, self._dtype) for _ in range(2 * g.layers)]
        return seats

    def allocate(self, seat: int, positions: int, prefix: int = 0) -> bool:
        if positions > self._capacity:
            return False
        for array in self.arrays:
            array[seat] = 0  # a NaN left by an earlier piece would get through the mask
        return True

    def free_seat(self, seat: int) -> None:
        pass  # a seat's row is its own

    def move(self, source: int, target: int) -> None:
        row = self.snapshot(source, self._capacity)
        self.commit(row)
        self.restore([target], [row])

    def snapshot(self, seat: int, length: int) -> mx.array:
        return mx.concatenate([array[seat : seat + 1, :, :length] for array in self.arrays])

    def restore(self, seats: Sequence[int], snapshots: Sequence[mx.array]) -> None:
        for seat, snapshot in zip(seats, snapshots, strict=True):
            for array, part in zip(self.arrays, mx.unstack(snapshot), strict=True):
                array[seat, :, : part.shape[1]] = part

    def prefiller(self, backbone: MayaBackbone) -> Prefill:
        def prefill(x: mx.array, segments: Sequence[Segment]) -> None:
            # Nothing reads the result, so the last layer stops at its keys and values.
            backbone(x, self.prefill_attention(segments, len(x)))
            self.commit([])

        return prefill

    def prefill_attention(self, segments: Sequence[Segment], rows: int) -> Attention:
        # Attention alone wants a rectangle [segments, longest]; a short one repeats its last row.
        seats, positions = (mx.array(part) for part in spread(segments, rows))
        lengths = np.array([segment.length for segment in segments], np.int32)
        columns = np.arange(lengths.max(), dtype=np.int32)
        starts = np.cumsum(lengths, dtype=np.int32) - lengths
        to_rectangle = mx.array(starts[:, None] + np.minimum(columns, lengths[:, None] - 1))
        cells = np.flatnonzero(columns < lengths[:, None]).astype(np.int32)
        to_rows = mx.array(cells[np.minimum(np.arange(rows), len(cells) - 1)])
        segment_seats = mx.array([segment.seat for segment in segments])
        span = attention_span(max(segment.start + segment.length for segment in segments))
        mask = (mx.arange(span) <= positions[to_rectangle][..., None])[:, None]

        def attend(layer: int, qkv: mx.array, q_norm: mx.array, k_norm: mx.array) -> mx.array:
            q = self._store(layer, qkv, q_norm, k_norm, seats, positions)
            k, v = (array[:, :, :span][segment_seats] for array in self._layer(layer))
            out = self._attend(q.squeeze(2)[to_rectangle].transpose(0, 2, 1, 3), k, v, mask)
            return out.transpose(0, 2, 1, 3).reshape(to_rectangle.size, -1)[to_rows]

        return attend

    def commit(self, result: Any) -> None:
        # MLX updates a buffer in place only once no queued work reads it; else it copies it whole.
        mx.eval(result, self.arrays)
        mx.synchronize()

    def places(self, positions: NDArray[np.int32]) -> tuple[NDArray[np.int32], int]:
        return np.arange(len(positions), dtype=np.int32), attention_span(int(positions.max()) + 1)

    def step_attention(self, places: mx.array, positions: mx.array, span: int) -> Attention:
        width = len(positions)
        written = (mx.arange(span) <= positions[:, None])[:, None, None]
        # Written out for each head, or Metal would do that again in every layer.
        mask = mx.contiguous(mx.broadcast_to(written, (width, self._geometry.heads, 1, span)))

        def attend(layer: int, qkv: mx.array, q_norm: mx.array, k_norm: mx.array) -> mx.array:
            q = self._store(layer, qkv, q_norm, k_norm, places, positions)
            k, v = (array[:width, :, :span] for array in self._layer(layer))
            return self._attend(q, k, v, mask).reshape(width, -1)

        return attend

    def _layer(self, layer: int) -> list[mx.array]:
        return self.arrays[2 * layer : 2 * layer + 2]

    def _store(
        self,
        layer: int,
        qkv: mx.array,
        q_norm: mx.array,
        k_norm: mx.array,
        seats: mx.array,
        positions: mx.array,
    ) -> mx.array:
        """Write each row's key and value, and return its query [rows, heads, 1, head_dim]."""
        g = self._geometry

        def rotated(x: mx.array, norm: mx.array) -> mx.array:
            x = mx.fast.rms_norm(x, norm, g.norm_eps)
            return mx.fast.rope(
                x, g.head_dim, traditional=False, base=g.rope_theta, scale=1.0, offset=positions
            )

        heads = qkv.reshape(len(qkv), -1, 1, g.head_dim)
        q, k, v = mx.split(heads, [g.heads, g.heads + g.kv_heads], axis=1)
        keys, values = self._layer(layer)
        keys[seats, :, positions] = rotated(k, k_norm).squeeze(2)
        values[seats, :, positions] = v.squeeze(2)
        return rotated(q, q_norm)

    def _attend(self, q: mx.array, k: mx.array, v: mx.array, mask: mx.array) -> mx.array:
        scale = self._geometry.head_dim**-0.5
        return mx.fast.scaled_dot_product_attention(q, k, v, scale=scale, mask=mask)
