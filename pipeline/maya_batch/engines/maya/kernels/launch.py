"""Compiles and launches the `.cu` files of this package.

`mx.fast.cuda_kernel` would put MLX's headers before each kernel, which takes over a second to
compile at every start. These need no headers, so we compile them and give MLX the machine code.
"""

import functools
import math
import struct
from collections.abc import Sequence
from importlib.resources import files

import mlx.core as mx

from maya_batch.engines import cuda

Constant = int | mx.Dtype


def launch(
    name: str,
    inputs: Sequence[mx.array],
    outputs: Sequence[tuple[tuple[int, ...], mx.Dtype]],
    scalars: Sequence[int | float],
    *,
    threads: int,
    block: int = 256,
    **constants: Constant,
) -> list[mx.array]:
    """Run `name(*inputs, *outputs, *scalars)` on whole blocks. `constants` become macros."""
    return mx.fast.precompiled_cuda_kernel(
        name=name,
        compiled_source=compiled(name, **constants),
        inputs=inputs,
        output_shapes=[shape for shape, _ in outputs],
        output_dtypes=[dtype for _, dtype in outputs],
        scalars=[_bits(value) if isinstance(value, float) else value for value in scalars],
        grid=(block * math.ceil(threads / block), 1, 1),
        threadgroup=(block, 1, 1),
        ensure_row_contiguous=True,
    )


@functools.cache
def compiled(name: str, **constants: Constant) -> bytes:
    """The machine code of one kernel."""
    common, kernel = ((files(__package__) / f).read_text() for f in ("common.cuh", f"{name}.cu"))
    macros = (f"#define {key} {str(value).rpartition('.')[2]}" for key, value in constants.items())
    return cuda.compile_cubin("\n".join([common, *macros, kernel]))


def is_team(width: int) -> bool:
    """Whether `width` values, eight to a thread, fill a power-of-two share of a warp."""
    return width in (8, 16, 32, 64, 128, 256)


def _bits(value: float) -> int:
    """A float's bits as an integer, since MLX refuses a float such as 1e-6 as a scalar."""
    return int(struct.unpack("i", struct.pack("f", value))[0])
