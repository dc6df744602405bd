"""Starts MLX and says what it runs on. Call `start` before importing any module that uses MLX."""

import contextlib
import ctypes
import functools
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from maya_batch.engines import cuda
from maya_batch.engines.cuda import versions
from maya_batch.engines.disk_cache import cache_home
from maya_batch.errors import ModelError

PLAIN_OPS_VARIABLE = "MAYA_BATCH_PLAIN_OPS"
"""Set to 1, it turns the CUDA kernels and a CPU's NumPy off, which leaves the ops that Macs use."""

OPENBLAS_HINT = "sudo apt-get install libopenblas0-pthread"
_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3  # from malloc.h
_OPENBLAS_NAMES = ("libopenblas.so.0", "libopenblasp.so.0", "libopenblas.so")
_CORE_VARIABLE = "OPENBLAS_CORETYPE"
_OPENBLAS_CORES = {
    "SkylakeX": {"avx512f", "avx512vl", "avx512bw", "avx512dq", "avx512cd"},
    "Haswell": {"avx2", "fma"},
}
_CPU_INFO = Path("/proc/cpuinfo")


@dataclass(frozen=True)
class Backend:
    """The device that MLX computes on."""

    kind: str
    """`metal`, `cuda` or `cpu`."""
    name: str
    memory_bytes: int
    """All that the device can hold, not what is free now: defaults must not vary between runs."""
    blas: str | None
    """The CPU's matrix library, or None where only MLX's slow reference one is present."""
    capability: int | None = None
    """An NVIDIA card's compute capability: 90 for an H100."""
    integrated: bool = False
    """Whether an NVIDIA GPU's memory is also the host's."""


@functools.cache
def start() -> Backend:
    """Import MLX with the fastest libraries that this machine has."""
    blas = "Accelerate" if sys.platform == "darwin" else _load_openblas()
    _set_cuda_defaults()
    try:
        import mlx.core as mx

        has_gpu = on_gpu()
    except (ImportError, RuntimeError) as error:
        raise ModelError(
            f"MLX has no working backend here ({error}). Options:\n"
            "  - NVIDIA: install maya-batch with the extra cuda13 (or cuda12 for older drivers)\n"
            "  - Linux with no GPU: install it with the extra cpu\n"
            "  - any machine, English only: the extra piper, and "
            "--model piper:en_US-ljspeech-medium"
        ) from error
    if not has_gpu:
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        return Backend("cpu", "CPU", memory, blas)
    info = mx.device_info()
    if mx.metal.is_available():
        memory = int(info["max_recommended_working_set_size"])
        return Backend("metal", str(info["device_name"]), memory, blas)
    if problem := versions.missing_headers():
        raise ModelError(problem)
    if problem := versions.mixed_versions():
        print(f"Warning: {problem}", file=sys.stderr)
    name = str(info["device_name"])
    # By card, since a home folder may be shared by machines that cannot run each other's code.
    kernels = cache_home() / f"kernels-{version('mlx')}" / name
    os.environ.setdefault("MLX_PTX_CACHE_DIR", str(kernels))
    cuda.keep_freed_memory()
    _keep_freed_host_memory()
    capability = int(str(info["architecture"]).removeprefix("sm_"))
    return Backend("cuda", name, int(info["total_memory"]), blas, capability, cuda.is_integrated())


def on_gpu() -> bool:
    """Whether MLX's ops go to a GPU just now."""
    import mlx.core as mx

    return mx.default_device() == mx.Device(mx.gpu)


def _set_cuda_defaults() -> None:
    """Set the variables that MLX's CUDA backend reads, unless the user has."""
    if sys.platform == "darwin":
        return
    # MLX rebuilds its CUDA graphs at every step, which costs the host more than plain launches.
    os.environ.setdefault("MLX_USE_CUDA_GRAPHS", "0")
    # cuDNN's attention builds a plan for each new shape, and every prefill has its own.
    os.environ.setdefault("MLX_CUDA_USE_CUDNN_SDPA", "0")
    # Intermediates live until their batch of ops is done, so short batches need less memory.
    os.environ.setdefault("MLX_MAX_OPS_PER_BUFFER", "30")


def _keep_freed_host_memory() -> None:
    """Make glibc keep freed memory.

    Audio passes through at hundreds of MB a second; glibc would unmap and fault in each clip.
    """
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        for parameter, megabytes in ((_TRIM_THRESHOLD, 256), (_TOP_PAD, 64), (_MMAP_THRESHOLD, 32)):
            mallopt(parameter, megabytes << 20)


def _load_openblas() -> str | None:
    """Load OpenBLAS before MLX, whose Linux wheel binds to whichever BLAS is already loaded."""
    if "mlx.core" in sys.modules:
        return None
    with _core_named():
        for name in _OPENBLAS_NAMES:
            with contextlib.suppress(OSError):
                ctypes.CDLL(name, mode=ctypes.RTLD_GLOBAL)
                return "OpenBLAS"
    return None


@contextlib.contextmanager
def _core_named() -> Iterator[None]:
    """Choose OpenBLAS's code by the CPU's features, unless the user has chosen.

    By itself it goes by model number, and is several times slower on a CPU that it does not know.
    """
    features = set(_cpu_features())
    core = next((core for core, needs in _OPENBLAS_CORES.items() if needs <= features), None)
    if core is None or _CORE_VARIABLE in os.environ:
        yield
        return
    os.environ[_CORE_VARIABLE] = core
    try:
        yield
    finally:
        del os.environ[_CORE_VARIABLE]


def _cpu_features() -> list[str]:
    with contextlib.suppress(OSError), _CPU_INFO.open() as lines:
        return next((line.split() for line in lines if line.startswith("flags")), [])
    return []
