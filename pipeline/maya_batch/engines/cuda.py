"""The few things that we ask of NVIDIA's libraries directly. MLX has loaded them already."""

import ctypes
import functools
import os
import weakref

from maya_batch.errors import ModelError

_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76  # CUdevice_attribute
_RELEASE_THRESHOLD = 4  # CUmemPool_attribute


def keep_freed_memory() -> None:
    """Stop CUDA's pool from handing memory back at each wait, only to map it again next step."""
    pool = ctypes.c_void_p()
    if _driver().cuDeviceGetDefaultMemPool(ctypes.byref(pool), 0) == 0:  # else it has no pool
        never = ctypes.c_uint64(2**64 - 1)
        _driver().cuMemPoolSetAttribute(pool, _RELEASE_THRESHOLD, ctypes.byref(never))


def pinned(size: int) -> "ctypes.Array[ctypes.c_char]":
    """Host memory that a kernel can write to. Call it on a thread that has used the GPU."""
    address = ctypes.c_void_p()
    if _driver().cuMemHostAlloc(ctypes.byref(address), ctypes.c_size_t(size), 0):
        raise MemoryError(f"cannot pin {size} bytes")
    buffer = (ctypes.c_char * size).from_address(address.value or 0)
    weakref.finalize(buffer, _driver().cuMemFreeHost, address).atexit = False
    return buffer


def compile_cubin(source: str) -> bytes:
    """Machine code for this GPU, from CUDA C++ that includes no headers."""
    nvrtc, program, size = _nvrtc(), ctypes.c_void_p(), ctypes.c_size_t()
    flags = (b"-std=c++17", b"-default-device", f"-arch={_architecture()}".encode())
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), None, 0, None, None)
    failed = nvrtc.nvrtcCompileProgram(program, len(flags), (ctypes.c_char_p * len(flags))(*flags))
    part = "ProgramLog" if failed else "CUBIN"
    nvrtc[f"nvrtcGet{part}Size"](program, ctypes.byref(size))
    result = ctypes.create_string_buffer(size.value)
    nvrtc[f"nvrtcGet{part}"](program, result)
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    if failed:
        raise _no_kernels(result.value.decode(errors="replace"))
    return result.raw


def _architecture() -> str:
    major, minor = ctypes.c_int(), ctypes.c_int()
    _driver().cuDeviceGetAttribute(ctypes.byref(major), _CAPABILITY_MAJOR, 0)
    _driver().cuDeviceGetAttribute(ctypes.byref(minor), _CAPABILITY_MINOR, 0)
    return f"sm_{major.value}{minor.value}"


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


@functools.cache
def _nvrtc() -> ctypes.CDLL:
    for major in (13, 12):
        try:
            return ctypes.CDLL(f"libnvrtc.so.{major}", mode=os.RTLD_NOLOAD)
        except OSError:
            continue
    raise _no_kernels("MLX has loaded neither version 12 nor 13 of NVRTC")


def _no_kernels(cause: str) -> ModelError:
    return ModelError(
        f"Cannot compile the CUDA kernels: {cause.strip()}\n"
        "Set MAYA_BATCH_PLAIN_OPS=1 to run without them, more slowly."
    )
