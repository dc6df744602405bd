"""The causal transformer with a sliding window that both halves of Mimi run at 25 Hz."""

import math
from collections.abc import Callable

import mlx.core as mx

from maya_batch.engines.fusion import fused
from maya_batch.engines.mimi.conv import Tensors
from maya_batch.engines.mimi.layout import MimiConfig

_BLOCK = 256
"""Queries scored at a time, so that attention's cost grows with the length and not its square."""

Span = tuple[slice, slice, mx.array]
"""A block of queries, the keys that any of them sees, and their additive mask."""

Launch = Callable[[mx.array], object]
"""Called with each layer's output. Evaluating it keeps one layer in memory rather than all."""


@fused
def _gelu(x: mx.array) -> mx.array:
    return x * (1 + mx.erf(x * math.sqrt(0.5))) * 0.5


class Transformer:
    """A stack of layers that attend within a sliding window."""

    def __init__(self, config: MimiConfig, tensors: Tensors, name: str, dtype: mx.Dtype) -> None:
        self.window = config.sliding_window
        self.layers = [
            _TransformerLayer(config, tensors, f"{name}.layers.{index}", dtype)
            for index in range(config.num_hidden_layers)
        ]

    def __call__(self, x: mx.array, launch: Launch | None = None) -> mx.array:
        """[batch, positions, width] to the same."""
        length = x.shape[1]
        spans = [self._span(start, length, x.dtype) for start in range(0, length, _BLOCK)]
        for layer in self.layers:
            x = layer(x, spans)
            if launch:
                launch(x)
        return x

    def _span(self, start: int, length: int, dtype: mx.Dtype) -> Span:
        stop = min(start + _BLOCK, length)
        oldest = max(0, start - self.window) // 8 * 8  # tensor cores want multiples of 8
        age = mx.arange(start, stop)[:, None] - mx.arange(oldest, stop)
        mask = mx.where((age >= 0) & (age < self.window), 0, -math.inf).astype(dtype)
        return slice(start, stop), slice(oldest, stop), mask


class _TransformerLayer:
    def __init__(self, config: MimiConfig, tensors: Tensors, name: str, dtype: mx.Dtype) -> None:
        def vector(part: str) -> mx.array:
            return tensors[f"{name}.{part}"].astype(dtype)

        def matrix(part: str, scale: str | None = None) -> mx.array:
            weight = tensors[f"{name}.{part}.weight"].T
            return (weight * tensors[f"{name}.{scale}.scale"] if scale else weight).astype(dtype)

        self.config = config
        self.norms = [
            (vector(f"{norm}.weight"), vector(f"{norm}.bias"))
            for norm in ("input_layernorm", "post_attention_layernorm")
        ]
        self.qkv = [matrix(f"self_attn.{part}_proj") for part in "qkv"]
        self.o_proj = matrix("self_attn.o_proj", "self_attn_layer_scale")
        self.fc1 = matrix("mlp.fc1")
        self.fc2 = matrix("mlp.fc2", "mlp_layer_scale")
        mx.eval(self.norms, self.qkv, self.o_proj, self.fc1, self.fc2)

    def __call__(self, x: mx.array, spans: list[Span]) -> mx.array:
        x = mx.addmm(x, self._attend(self._norm(x, 0), spans), self.o_proj)
        return mx.addmm(x, _gelu(self._norm(x, 1) @ self.fc1), self.fc2)

    def _norm(self, x: mx.array, index: int) -> mx.array:
        return mx.fast.layer_norm(x, *self.norms[index], self.config.norm_eps)

    def _attend(self, x: mx.array, spans: list[Span]) -> mx.array:
        """Attend by plain products: on CUDA the fused op builds a cuDNN plan for every shape."""
        batch, length, _ = x.shape
        heads = self.config.num_attention_heads
        q, k, v = ((x @ w).reshape(batch, length, heads, -1).swapaxes(1, 2) for w in self.qkv)
        q, k, v = (part.flatten(0, 1) for part in (self._rope(q), self._rope(k), v))
        scale = q.shape[-1] ** -0.5
        blocks = []
        for queries, keys, mask in spans:
            scores = mx.addmm(mask, q[:, queries], k[:, keys].swapaxes(1, 2), alpha=scale)
            blocks.append(mx.softmax(scores, axis=-1, precise=True) @ v[:, keys])
        mixed = mx.concatenate(blocks, axis=1).reshape(batch, heads, length, -1)
        return mixed.swapaxes(1, 2).reshape(x.shape)

    def _rope(self, x: mx.array) -> mx.array:
        base = self.config.rope_theta
        return mx.fast.rope(x, x.shape[-1], traditional=False, base=base, scale=1.0, offset=0)
