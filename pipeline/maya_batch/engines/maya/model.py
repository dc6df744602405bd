"""The loaded model, and the two halves of a step."""

from collections.abc import Callable
from typing import NamedTuple

import mlx.core as mx

from maya_batch.engines.maya import sampling
from maya_batch.engines.maya.backbone import MayaBackbone
from maya_batch.engines.maya.cache import KVCache, RowCache
from maya_batch.engines.maya.depth import DepthDecoder
from maya_batch.engines.maya.embeddings import Embeddings
from maya_batch.engines.maya.geometry import Geometry
from maya_batch.engines.maya.kernels import pool
from maya_batch.engines.maya.kernels.ops import KernelOps
from maya_batch.engines.maya.numpy_ops import NumpyCache, NumpyOps
from maya_batch.engines.maya.ops import Ops
from maya_batch.engines.maya.weights import MayaWeights


class Controls(NamedTuple):
    """What the host sends for a step. The last axis of each is the seat."""

    places: mx.array
    positions: mx.array
    top_k: mx.array
    depth_top_k: mx.array
    temperature: mx.array
    top_p: mx.array
    penalty: mx.array
    depth_temperature: mx.array
    guidance: mx.array
    end_bias: mx.array
    penalised: mx.array
    """[12, seats]"""
    keys: mx.array
    """[32, seats]: the noise key of each level."""


class MayaModel:
    """The backbone, the depth decoder and the cache.

    `compiled` traces each half once per batch shape, which spares Python most of its work.
    """

    def __init__(
        self, weights: MayaWeights, geometry: Geometry, audio_token: int, ops: Ops, compiled: bool
    ) -> None:
        self.geometry = geometry
        self._ops = ops
        self.embeddings = Embeddings(weights, audio_token, self._ops)
        self.backbone = MayaBackbone(weights, geometry, self._ops)
        self.depth = DepthDecoder(weights, self._ops)
        self.cache = _cache_for(ops, geometry, weights.dtype)

        self._advance: Callable[..., mx.array] = self._run_backbone
        self._complete: Callable[..., mx.array] = self._run_depth
        if compiled:
            state = self.cache.arrays
            self._advance = mx.compile(self._run_backbone, inputs=state, outputs=state)
            self._complete = mx.compile(self._run_depth)

    def begin_frame(
        self, x: mx.array, controls: Controls, span: int
    ) -> tuple[mx.array, mx.array, mx.array]:
        """The backbone's state, cb0, and for the host [cb0, p_end, END is best] as float32."""
        c = controls
        state = self._advance(x, c.places, c.positions, span)
        # Not compiled: it runs once a step, and each fused kernel takes seconds to build on CUDA.
        logits = self.backbone.cb0_head(state)
        scores = sampling.cb0_scores(
            logits, c.temperature, c.top_k, c.top_p, c.penalty, c.penalised, c.end_bias
        )
        cb0, p_end, end_is_best = sampling.draw_cb0(scores, c.keys[:1].squeeze(0))
        return state, cb0, mx.stack([cb0, p_end, end_is_best]).astype(mx.float32)

    def finish_frame(
        self, state: mx.array, cb0: mx.array, cross: mx.array, controls: Controls, guided: bool
    ) -> tuple[mx.array, mx.array]:
        """The frames [seats, 32], and their embeddings: the next step's input."""
        c = controls
        params = c.depth_temperature, c.depth_top_k, c.guidance if guided else None
        codes = self._complete(state, cb0, mx.contiguous(cross), c.keys, *params)
        return codes, self.embeddings.frames(codes)

    def _run_backbone(
        self, x: mx.array, places: mx.array, positions: mx.array, span: int
    ) -> mx.array:
        return self.backbone(x, self.cache.step_attention(places, positions, span))

    def _run_depth(
        self,
        state: mx.array,
        cb0: mx.array,
        cross: mx.array,
        keys: mx.array,
        temperature: mx.array,
        top_k: mx.array,
        guidance: mx.array | None,
    ) -> mx.array:
        keys_of = mx.unstack(keys)  # views, where indexing would launch a gather

        def choose(level: int, logits: mx.array) -> mx.array:
            return self._ops.draw(logits, keys_of[level], temperature, top_k)

        return self.depth(state, cb0, cross, choose, guidance)


def _cache_for(ops: Ops, geometry: Geometry, dtype: mx.Dtype) -> KVCache:
    if isinstance(ops, KernelOps) and pool.supports(geometry):
        return pool.PoolCache(geometry, dtype)
    return (NumpyCache if isinstance(ops, NumpyOps) else RowCache)(geometry, dtype)
