"""The depth transformer, or DepFormer: one step's codes, each drawn given those before it."""

from collections.abc import Callable

import mlx.core as mx

from maya_batch.engines.kyutai.config import KyutaiConfig
from maya_batch.engines.kyutai.layers import KyutaiWeights, attend
from maya_batch.engines.layers import Layer

Past = mx.array | None
"""A block's keys and values [2, rows, heads, codebooks so far, head width]."""


class DepFormer:
    """Draws a step's codes.

    The first codebooks have weights of their own; later ones share theirs in groups.
    """

    def __init__(self, config: KyutaiConfig, weights: KyutaiWeights) -> None:
        self._groups = config.depth_groups
        groups = range(max(self._groups) + 1)
        self._text_emb = weights.text_embedding("depformer_text_emb")
        self._emb = [_low_rank(weights, f"depformer_emb.{q}") for q in range(config.codebooks - 1)]
        self._inputs = [weights.project(weights.take(f"depformer_in.{g}.weight")) for g in groups]
        self._blocks = [
            _DepthBlock(config, weights, f"depformer.layers.{i}", len(groups))
            for i in range(config.depth.layers)
        ]
        self._heads = [
            weights.linear(weights.take(f"linears.{q}.weight")) for q in range(config.codebooks)
        ]

    def __call__(
        self, state: mx.array, text: mx.array, choose: Callable[[int, mx.array], mx.array]
    ) -> mx.array:
        """Codes [rows, codebooks]. `choose` takes a codebook's index and its logits."""
        inputs = [project(state) for project in self._inputs]
        pasts: list[Past] = [None] * len(self._blocks)
        codes: list[mx.array] = []
        for q, group in enumerate(self._groups):
            x = inputs[group] + (self._emb[q - 1](codes[-1]) if q else self._text_emb(text))
            for i, block in enumerate(self._blocks):
                x, pasts[i] = block(x, group, pasts[i])
            codes.append(choose(q, self._heads[q](x)))
            mx.async_eval(codes[-1])  # the device works while the next codebook's graph is built
        return mx.stack(codes, axis=1)


class _DepthBlock:
    def __init__(
        self, config: KyutaiConfig, weights: KyutaiWeights, name: str, groups: int
    ) -> None:
        def by_group(part: str) -> list[Layer]:
            stacked = weights.take(f"{name}.self_attn.{part}")
            return [weights.project(weight) for weight in mx.split(stacked, groups)]

        self._heads = config.depth.heads
        self._norm1 = weights.rms_norm(f"{name}.norm1")
        self._qkv, self._out = by_group("in_proj_weight"), by_group("out_proj.weight")
        self._norm2 = weights.rms_norm(f"{name}.norm2")
        self._gating = [weights.gating(f"{name}.gating.{group}") for group in range(groups)]

    def __call__(self, x: mx.array, group: int, past: Past) -> tuple[mx.array, Past]:
        qkv = self._qkv[group](self._norm1(x)).reshape(len(x), 3, self._heads, 1, -1)
        q, kv = mx.split(qkv.swapaxes(0, 1), [1])
        if past is not None:
            kv = mx.concatenate([past, kv], axis=3)
        x = x + self._out[group](attend(q.squeeze(0), *mx.unstack(kv)))
        return x + self._gating[group](self._norm2(x)), kv


def _low_rank(weights: KyutaiWeights, name: str) -> Layer:
    table, widen = (
        weights.take(f"{name}.weight"),
        weights.linear(weights.take(f"{name}.low_rank.weight")),
    )
    return lambda codes: widen(table[codes])
