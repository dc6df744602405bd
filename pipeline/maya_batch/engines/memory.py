"""How much memory an MLX engine may use, and what it says when that runs out."""

import contextlib
import gc
import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from maya_batch.engines import cuda
from maya_batch.engines.backend import Backend
from maya_batch.errors import DeviceMemoryError

GB = 10**9

WIRE_VARIABLE = "MAYA_BATCH_WIRE_MEMORY"
"""Set to 1, it keeps macOS from paging a model out. That has been tied to kernel panics."""

# Metal already reports a recommended share. CUDA's context and a CPU's other programs need room.
_USABLE_SHARE = {"metal": 0.95, "cuda": 0.92, "cpu": 0.8}
_INTEGRATED_SHARE = 0.6  # such a machine hangs, where a card would refuse an allocation
_DESKTOP_BYTES = 2_500_000_000  # of a card: CUDA's context, and a display with its programs
_CARD_HEADROOM = 1_500_000_000  # the context, the libraries' code, and managed pages
_HOST_HEADROOM_SHARE = 0.1
_MEMORY_INFO = Path("/proc/meminfo")
_OUT_OF_MEMORY = (
    "out of memory",
    "outofmemory",
    "insufficient memory",
    "unable to allocate",
    "attempting to allocate",
    "resource limit",
    "bad_alloc",
    "alloc_failed",
)


class DeviceTooSmallError(DeviceMemoryError):
    """Not even one seat fits, so a smaller batch is no cure."""


def usable_bytes(backend: Backend, memory_gb: float | None, spare_gb: float = 0) -> int:
    """The device's memory less a margin, or the user's limit where that is lower.

    With no limit, a card is taken to drive a display too.
    """
    share = _INTEGRATED_SHARE if backend.integrated else _USABLE_SHARE[backend.kind]
    usable = backend.memory_bytes * share
    if backend.kind == "cuda" and memory_gb is None:
        usable = min(usable, backend.memory_bytes - _DESKTOP_BYTES)
    return int(max(0, min(usable - spare_gb * GB, (memory_gb or math.inf) * GB)))


def free_bytes(backend: Backend) -> int | None:
    """What a model could take of an NVIDIA GPU just now, less a margin. None on other devices."""
    if backend.kind != "cuda":
        return None
    import mlx.core as mx

    release_unused()
    if backend.integrated:  # CUDA counts the page cache as taken
        sizes = dict(line.split()[:2] for line in _MEMORY_INFO.read_text().splitlines())
        return int(1024 * int(sizes["MemAvailable:"]) - backend.memory_bytes * _HOST_HEADROOM_SHARE)
    return int(mx.device_info()["free_memory"]) - _CARD_HEADROOM


def release_unused() -> None:
    """Give the device back the memory of models that are no longer in use."""
    gc.collect()
    if mx := sys.modules.get("mlx.core"):
        mx.synchronize()
        mx.clear_cache()


def gigabytes(size: float) -> float:
    """`size` in GB, rounded up to a tenth so that it can be passed to `--memory-gb`."""
    return math.ceil(size * 10 / GB) / 10


def limit(total_bytes: int, cache_bytes: int) -> None:
    """Make MLX wait rather than pass `total_bytes`, and bound the freed buffers that it keeps."""
    import mlx.core as mx

    mx.set_memory_limit(total_bytes)
    mx.set_cache_limit(cache_bytes)
    if mx.cuda.is_available():
        cuda.keep_freed_memory(total_bytes)
    elif mx.metal.is_available() and _wants_wiring():
        recommended = int(mx.device_info()["max_recommended_working_set_size"])
        mx.set_wired_limit(min(total_bytes, recommended))


@contextlib.contextmanager
def wiring_only_on_request() -> Iterator[None]:
    """Keep a library that has no setting for it from wiring a Mac's memory."""
    import mlx.core as mx

    set_wired_limit = mx.set_wired_limit
    if not _wants_wiring():
        mx.set_wired_limit = lambda limit: 0
    try:
        yield
    finally:
        mx.set_wired_limit = set_wired_limit


def raise_limit(more_bytes: int) -> None:
    """Let MLX hold a second model beside the engine that `limit` was set for."""
    import mlx.core as mx

    mx.set_memory_limit(total := mx.get_memory_limit() + more_bytes)
    if mx.cuda.is_available():
        cuda.keep_freed_memory(total)


def share_card(card_bytes: int) -> int | None:
    """Hold MLX's pool to an engine's plan, and say what another allocator may take of the card.

    The two must never fill it: MLX uploads through managed memory, whose pages are taken only as
    a kernel reads them, and a page that cannot be had is an illegal access. None with no engine.
    """
    mx = sys.modules.get("mlx.core")
    if mx is None or not mx.cuda.is_available():
        return None
    if (planned := int(mx.get_memory_limit())) > card_bytes * _USABLE_SHARE["cuda"]:
        return None
    cuda.keep_freed_memory(planned)
    return card_bytes - planned - _CARD_HEADROOM


@contextlib.contextmanager
def explaining_out_of_memory(batch_size: int, lower_gb: float | None = None) -> Iterator[None]:
    """Turn each backend's way of running out of memory into advice."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise out_of_memory(batch_size, lower_gb) from error


def is_out_of_memory(error: Exception) -> bool:
    """Whether `error` is some backend's way of saying so."""
    return isinstance(error, MemoryError) or any(s in str(error).lower() for s in _OUT_OF_MEMORY)


def out_of_memory(batch_size: int, lower_gb: float | None = None) -> DeviceMemoryError:
    """The error for a device that ran out, with the flags that would help."""
    return DeviceMemoryError(
        f"The device ran out of memory at batch size {batch_size}. {advice(batch_size, lower_gb)}"
    )


def advice(batch_size: int, lower_gb: float | None) -> str:
    """What to do when memory has run out at `batch_size`. See `Setup.lower_memory_gb`."""
    flags = [f"--batch-size {batch_size // 2}"] * (batch_size > 1)
    if lower_gb:
        flags.append(f"--memory-gb {lower_gb:g}")
    if flags:
        return f"Close other programs that use the device, or run it again with {' '.join(flags)}."
    return (
        "It is already at --batch-size 1. Close other programs that use the device, or use a "
        "larger device or smaller models."
    )


def _wants_wiring() -> bool:
    return os.environ.get(WIRE_VARIABLE) == "1"
