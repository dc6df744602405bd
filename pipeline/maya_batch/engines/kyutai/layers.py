"""The parts that Kyutai's two transformers share. Activations are [rows, width]: one step."""

import mlx.core as mx

from maya_batch.engines.fusion import fused
from maya_batch.engines.layers import Layer, Weights, swiglu

_fused_swiglu = fused(swiglu)


class KyutaiWeights(Weights):
    """Hands out a checkpoint's tensors as Kyutai's kinds of layer."""

    def rms_norm(self, name: str) -> Layer:
        scale = self.take(f"{name}.alpha").reshape(-1)
        return lambda x: mx.fast.rms_norm(x, scale, 1e-8)

    def layer_norm(self, name: str) -> Layer:
        scale, bias = self.take(f"{name}.weight"), self.take(f"{name}.bias")
        return lambda x: mx.fast.layer_norm(x, scale, bias, 1e-5)

    def gating(self, name: str) -> Layer:
        """The feed-forward layer."""
        widen = self.project(self.take(f"{name}.linear_in.weight"))
        narrow = self.project(self.take(f"{name}.linear_out.weight"))

        def apply(x: mx.array) -> mx.array:
            gate, value = mx.split(widen(x), 2, axis=-1)
            return narrow(_fused_swiglu(gate, value))

        return apply

    def text_embedding(self, name: str) -> Layer:
        """Tokens [rows, 2] to vectors. The two streams share a table, each with its projection."""
        table = self.take(f"{name}.weight")
        current, ahead = (self.linear(self.take(f"{name}.out{n}.weight")) for n in (1, 2))

        def embed(text: mx.array) -> mx.array:
            now, later = mx.unstack(text, axis=1)
            return current(table[now]) + ahead(look_up(table, later))

        return embed


def look_up(table: mx.array, tokens: mx.array) -> mx.array:
    """The rows of `table`, and zeros where a token is negative."""
    return mx.where(tokens[..., None] < 0, 0, table[mx.maximum(tokens, 0)])


def attend(q: mx.array, k: mx.array, v: mx.array, mask: mx.array | None = None) -> mx.array:
    """One query a row, over [rows, heads, positions, head width], to [rows, width]."""
    mixed = mx.fast.scaled_dot_product_attention(q, k, v, scale=q.shape[-1] ** -0.5, mask=mask)
    return mixed.reshape(q.shape[0], -1)
