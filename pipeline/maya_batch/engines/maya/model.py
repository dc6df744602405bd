"""The loaded model, and the two halves of a step."""

from collections.abc import Callable
from typing import NamedTuple

import mlx.core as mx

from maya_batch.engines.maya.backbone import MayaBackbone
from maya_batch.engines.maya.cache import KVCache
from maya_batch.engines.maya.depth import DepthDecoder
from maya_batch.engines.maya.embeddings import Embeddings
from maya_batch.engines.maya.geometry import Geometry
from maya_batch.engines.maya.ops import Ops
from maya_batch.engines.maya.sampling import Cb0Controls
from maya_batch.engines.maya.weights import MayaWeights


class Controls(NamedTuple):
    """What the host sends for a step, with a value for each seat."""

    places: mx.array
    positions: mx.array
    keys: mx.array
    """[32, seats]: the noise key of each level."""
    cb0: Cb0Controls
    depth_temperature: mx.array
    depth_top_k: mx.array
    guidance: mx.array | None


class MayaModel:
    """The backbone, the depth decoder and the cache, which is made last as it takes what is left.

    Each half of a step is recorded, where the runtime of `ops` can. Elsewhere `compiled` traces
    its layers once per batch shape, which spares Python most of its work.
    """

    def __init__(
        self,
        weights: MayaWeights,
        geometry: Geometry,
        audio_token: int,
        ops: Ops,
        make_cache: Callable[[], KVCache],
        compiled: bool,
    ) -> None:
        self.geometry, self.runtime = geometry, ops.runtime
        self.ops = ops
        self.embeddings = Embeddings(weights, audio_token, self.ops)
        self.backbone = MayaBackbone(weights, geometry, self.ops)
        self.depth = DepthDecoder(weights, self.ops)
        weights.drop_rest()
        self.cache = make_cache()

        self._advance: Callable[..., mx.array] = self._run_backbone
        self._complete: Callable[..., mx.array] = self._run_depth
        if compiled:
            state = self.cache.arrays
            self._advance = mx.compile(self._run_backbone, inputs=state, outputs=state)
            self._complete = mx.compile(self._run_depth)
        self._begin = self.runtime.record(self._first_half)
        self._finish = self.runtime.record(self._second_half)
        self.embed_tokens = self.runtime.record(self.embeddings.tokens)
        self.prefill = self.cache.prefiller(self.backbone)

    def begin_frame(self, x: mx.array, controls: Controls, span: int) -> tuple[mx.array, mx.array]:
        """The backbone's state, and what `Ops.draw_cb0` reports."""
        c = controls
        return self._begin(x, c.places, c.positions, span, c.keys[:1], *c.cb0)

    def finish_frame(
        self, state: mx.array, report: mx.array, cross: mx.array, controls: Controls
    ) -> tuple[mx.array, mx.array]:
        """The frames [seats, 32], and their embeddings: the next step's input."""
        c, cb0 = controls, self.runtime.unstack(report)[0]
        return self._finish(
            state, cb0, cross, c.keys, c.depth_temperature, c.depth_top_k, c.guidance
        )

    def _first_half(
        self,
        x: mx.array,
        places: mx.array,
        positions: mx.array,
        span: int,
        keys: mx.array,
        *controls: mx.array,
    ) -> tuple[mx.array, mx.array]:
        state = self._advance(x, places, positions, span)
        # Not compiled: it runs once a step, and each fused kernel takes seconds to build on CUDA.
        logits = self.backbone.padded_cb0_head(state)
        return state, self.ops.draw_cb0(logits, keys.reshape(-1), Cb0Controls(*controls))

    def _second_half(self, *arguments: mx.array | None) -> tuple[mx.array, mx.array]:
        codes = self._complete(*arguments)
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
        keys_of = self.runtime.unstack(keys)

        def choose(level: int, logits: mx.array) -> mx.array:
            return self.ops.draw(logits, keys_of[level], temperature, top_k)

        return self.depth(state, cb0, cross, choose, guidance)
