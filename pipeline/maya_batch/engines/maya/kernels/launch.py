"""Compiles and launches the `.cu` files of this package."""

import functools
import math
import struct
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

import mlx.core as mx

Output = tuple[Sequence[int], mx.Dtype]


def launch(
    name: str,
    inputs: Mapping[str, mx.array],
    outputs: Mapping[str, Output],
    *,
    threads: int,
    block: int = 256,
    **constants: int | bool | mx.Dtype,
) -> list[mx.array]:
    """Run kernel `name` on whole blocks. Each new set of `constants` costs a compilation."""
    results: list[mx.array] = _kernel(name, tuple(inputs), tuple(outputs))(
        inputs=list(inputs.values()),
        output_shapes=[shape for shape, _ in outputs.values()],
        output_dtypes=[dtype for _, dtype in outputs.values()],
        template=list(constants.items()),
        grid=(block * math.ceil(threads / block), 1, 1),
        threadgroup=(block, 1, 1),
    )
    return results


def float_bits(value: float) -> int:
    """A float32 as an int, since a kernel's constants cannot be floats."""
    return int(struct.unpack("i", struct.pack("f", value))[0])


def is_team(width: int) -> bool:
    """Whether `width` values, eight to a thread, fill a power-of-two share of a warp."""
    return width in (8, 16, 32, 64, 128, 256)


@functools.cache
def _kernel(name: str, inputs: tuple[str, ...], outputs: tuple[str, ...]) -> Any:
    source, header = ((files(__package__) / f).read_text() for f in (f"{name}.cu", "common.cuh"))
    return mx.fast.cuda_kernel(name, list(inputs), list(outputs), source, header)
