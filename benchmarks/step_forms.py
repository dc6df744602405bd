"""A step on the Macs' path, as it is and in the naive forms that it is compared with."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import mlx.core as mx

from maya_batch.engines.maya.backbone import Attention, MayaBackbone
from maya_batch.engines.maya.cache import RowCache
from maya_batch.engines.maya.depth import DepthDecoder
from maya_batch.engines.maya.geometry import DEPTH_HEADS, DEPTH_LAYERS, LEVELS, Geometry
from maya_batch.engines.maya.ops import Ops
from maya_batch.engines.maya.weights import MayaWeights


class Half(NamedTuple):
    """One form of one half of a step."""

    name: str
    run: Callable[..., mx.array]
    arguments: tuple[mx.array, ...]
    state: list[mx.array]
    """The arrays that `run` changes in place."""


class SharedHeadsCache(RowCache):
    """Passes the heads that share a key as its queries, under one mask for all heads."""

    def step_attention(self, places: mx.array, positions: mx.array, span: int) -> Attention:
        width = len(positions)
        mask = (mx.arange(span) <= positions[:, None])[:, None, None]

        def attend(layer: int, qkv: mx.array, q_norm: mx.array, k_norm: mx.array) -> mx.array:
            q = self._store(layer, qkv, q_norm, k_norm, places, positions)
            k, v = (array[:width, :, :span] for array in self._layer(layer))
            q = q.reshape(width, k.shape[1], -1, k.shape[3])
            return self._attend(q, k, v, mask).reshape(width, -1)

        return attend


class RejoiningOps(Ops):
    """Keeps the depth decoder's projections as they come, and joins them all at every level."""

    def attend_levels(self, qkvs: list[mx.array], seats: int, last_only: bool) -> mx.array:
        width = qkvs[-1].shape[1] // 3

        def by_head(parts: list[mx.array]) -> mx.array:
            x = mx.concatenate(parts).reshape(-1, seats, DEPTH_HEADS, width // DEPTH_HEADS)
            return x.transpose(1, 2, 0, 3)

        q = by_head([x[:, :width] for x in ([qkvs[-1][-seats:]] if last_only else qkvs)])
        k = by_head([x[:, -2 * width : -width] for x in qkvs])
        v = by_head([x[:, -width:] for x in qkvs])
        out = mx.fast.scaled_dot_product_attention(
            q, k, v, scale=q.shape[-1] ** -0.5, mask=None if last_only else "causal"
        )
        return out.transpose(2, 0, 1, 3).reshape(-1, width)


def backbone_halves(weights: MayaWeights, g: Geometry, seats: int, span: int) -> list[Half]:
    """The backbone and the cb0 head, with `span` positions in every seat."""
    backbone = MayaBackbone(weights, g, Ops())
    x = mx.random.normal((seats, g.hidden), weights.dtype)
    arguments = x, mx.arange(seats), mx.full(seats, span - 1, mx.int32)

    def half(name: str, cache: RowCache) -> Half:
        def run(x: mx.array, places: mx.array, positions: mx.array) -> mx.array:
            state = backbone(x, cache.step_attention(places, positions, span))
            return backbone.padded_cb0_head(state)

        cache.reset([span], seats, 2**40)
        return Half(name, run, arguments, cache.arrays)

    return [
        half("backbone", RowCache(g, weights.dtype)),
        half("backbone, heads as queries", SharedHeadsCache(g, weights.dtype)),
    ]


def depth_halves(weights: MayaWeights, g: Geometry, seats: int) -> list[Half]:
    """The depth decoder and its draws. Each form is more naive than the one before."""
    ops = Ops()
    depth = DepthDecoder(weights, ops)
    rejoining = copy.copy(depth)
    rejoining._ops = RejoiningOps()
    arguments = (
        mx.random.normal((seats, g.hidden), weights.dtype),
        mx.arange(seats) % 2,
        mx.zeros((seats, DEPTH_LAYERS, g.depth_width), depth.dtype),
        mx.arange(LEVELS * seats, dtype=mx.uint32).reshape(LEVELS, seats),
        mx.full(seats, 0.7),
        mx.full(seats, 64, mx.int32),
    )

    def half(name: str, decoder: DepthDecoder) -> Half:
        def run(state: mx.array, cb0: mx.array, cross: mx.array, *controls: mx.array) -> mx.array:
            keys, temperature, top_k = mx.unstack(controls[0]), controls[1], controls[2]
            return decoder(
                state, cb0, cross, lambda i, logits: ops.draw(logits, keys[i], temperature, top_k)
            )

        return Half(name, run, arguments, [])

    return [
        half("depth", depth),
        half("depth, joined at every level", rejoining),
        half("depth, and no exact savings", _without_savings(rejoining)),
    ]


def _without_savings(depth: DepthDecoder) -> DepthDecoder:
    """A copy whose first layer projects whole vectors, and whose last makes every query."""

    def whole(group: Any) -> Any:
        first, last = group.layers[0], group.layers[-1]
        return replace(
            group,
            first_qkv=lambda x: first.qkv(depth._ops.layer_norm(x, first.n1)),
            last_kv=last.qkv,
        )

    naive = copy.copy(depth)
    naive._inputs = copy.copy(depth._inputs)
    naive._inputs.features = depth._inputs.vectors
    naive._groups = [whole(group) for group in depth._groups]
    return naive
