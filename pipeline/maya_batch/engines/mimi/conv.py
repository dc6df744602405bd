"""Causal convolutions as plain matrix products, which are fast on every backend at any length.

A signal is channels-last, so `fold` neighbouring samples can be read as one wide row for free. A
convolution is then a short sum of products of shifted rows, `x[t-1] @ A + x[t] @ B`, and neither
the shifts nor the folding copy anything.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import mlx.core as mx

from maya_batch.engines.fusion import fused

Tensors = Mapping[str, mx.array]


def _elu(x: mx.array) -> mx.array:
    return mx.maximum(x, mx.expm1(mx.minimum(x, 0)))  # on a CPU, faster than with `where`


elu = fused(_elu)


@fused
def add_elu(x: mx.array, y: mx.array) -> mx.array:
    return _elu(x + y)


@dataclass(frozen=True)
class Packed:
    """A batch of equally long signals laid end to end, each after a gap of meaningless rows.

    Every convolution uses up some of the very first gap, so positions count from the end.
    """

    rows: mx.array
    """[rows, channels]"""
    length: int
    period: int
    """Rows from the start of one signal to the start of the next."""

    @classmethod
    def of(cls, x: mx.array, gap: int) -> Self:
        """Pack [batch, length, channels]."""
        _, length, channels = x.shape
        rows = mx.pad(x, [(0, 0), (gap, 0), (0, 0)]).reshape(-1, channels)
        return cls(rows, length, gap + length)

    def holding(self, rows: mx.array) -> Self:
        return replace(self, rows=rows)

    def unpack(self) -> mx.array:
        rows = mx.pad(self.rows, [(-len(self.rows) % self.period, 0), (0, 0)])
        return rows.reshape(-1, self.period, rows.shape[1])[:, -self.length :]


class Conv:
    """A causal convolution that turns each `fold` samples into `unfold` samples."""

    def __init__(self, taps: mx.array, bias: mx.array, fold: int, dtype: mx.Dtype) -> None:
        """Take `taps`, [rows seen, fold * inputs, unfold * outputs], the oldest row first."""
        self.fold = fold
        self.unfold = taps.shape[2] // bias.size
        self.taps = [mx.contiguous(tap.astype(dtype)) for tap in taps]
        self.bias = mx.tile(bias, self.unfold).astype(dtype)
        mx.eval(self.taps, self.bias)

    @classmethod
    def load(
        cls, tensors: Tensors, name: str, dtype: mx.Dtype, *, stride: int = 1, fold: int = 1
    ) -> Self:
        """An ordinary convolution. A wider `fold` buys fewer, fatter products with some zeros."""
        weight = tensors[f"{name}.conv.weight"].transpose(2, 1, 0)
        kernel, inputs, outputs = weight.shape
        fold *= stride
        seen = 1 + -(-(kernel - stride) // fold)
        shifted = [
            mx.pad(weight, [(seen * fold - kernel - after, after), (0, 0), (0, 0)])
            for after in range(fold - stride, -1, -stride)
        ]
        taps = mx.concatenate(shifted, axis=2).reshape(seen, fold * inputs, -1)
        return cls(taps, tensors.get(f"{name}.conv.bias", mx.zeros(outputs)), fold, dtype)

    @classmethod
    def load_transposed(cls, tensors: Tensors, name: str, dtype: mx.Dtype) -> Self:
        """A transposed convolution whose kernel is twice its stride."""
        weight = tensors[f"{name}.conv.weight"].swapaxes(1, 2)  # [inputs, kernel, outputs]
        halves = weight.reshape(len(weight), 2, -1)
        taps = mx.stack([halves[:, 1], halves[:, 0]])
        return cls(taps, tensors[f"{name}.conv.bias"], 1, dtype)

    def __call__(self, x: mx.array) -> mx.array:
        """Convolve [batch, length, channels], with zeros up to a multiple of the stride."""
        length = x.shape[1]
        x = mx.pad(x, [(0, 0), (0, -length % self.fold), (0, 0)])
        y = self.packed(Packed.of(x, gap=(len(self.taps) - 1) * self.fold)).unpack()
        return y[:, : -(-length * self.unfold // self.fold)]

    def packed(self, signal: Packed) -> Packed:
        """Convolve signals whose length and period are multiples of `fold`."""
        length, period = signal.length // self.fold, signal.period // self.fold
        rows = signal.rows[len(signal.rows) % self.fold :].reshape(-1, len(self.taps[0]))
        history = len(self.taps) - 1
        first = (len(rows) - length) % period
        for row in range(first - history, first):
            rows[row::period] = 0  # what a signal sees before its start
        y = self.bias
        for shift, tap in enumerate(self.taps):
            y = mx.addmm(y, rows[shift : len(rows) - history + shift], tap)
        y = y.reshape(len(y) * self.unfold, -1)
        return Packed(y, length * self.unfold, period * self.unfold)


class Residual:
    """SEANet's residual block, together with the ELU that always follows it."""

    def __init__(self, tensors: Tensors, name: str, dtype: mx.Dtype) -> None:
        narrow = tensors[f"{name}.block.3.conv.bias"].size < 128
        self.squeeze = Conv.load(tensors, f"{name}.block.1", dtype, fold=2)
        self.expand = Conv.load(tensors, f"{name}.block.3", dtype, fold=2 if narrow else 1)

    def __call__(self, x: mx.array) -> mx.array:
        return add_elu(x, self.expand(elu(self.squeeze(elu(x)))))

    def packed(self, x: Packed) -> Packed:
        y = self.squeeze.packed(x.holding(elu(x.rows)))
        y = self.expand.packed(y.holding(elu(y.rows)))
        return y.holding(add_elu(x.rows[-len(y.rows) :], y.rows))
