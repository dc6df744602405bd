"""The steps between matrix products, in MLX's own ops. `kernels` and `numpy_ops` have twins."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import mlx.core as mx
import numpy as np
from numpy.typing import ArrayLike

from maya_batch.engines import draws
from maya_batch.engines.fusion import fused
from maya_batch.engines.layers import gelu, swiglu
from maya_batch.engines.maya import sampling
from maya_batch.engines.maya.geometry import CODES, DEPTH_HEADS, END, LEVELS
from maya_batch.engines.runtime import Runtime

LAYER_NORM_EPS = 1e-5


class Norm(NamedTuple):
    """A LayerNorm's parameters."""

    weight: mx.array
    bias: mx.array


_fused_gelu = fused(gelu)
_fused_swiglu = fused(swiglu)


def with_rows(x: mx.array, rows: ArrayLike, values: mx.array) -> mx.array:
    """`x` with `values` in `rows`, by a gather: on CUDA a scatter costs seconds to compile."""
    index = np.arange(len(x), dtype=np.int32)
    index[np.asarray(rows)] = len(x) + np.arange(len(values))
    return mx.concatenate([x, values])[mx.array(index)]


class Ops:
    """The operations between matrix products.

    Activations are 2-D. The depth decoder's rows are ordered by position, then by seat.
    """

    runtime = Runtime()

    def embed_frames(
        self, table: mx.array, codes: mx.array, weight: mx.array, eps: float, dtype: mx.Dtype
    ) -> mx.array:
        """Each frame's 32 rows of `table`, summed and normalised in float32."""
        rows = table[codes + mx.arange(LEVELS) * CODES].astype(mx.float32)
        return mx.fast.rms_norm(rows.sum(axis=1) / math.sqrt(LEVELS), weight, eps).astype(dtype)

    def look_up(
        self,
        tables: Sequence[mx.array],
        codes: Sequence[mx.array],
        copies: int = 1,
        lead: mx.array | None = None,
    ) -> mx.array:
        """Positions end to end, each `copies` times: any `lead`, then each table at its codes."""
        found = [mx.take(table, own, axis=0) for table, own in zip(tables, codes, strict=True)]
        positions = found if lead is None else [lead, *found]
        return mx.concatenate([position for position in positions for _ in range(copies)])

    def stack_codes(self, codes: Sequence[mx.array]) -> mx.array:
        """The codes [seats] of each level, as frames [seats, 32]."""
        return mx.stack(list(codes), axis=1)

    def cast(self, x: mx.array, dtype: mx.Dtype) -> mx.array:
        """`x` in `dtype`."""
        return x.astype(dtype)

    def rms_norm(self, x: mx.array, weight: mx.array, eps: float) -> mx.array:
        """RMSNorm of each row."""
        return mx.fast.rms_norm(x, weight, eps)

    def layer_norm(self, x: mx.array, norm: Norm, offset: mx.array | None = None) -> mx.array:
        """LayerNorm of each row, after adding any `offset` [seats, width] to every position."""
        return mx.fast.layer_norm(self._offset(x, offset), *norm, LAYER_NORM_EPS)

    def swiglu(self, gate_and_up: mx.array) -> mx.array:
        """Gate one half by the other: [rows, 2 * ffn] -> [rows, ffn]."""
        gate, up = mx.split(gate_and_up, 2, axis=-1)
        return _fused_swiglu(gate, up)

    def gelu(self, x: mx.array) -> mx.array:
        """The exact GELU of each value."""
        return _fused_gelu(x)

    def voice_offsets(self, cross: mx.array, null: mx.array | None) -> mx.array:
        """Running sums over the layers of `cross` [seats, layers, width], layers first.

        With `null` [layers, width], as many seats again follow, which all have that.
        """
        if null is not None:
            cross = mx.concatenate([cross, mx.broadcast_to(null, cross.shape)])
        return mx.cumsum(cross.swapaxes(0, 1).astype(mx.float32), axis=0).astype(cross.dtype)

    def attend_levels(self, qkvs: list[mx.array], seats: int, last_only: bool) -> mx.array:
        """Causal attention within each seat's frame.

        `qkvs` holds a layer's projections so far, in runs of positions. The queries are every
        position, or just the last, and then the first run may have only keys and values.

        The list is the layer's cache: the caller only appends to it. Here its runs are replaced by
        their keys and values [2, seats, heads, positions, head_dim], so that a level is one join.
        """
        width = qkvs[-1].shape[1] // 3

        def by_head(x: mx.array) -> mx.array:
            x = x.reshape(len(x) // seats, seats, -1, DEPTH_HEADS, width // DEPTH_HEADS)
            return x.transpose(2, 1, 3, 0, 4)

        queried = [qkvs[-1][-seats:]] if last_only else qkvs
        q = mx.concatenate([by_head(x[:, :width]) for x in queried], axis=3).squeeze(0)
        # A buffer with spare room would cost more: MLX copies it whole while queued work reads it.
        runs = [by_head(x[:, -2 * width :]) if x.ndim == 2 else x for x in qkvs]
        qkvs[:] = [mx.concatenate(runs, axis=3)]
        k, v = mx.unstack(qkvs[0])
        out = mx.fast.scaled_dot_product_attention(
            q, k, v, scale=q.shape[-1] ** -0.5, mask=None if last_only else "causal"
        )
        return out.transpose(2, 0, 1, 3).reshape(-1, width)

    def guide(self, logits: mx.array, scale: mx.array) -> mx.array:
        """Push each seat's logits away from its copy's, in the second half, unless `scale` is 0."""
        voice, null = mx.split(logits.astype(mx.float32), 2)
        return mx.where(scale[:, None] > 0, null + scale[:, None] * (voice - null), voice)

    def draw(
        self, logits: mx.array, keys: mx.array, temperature: mx.array, top_k: mx.array
    ) -> mx.array:
        """One code per seat, from its `top_k` likeliest."""
        return draws.draw(logits, keys, temperature, top_k)

    def draw_cb0(
        self, logits: mx.array, keys: mx.array, controls: sampling.Cb0Controls
    ) -> mx.array:
        """[3, seats] of int32: cb0, the bits of END's probability, and whether END is the best."""
        scores = sampling.cb0_scores(logits[:, : END + 1], *controls)
        cb0, p_end, end_is_best = sampling.draw_cb0(scores, keys)
        return mx.stack([cb0, p_end.view(mx.int32), end_is_best])

    def _offset(self, x: mx.array, offset: mx.array | None) -> mx.array:
        return x if offset is None else (x.reshape(-1, *offset.shape) + offset).reshape(x.shape)
