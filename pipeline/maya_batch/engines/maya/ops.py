"""The steps between matrix products, in MLX's own ops. `kernels` and `numpy_ops` have twins."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import mlx.core as mx
import numpy as np
from numpy.typing import ArrayLike

from maya_batch.engines import draws
from maya_batch.engines.fusion import fused
from maya_batch.engines.layers import swiglu
from maya_batch.engines.maya.geometry import CODES, DEPTH_HEADS, LEVELS

LAYER_NORM_EPS = 1e-5


class Norm(NamedTuple):
    """A LayerNorm's parameters."""

    weight: mx.array
    bias: mx.array

    def __call__(self, x: mx.array) -> mx.array:
        return mx.fast.layer_norm(x, self.weight, self.bias, LAYER_NORM_EPS)


def gelu(x: mx.array) -> mx.array:
    """The exact form, by erf, which the model was trained with."""
    return 0.5 * x * (1 + mx.erf(x * math.sqrt(0.5)))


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

    def embed_frames(
        self, table: mx.array, codes: mx.array, weight: mx.array, eps: float, dtype: mx.Dtype
    ) -> mx.array:
        """Each frame's 32 rows of `table`, summed and normalised in float32."""
        rows = table[codes + mx.arange(LEVELS) * CODES].astype(mx.float32)
        return mx.fast.rms_norm(rows.sum(axis=1) / math.sqrt(LEVELS), weight, eps).astype(dtype)

    def add_rms_norm(
        self, x: mx.array, delta: mx.array, weight: mx.array, eps: float
    ) -> tuple[mx.array, mx.array]:
        """The residual stream after `delta`, and its norm."""
        x = x + delta
        return x, mx.fast.rms_norm(x, weight, eps)

    def add_layer_norm(
        self, x: mx.array, delta: mx.array, norm: Norm, per_seat: mx.array | None = None
    ) -> tuple[mx.array, mx.array]:
        """The residual stream and its LayerNorm. `per_seat` [seats, width] joins every position."""
        x = self._added(x, delta, per_seat)
        return x, norm(x)

    def swiglu(self, gate_and_up: mx.array) -> mx.array:
        """Gate one half by the other: [rows, 2 * ffn] -> [rows, ffn]."""
        gate, up = mx.split(gate_and_up, 2, axis=-1)
        return _fused_swiglu(gate, up)

    def gelu(self, x: mx.array) -> mx.array:
        """The exact GELU of each value."""
        return _fused_gelu(x)

    def attend_levels(self, qkvs: Sequence[mx.array], seats: int, last_only: bool) -> mx.array:
        """Causal attention within each seat's frame.

        `qkvs` holds a layer's projections so far: its first pass over several positions, then
        one position each. The queries are every position, or just the last.
        """
        width = qkvs[0].shape[1] // 3
        split = mx.concatenate(list(qkvs)).reshape(-1, seats, 3, DEPTH_HEADS, width // DEPTH_HEADS)
        q, k, v = mx.unstack(split.transpose(2, 1, 3, 0, 4))
        out = mx.fast.scaled_dot_product_attention(
            q[:, :, -1:] if last_only else q,
            k,
            v,
            scale=q.shape[-1] ** -0.5,
            mask=None if last_only else "causal",
        )
        return out.transpose(2, 0, 1, 3).reshape(-1, width)

    def draw(
        self, logits: mx.array, keys: mx.array, temperature: mx.array, top_k: mx.array
    ) -> mx.array:
        """One code per seat, from its `top_k` likeliest."""
        return draws.draw(logits, keys, temperature, top_k)

    def _added(self, x: mx.array, delta: mx.array, per_seat: mx.array | None) -> mx.array:
        x = x + delta
        if per_seat is None:
            return x
        return (x.reshape(-1, *per_seat.shape) + per_seat).reshape(x.shape)
