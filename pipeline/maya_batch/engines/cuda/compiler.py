"""Compiles the `.cu` files of `kernels/`. With none of the CUDA headers, each takes a moment."""

import functools
from importlib.resources import files
from typing import Any

import mlx.core as mx
from cuda.bindings import driver as cu
from cuda.bindings import nvrtc

from maya_batch.engines.cuda.driver import capability, check, load_kernel
from maya_batch.engines.cuda.versions import check_compiler

Constant = int | mx.Dtype

_SHARED = ("common.cuh", "tiles.cuh", "attention.cuh", "clips.cuh")


@functools.cache
def kernel(name: str, **constants: Constant) -> Any:
    """The kernel `name`, with `constants` as macros."""
    return load_kernel(machine_code(source_of(name, **constants)), name)


def source_of(name: str, **constants: Constant) -> str:
    """All that is compiled for one kernel."""
    folder = files(__package__) / "kernels"
    *shared, own = ((folder / file).read_text() for file in (*_SHARED, f"{name}.cu"))
    macros = (f"#define {key} {str(value).rpartition('.')[2]}" for key, value in constants.items())
    return "\n".join([*shared, *macros, own])


@functools.cache
def machine_code(source: str) -> bytes:
    """Compile CUDA C++ for this card."""
    check_compiler(check(nvrtc.nvrtcVersion()), check(cu.cuDriverGetVersion()) // 1000)
    # Without denormal floats, an exponential is two instructions.
    flags = [b"-std=c++17", b"-default-device", b"-ftz=true", f"-arch=sm_{capability()}".encode()]
    program = check(nvrtc.nvrtcCreateProgram(source.encode(), b"kernel.cu", 0, [], []))
    try:
        if nvrtc.nvrtcCompileProgram(program, len(flags), flags)[0] != 0:
            log = bytearray(check(nvrtc.nvrtcGetProgramLogSize(program)))
            check(nvrtc.nvrtcGetProgramLog(program, log))
            raise RuntimeError(log.decode(errors="replace").strip("\0\n"))
        cubin = bytearray(check(nvrtc.nvrtcGetCUBINSize(program)))
        check(nvrtc.nvrtcGetCUBIN(program, cubin))
        return bytes(cubin)
    finally:
        nvrtc.nvrtcDestroyProgram(program)
