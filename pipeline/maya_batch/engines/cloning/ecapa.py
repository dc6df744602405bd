"""ECAPA-TDNN, which sums up a speaker in one vector. Tensor names are SpeechBrain's."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from maya_batch.engines.cloning.features import BANDS, log_mel
from maya_batch.engines.cloning.torch_file import StateDict, read_state_dict
from maya_batch.engines.tensors import Shape, check_tensors

SPEAKER_DIM = 192

_DILATIONS = {"blocks.1": 2, "blocks.2": 3, "blocks.3": 4}
_RES2NET_GROUPS = 8
_NORM_EPS = 1e-5


class Ecapa:
    """The speaker encoder. Works on one clip at a time, as [windows, channels] in float32."""

    def __init__(self, tensors: StateDict) -> None:
        # Transposed, a convolution's weight is [kernel, inputs, outputs].
        self._tensors = {
            name: mx.array(np.ascontiguousarray(tensor.T, np.float32))
            for name, tensor in tensors.items()
        }

    @classmethod
    def load(cls, path: Path) -> Self:
        """Load SpeechBrain's `embedding_model.ckpt`."""
        tensors = read_state_dict(path)
        found = {name: tensor.shape for name, tensor in tensors.items()}
        check_tensors(found, tensor_shapes(**_widths(found)), path)
        return cls(tensors)

    def embed(self, audio: NDArray[np.float32]) -> NDArray[np.float32]:
        """The unit speaker vector of audio at 16 kHz."""
        x = self._tdnn("blocks.0", mx.array(log_mel(audio)))
        outputs = []
        for name, dilation in _DILATIONS.items():
            x = x + self._block(name, x, dilation)
            outputs.append(x)
        pooled = self._pool(self._tdnn("mfa", mx.concatenate(outputs, axis=1)))
        vector = self._conv("fc", self._norm("asp_bn", pooled))[0]
        return np.array(vector * mx.rsqrt(vector.square().sum()))

    def _block(self, name: str, x: mx.array, dilation: int) -> mx.array:
        groups = list(mx.split(self._tdnn(f"{name}.tdnn1", x), _RES2NET_GROUPS, axis=1))
        for index in range(1, _RES2NET_GROUPS):
            group = groups[index] + groups[index - 1] if index > 1 else groups[index]
            groups[index] = self._tdnn(f"{name}.res2net_block.blocks.{index - 1}", group, dilation)
        x = self._tdnn(f"{name}.tdnn2", mx.concatenate(groups, axis=1))
        squeezed = mx.maximum(self._conv(f"{name}.se_block.conv1", x.mean(0, keepdims=True)), 0)
        return x * mx.sigmoid(self._conv(f"{name}.se_block.conv2", squeezed))

    def _pool(self, x: mx.array) -> mx.array:
        """Each channel's mean and deviation, under an attention that sees the plain ones."""
        plain = mx.broadcast_to(_moments(x, 1 / len(x)), (len(x), 2 * x.shape[1]))
        hidden = mx.tanh(self._tdnn("asp.tdnn", mx.concatenate([x, plain], axis=1)))
        return _moments(x, mx.softmax(self._conv("asp.conv", hidden), axis=0))

    def _tdnn(self, name: str, x: mx.array, dilation: int = 1) -> mx.array:
        return self._norm(f"{name}.norm", mx.maximum(self._conv(f"{name}.conv", x, dilation), 0))

    def _conv(self, name: str, x: mx.array, dilation: int = 1) -> mx.array:
        """A centred convolution over reflected edges, as one matrix product."""
        weight = self._tensors[f"{name}.conv.weight"]
        if reach := len(weight) // 2 * dilation:
            rows = np.pad(np.arange(len(x), dtype=np.int32), reach, mode="reflect")
            seen = np.lib.stride_tricks.sliding_window_view(rows, 2 * reach + 1)[:, ::dilation]
            x = x[mx.array(seen.copy())].flatten(1)
        return mx.addmm(self._tensors[f"{name}.conv.bias"], x, weight.flatten(0, 1))

    def _norm(self, name: str, x: mx.array) -> mx.array:
        mean, variance, weight, bias = (
            self._tensors[f"{name}.norm.{part}"]
            for part in ("running_mean", "running_var", "weight", "bias")
        )
        return (x - mean) * (weight * mx.rsqrt(variance + _NORM_EPS)) + bias


def _moments(x: mx.array, weights: mx.array | float) -> mx.array:
    mean = (x * weights).sum(axis=0)
    variance = ((x - mean).square() * weights).sum(axis=0)
    return mx.concatenate([mean, mx.maximum(variance, 1e-12).sqrt()])[None]


def tensor_shapes(
    channels: int = 1024, squeezed: int = 128, pooled: int = 3072, attention: int = 128
) -> dict[str, Shape]:
    """Every tensor of a checkpoint. The default widths are the official ones."""
    shapes: dict[str, Shape] = {}

    def conv(name: str, inputs: int, outputs: int, kernel: int = 1) -> None:
        shapes[f"{name}.conv.weight"] = (outputs, inputs, kernel)
        shapes[f"{name}.conv.bias"] = (outputs,)

    def norm(name: str, width: int) -> None:
        for part in ("weight", "bias", "running_mean", "running_var"):
            shapes[f"{name}.norm.{part}"] = (width,)
        shapes[f"{name}.norm.num_batches_tracked"] = ()

    def tdnn(name: str, inputs: int, outputs: int, kernel: int = 1) -> None:
        conv(f"{name}.conv", inputs, outputs, kernel)
        norm(f"{name}.norm", outputs)

    group = channels // _RES2NET_GROUPS
    tdnn("blocks.0", BANDS, channels, 5)
    for name in _DILATIONS:
        tdnn(f"{name}.tdnn1", channels, channels)
        for index in range(_RES2NET_GROUPS - 1):
            tdnn(f"{name}.res2net_block.blocks.{index}", group, group, 3)
        tdnn(f"{name}.tdnn2", channels, channels)
        conv(f"{name}.se_block.conv1", channels, squeezed)
        conv(f"{name}.se_block.conv2", squeezed, channels)
    tdnn("mfa", len(_DILATIONS) * channels, pooled)
    tdnn("asp.tdnn", 3 * pooled, attention)
    conv("asp.conv", attention, pooled)
    norm("asp_bn", 2 * pooled)
    conv("fc", 2 * pooled, SPEAKER_DIM)
    return shapes


def _widths(found: Mapping[str, Shape]) -> dict[str, int]:
    layers = {
        "channels": "blocks.0.conv",
        "squeezed": "blocks.1.se_block.conv1",
        "pooled": "mfa.conv",
        "attention": "asp.tdnn.conv",
    }
    biases = {width: found.get(f"{layer}.conv.bias") for width, layer in layers.items()}
    return {width: shape[0] for width, shape in biases.items() if shape}


def random_tensors(shapes: Mapping[str, Shape], seed: int) -> StateDict:
    """Random weights under which every tensor counts, for benchmarks and tests."""
    rng = np.random.default_rng(seed)

    def draw(name: str, shape: Shape) -> NDArray[np.float32]:
        centre = 1 if name.endswith(("running_var", "norm.weight")) else 0
        bound = math.sqrt(3 / math.prod(shape[1:])) if len(shape) == 3 else 0.3
        return rng.uniform(centre - bound, centre + bound, shape).astype(np.float32)

    return {name: draw(name, shape) for name, shape in shapes.items()}
