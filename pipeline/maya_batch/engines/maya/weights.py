"""Puts a checkpoint's tensors on the device in the form that a step uses."""

import mlx.core as mx

from maya_batch.engines.backend import on_gpu

_BITS, _GROUP = 8, 64
# OpenBLAS is quickest at multiples of this: on two cores 28 rows took it 1.8 times as long as 32.
_BLAS_ROWS = 16


class Linear:
    """`x @ W.T`, with W dense or at 8 bits."""

    def __init__(self, weight: mx.array, quantise: bool = False) -> None:
        self._packed: list[mx.array] = []
        on_cpu = not on_gpu()
        self._pads = on_cpu and weight.dtype == mx.float32
        if quantise and weight.shape[1] % _GROUP == 0:
            self._packed = list(mx.quantize(weight, group_size=_GROUP, bits=_BITS))
            mx.eval(self._packed)
        else:
            # OpenBLAS multiplies a small batch a quarter faster when W.T is laid out in memory.
            self._transposed = mx.contiguous(weight.T) if on_cpu else weight.T
            mx.eval(self._transposed)

    def __call__(self, x: mx.array) -> mx.array:
        if self._packed:
            weight, scales, biases = self._packed
            return mx.quantized_matmul(x, weight, scales, biases, group_size=_GROUP, bits=_BITS)
        if self._pads and x.ndim == 2 and len(x) % _BLAS_ROWS > 2:  # one or two more cost little
            return (mx.pad(x, [(0, -len(x) % _BLAS_ROWS), (0, 0)]) @ self._transposed)[: len(x)]
        return x @ self._transposed


class Weights:
    """Hands out each tensor once, so that its source is freed as soon as its copy exists."""

    def __init__(self, tensors: dict[str, mx.array], precision: str) -> None:
        self._tensors = tensors
        self._quantise = precision == "8bit"
        # The backbone can overflow fp16. The depth decoder is several times more exact in it.
        self.backbone_dtype = mx.float32 if precision == "fp32" else mx.bfloat16
        self.depth_dtype = mx.float32 if precision == "fp32" else mx.float16

    def take(self, name: str, dtype: mx.Dtype | None = None) -> mx.array:
        """The tensor `name`, in `dtype` or as stored."""
        tensor = self._read(name)
        tensor = tensor.astype(dtype or tensor.dtype)
        mx.eval(tensor)
        return tensor

    def projection(self, dtype: mx.Dtype, *names: str) -> Linear:
        """One layer giving the outputs of all `names`, side by side; 8-bit if that was asked."""
        parts = [self._read(f"{name}.weight") for name in names]
        return Linear(mx.concatenate(parts).astype(dtype), self._quantise)

    def _read(self, name: str) -> mx.array:
        tensor = self._tensors.pop(name)
        mx.eval(tensor)  # first, since Metal times out if its queue waits on a slow disk
        return tensor
