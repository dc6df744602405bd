"""The CUDA cache: one pool in which each seat holds just the positions that its piece may need.

MLX has no in-place custom kernels, so these write through an input pointer. That is sound because
the pool is never an output, and each pass that writes it is queued before the next is built.
"""

import bisect
import heapq
from collections.abc import Sequence

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from maya_batch.engines.maya.backbone import Attention
from maya_batch.engines.maya.cache import Segment, spread
from maya_batch.engines.maya.geometry import MAX_POSITIONS, Geometry
from maya_batch.engines.maya.kernels.launch import is_team, launch

_ATTEND_BLOCK = 64
_LONG_PIECE_POSITIONS = 1024


def supports(geometry: Geometry) -> bool:
    """Whether the attention kernels handle these sizes."""
    return is_team(geometry.head_dim) and geometry.head_dim >= 16


class FreeSpans:
    """First-fit allocation of the slots `first` to `end`."""

    def __init__(self, first: int, end: int) -> None:
        self._spans = [(first, end)]

    def take(self, length: int) -> int | None:
        """The start of a free span of `length`, now taken; None if there is none."""
        for index, (start, end) in enumerate(self._spans):
            if end - start >= length:
                self._spans[index : index + 1] = [(start + length, end)] * (end - start > length)
                return start
        return None

    def free(self, start: int, length: int) -> None:
        """Free a span, joining it to free neighbours."""
        end, after = start + length, bisect.bisect(self._spans, (start, start))
        before = after
        if after < len(self._spans) and self._spans[after][0] == end:
            end, after = self._spans[after][1], after + 1
        if before and self._spans[before - 1][1] == start:
            start, before = self._spans[before - 1][0], before - 1
        self._spans[before:after] = [(start, end)]


class PoolCache:
    """A `KVCache` in one array.

    [layers, heads, slots, key then value]. Slot 0 takes the writes of empty seats.
    """

    def __init__(self, geometry: Geometry, dtype: mx.Dtype) -> None:
        self._geometry, self._dtype = geometry, dtype
        self.arrays: list[mx.array] = []
        self._free = FreeSpans(0, 0)
        self._extents = np.zeros((0, 2), np.int32)  # each seat's first slot and length
        pairs = np.arange(0, geometry.head_dim, 2) / geometry.head_dim
        angles = np.outer(np.arange(MAX_POSITIONS), geometry.rope_theta**-pairs)
        self._rotations = mx.array(np.stack([np.cos(angles), np.sin(angles)], -1), mx.float32)

    def reset(self, needs: Sequence[int], seats: int, max_positions: int) -> int:
        g = self._geometry
        slots = 1 + min(max_positions, sum(heapq.nlargest(seats, needs)))
        if not self.arrays or self.arrays[0].shape[2] < slots:
            self.arrays.clear()
            mx.synchronize()
            mx.clear_cache()  # there is no room for the old pool beside the new
            # Generous, so that later shards fit too and memory stays level.
            slots_held = min(1 + max_positions, max(slots, seats * _LONG_PIECE_POSITIONS))
            shape = (g.layers, g.kv_heads, slots_held, 2 * g.head_dim)
            self.arrays.append(mx.zeros(shape, self._dtype))
            mx.eval(self.arrays)
        self._free = FreeSpans(1, slots)
        self._extents = np.zeros((seats, 2), np.int32)
        return seats

    def allocate(self, seat: int, positions: int) -> bool:
        start = self._free.take(positions)
        if start is not None:
            self._extents[seat] = start, positions
        return start is not None

    def free_seat(self, seat: int) -> None:
        self._free.free(*self._extents[seat].tolist())
        self._extents[seat] = 0

    def move(self, source: int, target: int) -> None:
        self._extents[target], self._extents[source] = self._extents[source], 0

    def snapshot(self, seat: int, length: int) -> mx.array:
        start = int(self._extents[seat, 0])
        return mx.take(self.arrays[0], mx.arange(start, start + length), axis=2)

    def restore(self, seats: Sequence[int], snapshots: Sequence[mx.array]) -> None:
        joined = mx.concatenate(list(snapshots), axis=2)
        segments = [
            Segment(seat, 0, part.shape[2]) for seat, part in zip(seats, snapshots, strict=True)
        ]
        owners, positions = spread(segments, joined.shape[2])
        (layers, heads, rows, width), pool = joined.shape, self.arrays[0]
        done = launch(
            "restore",
            [pool, joined, mx.array(self._extents[owners, 0] + positions)],
            [((4,), mx.int32)],
            [pool.shape[2], layers * heads, rows],
            threads=joined.size // 8,
            T=self._dtype,
            WIDTH=width,
        )
        self.commit(done[0])

    def prefill_attention(self, segments: Sequence[Segment], rows: int) -> Attention:
        seats, positions = spread(segments, rows)
        places, at = mx.unstack(mx.array(np.stack([self._extents[seats, 0], positions])))
        return self.step_attention(places, at, 0)

    def commit(self, result: mx.array) -> None:
        mx.async_eval(result)

    def places(self, positions: NDArray[np.int32]) -> tuple[NDArray[np.int32], int]:
        return self._extents[: len(positions), 0], 0  # the kernel needs no common span

    def step_attention(self, places: mx.array, positions: mx.array, span: int) -> Attention:
        g, rows, pool = self._geometry, len(positions), self.arrays[0]
        sizes = {"HEADS": g.heads, "KV_HEADS": g.kv_heads, "HEAD_DIM": g.head_dim}
        outputs = [((rows, g.heads * g.head_dim), self._dtype)]

        def attend(layer: int, qkv: mx.array, q_norm: mx.array, k_norm: mx.array) -> mx.array:
            (queries,) = launch(
                "store",
                [pool, places, positions, qkv, q_norm, k_norm, self._rotations],
                outputs,
                [pool.shape[2], layer, rows, float(g.norm_eps)],
                threads=qkv.size // 8,
                T=self._dtype,
                **sizes,
            )
            return launch(
                "attend",
                [pool, places, positions, queries],
                outputs,
                [pool.shape[2], layer],
                threads=rows * g.kv_heads * _ATTEND_BLOCK,
                block=_ATTEND_BLOCK,
                T=self._dtype,
                TEAMS=_ATTEND_BLOCK * 8 // g.head_dim,
                **sizes,
            )[0]

        return attend
