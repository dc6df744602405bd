"""Finds an install that mixes CUDA versions or lacks CUDA's headers. It needs no GPU."""

import os
import re
from importlib.metadata import Distribution, distributions
from pathlib import Path

HEADER_WHEELS = {12: "nvidia-cuda-runtime-cu12==12.9.*", 13: "nvidia-cuda-runtime==13.*"}

_MAJOR_IN_NAME = re.compile(r"(?:nvidia-.+-cu|mlx-cuda-)(\d+)")
# NVIDIA dropped the suffix with CUDA 13. Some of these number their own versions from 12 or less.
_CUDA_13_NAME = re.compile(
    r"nvidia-(cuda-\w+|cublas|cufft|cufile|curand|cusolver|cusparse|nvjitlink|nvtx)"
)
_DEFAULT_TOOLKIT = "/usr/local/cuda"


def install_problem() -> str | None:
    """One line on what is wrong with the CUDA wheels beside MLX's and how to mend it, or None."""
    return mixed_versions() or missing_headers()


def mixed_versions() -> str | None:
    """A line on wheels of another CUDA version than MLX's, or None. They may do no harm."""
    installed = _installed()
    if (major := _major_of_mlx(installed)) is None:
        return None
    majors = {name: cuda_major(name, wheel.version) for name, wheel in installed.items()}
    if foreign := {name: other for name, other in majors.items() if other not in (None, major)}:
        others = " and ".join(sorted(set(map(str, foreign.values()))))
        return (
            f"MLX is built on CUDA {major}, but wheels of CUDA {others} are installed too. "
            f"In the maya-batch folder, run: {_unmix_command(major, set(foreign), installed)}"
        )
    return None


def missing_headers() -> str | None:
    """A line on missing headers, without which MLX fails at its first new kernel, or None."""
    installed = _installed()
    if (major := _major_of_mlx(installed)) is None:
        return None
    headers = HEADER_WHEELS[major]
    if headers.partition("==")[0] not in installed and not _has_toolkit_headers():
        return (
            f"MLX cannot compile its kernels without CUDA's headers. Run: pip install '{headers}'"
        )
    return None


def check_compiler(nvrtc_major: int, driver_major: int) -> None:
    """Refuse an NVRTC whose code the driver would reject. The bindings load the newest they see."""
    if nvrtc_major > driver_major:
        advice = install_problem() or f"Update the driver, or use only the extra cuda{driver_major}"
        raise RuntimeError(
            f"NVRTC {nvrtc_major} is loaded, and this driver runs only code from CUDA "
            f"{driver_major}. {advice}"
        )


def cuda_major(name: str, version: str) -> int | None:
    """The CUDA version that a wheel belongs to, if any. `name` is in lower case, with hyphens."""
    if match := _MAJOR_IN_NAME.fullmatch(name):
        return int(match[1])
    if name in ("cuda-bindings", "cuda-toolkit"):
        return int(version.partition(".")[0])
    return 13 if _CUDA_13_NAME.fullmatch(name) else None


def _major_of_mlx(installed: dict[str, Distribution]) -> int | None:
    return next((major for major in (13, 12) if f"mlx-cuda-{major}" in installed), None)


def _installed() -> dict[str, Distribution]:
    """NVIDIA's wheels, MLX's and torch, by name. Of two with one name, the first on the path."""
    found: dict[str, Distribution] = {}
    for wheel in distributions():
        name = (wheel.name or "").lower().replace("_", "-")
        if name.startswith(("cuda-", "mlx-cuda-", "nvidia-")) or name == "torch":
            found.setdefault(name, wheel)
    return found


def _unmix_command(major: int, foreign: set[str], installed: dict[str, Distribution]) -> str:
    # Two builds of one library write the same files, so removing either breaks the other.
    twins = {re.sub(r"\d+$", str(major), name) for name in foreign} & installed.keys()
    remove, install = foreign | twins, f"'.[cuda{major}]'"
    if torch := installed.get("torch"):
        if foreign.isdisjoint(re.split(r"[^\w-]", need)[0] for need in torch.requires or ()):
            install += " torch"  # it stays, and gets back the twins at the versions that it pins
        else:
            remove.add("torch")
            install = "'.[cuda13,asr]'" if major == 13 else install
    return f"pip uninstall -y {' '.join(sorted(remove))} && pip install {install}"


def _has_toolkit_headers() -> bool:
    """Whether the headers are where MLX looks when no wheel has them."""
    toolkit = os.environ.get("CUDA_HOME", os.environ.get("CUDA_PATH", _DEFAULT_TOOLKIT))
    return Path(toolkit, "include", "cuda_bf16.h").exists()
