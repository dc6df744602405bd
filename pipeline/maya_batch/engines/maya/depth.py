"""The depth decoder: from a frame's state and cb0, its other 31 codes, one level at a time."""

from collections.abc import Callable
from dataclasses import dataclass

import mlx.core as mx

from maya_batch.engines.layers import Layer
from maya_batch.engines.maya.geometry import DEPTH_GROUPS, DEPTH_LAYERS, LEVELS
from maya_batch.engines.maya.ops import Norm, Ops
from maya_batch.engines.maya.voices import Speaker
from maya_batch.engines.maya.weights import MayaWeights

Choose = Callable[[int, mx.array], mx.array]
"""(level, logits [seats, 2048]) -> codes [seats]"""


def _norm(weights: MayaWeights, name: str) -> Norm:
    return Norm(*(weights.take(f"{name}.{part}", weights.depth_dtype) for part in Norm._fields))


@dataclass(frozen=True)
class _DepthLayer:
    n1: Norm
    n2: Norm
    qkv: Layer
    o: Layer
    f1: Layer
    f2: Layer

    @classmethod
    def load(cls, weights: MayaWeights, name: str) -> "_DepthLayer":
        parts = ("qkv", "o", "f1", "f2")
        projections = (weights.projection(weights.depth_dtype, f"{name}.{p}") for p in parts)
        return cls(_norm(weights, f"{name}.n1"), _norm(weights, f"{name}.n2"), *projections)


class DepthDecoder:
    """Draws the codes of a frame after cb0.

    Each group of levels has its own layers, so it reads the frame over from its start.
    """

    def __init__(self, weights: MayaWeights, ops: Ops) -> None:
        def exact(name: str) -> mx.array:
            return weights.take(f"depth.{name}", mx.float32)

        self._ops, self.dtype = ops, weights.depth_dtype
        self._groups = [
            [_DepthLayer.load(weights, f"depth.groups.{group}.{i}") for i in range(DEPTH_LAYERS)]
            for group in range(len(DEPTH_GROUPS))
        ]
        self._norm = _norm(weights, "depth.norm")
        self._heads = [
            weights.projection(self.dtype, f"depth.heads.{i}") for i in range(LEVELS - 1)
        ]
        self._in_proj = weights.take("depth.in_proj.weight", self.dtype).T

        # A code's input vector depends on its level alone, so all of them are worked out once.
        level_emb, code_up = mx.unstack(exact("level_emb.weight")), exact("code_up.weight")
        code_lo = mx.split(exact("code_lo.weight"), LEVELS - 1)
        self._first_level = level_emb[0].astype(self.dtype)
        self._code_inputs = [
            (code_lo[level] @ code_up.T + level_emb[level + 1]).astype(self.dtype)
            for level in range(LEVELS - 1)
        ]

        # Attention over a single memory token has weight 1: only its values and output matter.
        width = len(code_up)
        self._cross_layers = [
            (exact(f"cross.{i}.kv.weight")[width:], exact(f"cross.{i}.o.weight"))
            for i in range(DEPTH_LAYERS)
        ]
        self._speaker_proj = exact("spk_proj_ecapa.weight")
        self._null_cross = self._cross(exact("null_mem").reshape(-1))
        mx.eval(self._in_proj, self._first_level, self._code_inputs, self._null_cross)

    def cross(self, speaker: Speaker) -> mx.array:
        """[4, width]: what each layer adds for this voice. It is not zero for named voices."""
        if speaker.vector is None:
            return self._null_cross
        return self._cross(self._speaker_proj @ mx.array(speaker.vector))

    def __call__(
        self,
        state: mx.array,
        cb0: mx.array,
        cross: mx.array,
        choose: Choose,
        guidance: mx.array | None = None,
    ) -> mx.array:
        """The frames [seats, 32]. `cross` is [4, seats, width].

        With `guidance` [seats], a copy of each seat runs without its voice; 0 leaves a seat alone.
        """
        if guidance is not None:
            null = mx.broadcast_to(self._null_cross[:, None], cross.shape)
            cross = mx.concatenate([cross, null], axis=1)
        constants = mx.unstack(cross)

        def copied(x: mx.array) -> mx.array:
            return x if guidance is None else mx.concatenate([x, x])

        codes = [cb0]
        inputs = [copied(mx.addmm(self._first_level, state.astype(self.dtype), self._in_proj))]
        for layers, levels in zip(self._groups, DEPTH_GROUPS, strict=True):
            qkvs: list[list[mx.array]] = [[] for _ in layers]
            for level in levels:
                inputs.append(copied(mx.take(self._code_inputs[level - 1], codes[-1], axis=0)))
                if level == levels[0]:
                    inputs = [mx.concatenate(inputs)]
                logits = self._heads[level - 1](self._run(layers, inputs[-1], qkvs, constants))
                codes.append(
                    choose(level, logits if guidance is None else _guide(logits, guidance))
                )
        return mx.stack(codes, axis=1)

    def _run(
        self,
        layers: list[_DepthLayer],
        x: mx.array,
        qkvs: list[list[mx.array]],
        constants: tuple[mx.array, ...],
    ) -> mx.array:
        """Put new positions through a group, and return the normalised output of the last."""
        ops, seats = self._ops, len(constants[0])
        norms = [layer.n1 for layer in layers] + [self._norm]
        y = norms[0](x)
        for i, layer in enumerate(layers):
            qkvs[i].append(layer.qkv(y))
            if layer is layers[-1] and len(x) > seats:
                x = x[-seats:]  # nothing reads the last layer's output at earlier positions
            attended = ops.attend_levels(qkvs[i], seats, last_only=len(x) == seats)
            x, y = ops.add_layer_norm(x, layer.o(attended), layer.n2)
            delta = layer.f2(ops.gelu(layer.f1(y)))
            x, y = ops.add_layer_norm(x, delta, norms[i + 1], constants[i])
        return y

    def _cross(self, memory: mx.array) -> mx.array:
        return mx.stack([o @ (v @ memory) for v, o in self._cross_layers]).astype(self.dtype)


def _guide(logits: mx.array, scale: mx.array) -> mx.array:
    voice, null = mx.split(logits.astype(mx.float32), 2)
    return mx.where(scale[:, None] > 0, null + scale[:, None] * (voice - null), voice)
