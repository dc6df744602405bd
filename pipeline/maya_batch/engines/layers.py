"""The building blocks that Maya's and Kyutai's transformers share."""

import math
from collections.abc import Callable

import mlx.core as mx

Layer = Callable[[mx.array], mx.array]

_BITS, _GROUP_SIZE = 8, 64
_SPAN_STEP = 64


class Weights:
    """Hands out each tensor of a checkpoint once, so that it is freed when its copy exists."""

    def __init__(self, tensors: dict[str, mx.array], precision: str) -> None:
        self._tensors = tensors
        self._quantise = precision == "8bit"
        self.dtype = mx.float32 if precision == "fp32" else mx.bfloat16

    def take_stored(self, name: str) -> mx.array:
        """Read the tensor `name` as it is stored."""
        tensor = self._tensors.pop(name)
        mx.eval(tensor)  # by itself, since Metal times out if its queue waits on a slow disk
        return tensor

    def take(self, name: str, dtype: mx.Dtype | None = None) -> mx.array:
        """Read the tensor `name` in `dtype`, by default that of the precision."""
        tensor = self.take_stored(name).astype(dtype or self.dtype)
        mx.eval(tensor)
        return tensor

    def linear(self, weight: mx.array) -> Layer:
        """The layer `x @ weight.T`, never quantised."""
        transposed = weight.T
        mx.eval(transposed)
        return lambda x: x @ transposed

    def project(self, weight: mx.array) -> Layer:
        """The layer `x @ weight.T`, at 8 bits if that is the precision and its shape allows."""
        if not self._quantise or weight.shape[1] % _GROUP_SIZE:
            return self.linear(weight)
        packed, scales, biases = mx.quantize(weight, group_size=_GROUP_SIZE, bits=_BITS)
        mx.eval(packed, scales, biases)
        return lambda x: mx.quantized_matmul(
            x, packed, scales, biases, group_size=_GROUP_SIZE, bits=_BITS
        )


def swiglu(gate: mx.array, up: mx.array) -> mx.array:
    """The gated activation `silu(gate) * up`."""
    return gate * mx.sigmoid(gate) * up


def attention_span(positions: int) -> int:
    """Round up the positions that attention reads, so that few shapes occur."""
    return _SPAN_STEP * math.ceil(positions / _SPAN_STEP)
