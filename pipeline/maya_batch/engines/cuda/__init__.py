"""Runs kernels and matrix products on NVIDIA cards, recorded once and replayed.

Its modules need NVIDIA's Python bindings. This one does not, as MLX's own ops run without them.
"""

import ctypes

_RELEASE_THRESHOLD = 4  # CUmemPool_attribute
_INTEGRATED = 18  # CUdevice_attribute


def keep_freed_memory(most_bytes: int = 2**64 - 1) -> None:
    """Let CUDA's pool keep up to `most_bytes`, and not map its memory again after each wait."""
    driver, pool = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    if driver.cuDeviceGetDefaultMemPool(ctypes.byref(pool), 0) == 0:  # else it has no pool
        threshold = ctypes.c_uint64(most_bytes)
        driver.cuMemPoolSetAttribute(pool, _RELEASE_THRESHOLD, ctypes.byref(threshold))


def is_integrated() -> bool:
    """Whether the GPU's memory is the host's, as on a DGX Spark or a Jetson."""
    found = ctypes.c_int()
    ctypes.CDLL("libcuda.so.1").cuDeviceGetAttribute(ctypes.byref(found), _INTEGRATED, 0)
    return bool(found.value)


def driver_version() -> str:
    """The newest CUDA that the driver runs, such as `13.0`."""
    found = ctypes.c_int()
    ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(found))
    return f"{found.value // 1000}.{found.value % 1000 // 10}"


def is_team(width: int) -> bool:
    """Whether `width` values, eight to a thread, fill a power-of-two share of a warp."""
    return width in (8, 16, 32, 64, 128, 256)
