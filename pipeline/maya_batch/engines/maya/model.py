"""The loaded model, and the two halves of a step."""

from collections.abc import Callable
from typing import NamedTuple

import mlx.core as mx

from maya_batch.engines.maya import sampling
from maya_batch.engines.maya.backbone import Backbone
from maya_batch.engines.maya.cache import Cache, RowCache
from maya_batch.engines.maya.depth import DepthDecoder
from maya_batch.engines.maya.embeddings import Embeddings
from maya_batch.engines.maya.geometry import Geometry
from maya_batch.engines.maya.kernels import pool
from maya_batch.engines.maya.kernels.ops import KernelOps
from maya_batch.engines.maya.ops import Ops
from maya_batch.engines.maya.weights import Weights


class Controls(NamedTuple):
    """What the host sends for a step: three uploads, each with a column per seat."""

    whole: mx.array
    """int32 rows: place, position, top_k, depth_top_k, then the 12 penalised codes."""
    real: mx.array
    """float32 rows: temperature, top_p, penalty, depth temperature, guidance, END's bias."""
    keys: mx.array
    """uint32 [32, seats]: the noise key of each level."""


class Model:
    """`compiled` traces each half once per batch shape, which spares Python most of its work."""

    def __init__(
        self, weights: Weights, geometry: Geometry, audio_token: int, kernels: bool, compiled: bool
    ) -> None:
        self.geometry = geometry
        self._ops = KernelOps() if kernels else Ops()
        self.embeddings = Embeddings(weights, audio_token, self._ops)
        self.backbone = Backbone(weights, geometry, self._ops)
        self.depth = DepthDecoder(weights, self._ops)
        cache_type = pool.PoolCache if kernels and pool.takes(geometry) else RowCache
        self.cache: Cache = cache_type(geometry, weights.backbone_dtype)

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
        whole, real, keys = controls
        state = self._advance(x, whole[0], whole[1], span)
        # Not compiled: it runs once a step, and each fused kernel takes seconds to build on CUDA.
        scores = sampling.cb0_scores(
            self.backbone.cb0_head(state),
            temperature=real[0],
            top_k=whole[2],
            top_p=real[1],
            penalty=real[2],
            penalised=whole[4:],
            end_bias=real[5],
        )
        cb0, p_end, end_is_best = sampling.draw_cb0(scores, keys[0])
        return state, cb0, mx.stack([cb0, p_end, end_is_best]).astype(mx.float32)

    def finish_frame(
        self, state: mx.array, cb0: mx.array, cross: mx.array, controls: Controls, guided: bool
    ) -> tuple[mx.array, mx.array]:
        """The frames [seats, 32], and their embeddings: the next step's input."""
        whole, real, keys = controls
        guidance = real[4] if guided else None
        codes = self._complete(state, cb0, mx.contiguous(cross), keys, real[3], whole[3], guidance)
        return codes, self.embeddings.frames(codes)

    def _run_backbone(
        self, x: mx.array, places: mx.array, positions: mx.array, span: int
    ) -> mx.array:
        return self.backbone(x, self.cache.stepping(places, positions, span))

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
        def choose(level: int, logits: mx.array) -> mx.array:
            return self._ops.draw(logits, keys[level], temperature, top_k)

        return self.depth(state, cb0, cross, choose, guidance)
