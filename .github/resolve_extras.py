"""Resolves the extras against the registry, and fails if any set is not as docs/install.md says.

It installs nothing. It needs the network, maya-batch itself, and `pip install uv`.

    python .github/resolve_extras.py                     every set on every system, with uv
    python .github/resolve_extras.py --pip cuda13,asr    these sets on this Linux, with pip
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from maya_batch.engines.cuda.versions import HEADER_WHEELS, cuda_major

ROOT = Path(__file__).parents[1]
BACKENDS = {"cpu": "mlx-cpu", "cuda12": "mlx-cuda-12", "cuda13": "mlx-cuda-13"}
NEED_TORCH = {"asr", "test-torch"}
NO_SOLUTION = ("No solution found", "ResolutionImpossible")  # as uv and pip say it
RESOLVERS_AT_ONCE = 4  # they mostly wait for the registry

Pins = dict[str, str]
"""The version of each package, by name."""


class System(NamedTuple):
    """What an install is resolved for. `target` is uv's name for it."""

    target: str
    python: str
    macos: int | None = None


SYSTEMS = [
    System("x86_64-manylinux_2_35", "3.11"),
    System("x86_64-manylinux_2_39", "3.14"),
    System("aarch64-manylinux_2_39", "3.12"),
    System("aarch64-apple-darwin", "3.11", macos=13),
    System("aarch64-apple-darwin", "3.11", macos=14),
    System("aarch64-apple-darwin", "3.14", macos=15),
]


def sets_of_extras(system: System) -> list[list[str]]:
    """Each extra alone, and on Linux, each backend with each other extra and with all of them."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    others = [extra for extra in project["optional-dependencies"] if extra not in BACKENDS]
    additions = [[], *([extra] for extra in others), others]
    if system.macos:
        return [*additions, *([backend] for backend in BACKENDS)]
    pairs = [[backend, *addition] for backend in BACKENDS for addition in additions]
    return [*additions, *pairs, ["cuda12", "cuda13"]]


def resolve_with_uv(extras: list[str], system: System) -> Pins | None:
    """What uv would install, or None if it refuses."""
    command = ["uv", "pip", "compile", "pyproject.toml", "--no-header", "--no-annotate"]
    command += ["--python-platform", system.target, "--python-version", system.python]
    command += ["--no-python-downloads", *(f"--extra={extra}" for extra in extras)]
    macos = {"MACOSX_DEPLOYMENT_TARGET": f"{system.macos}.0"} if system.macos else {}
    if (output := _run_resolver(command, macos)) is None:
        return None
    return dict(line.split("==") for line in output.splitlines())


def resolve_with_pip(extras: list[str]) -> Pins | None:
    """What pip would install in a new environment here, or None if it refuses."""
    command = ["pip", "install", "--dry-run", "--ignore-installed", "--quiet", "--report=-"]
    if (output := _run_resolver([*command, f".[{','.join(extras)}]"], {})) is None:
        return None
    wheels = (wheel["metadata"] for wheel in json.loads(output)["install"])
    return {wheel["name"].lower().replace("_", "-"): wheel["version"] for wheel in wheels}


def _run_resolver(command: list[str], variables: dict[str, str]) -> str | None:
    done = subprocess.run(
        [sys.executable, "-m", *command],
        cwd=ROOT,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    if done.returncode == 0:
        return done.stdout
    if any(words in done.stderr for words in NO_SOLUTION):
        return None
    sys.exit(done.stderr)  # a broken connection must not pass for a refusal


def must_be_refused(extras: list[str], system: System) -> bool:
    """Whether no sound install exists."""
    if system.macos:
        return system.macos < 14
    # For x86-64 the registry has no torch without CUDA, and none on the 12.9 that MLX pins.
    lacks_torch = system.target.startswith("x86_64") and not NEED_TORCH.isdisjoint(extras)
    return "cuda12" in extras and ("cuda13" in extras or lacks_torch)


def find_fault(extras: list[str], system: System, pins: Pins | None) -> str | None:
    """How a resolution departs from what is promised, or None."""
    if must_be_refused(extras, system):
        return None if pins is None else "it should be refused"
    if pins is None:
        return "it should resolve"
    if len(majors := _majors(pins)) > 1:
        return "it mixes CUDA versions"
    backends = ["mlx-metal"] if system.macos else [BACKENDS[e] for e in extras if e in BACKENDS]
    for backend in backends:
        if pins.get(backend) != pins["mlx"]:
            return f"it lacks {backend} {pins['mlx']}"
        if backend.startswith("mlx-cuda"):
            headers = HEADER_WHEELS[majors[0]].partition("==")[0]
            compiler = headers.replace("runtime", "nvrtc")
            if pins.get(headers, "").split(".")[:2] != pins[compiler].split(".")[:2]:
                return f"it lacks the headers of NVRTC {pins[compiler]}"
    return None


def describe(pins: Pins | None) -> str:
    """The versions that matter, in a line."""
    if pins is None:
        return "refused"
    shown = [name for name in pins if name in ("mlx", "torch") or "nvrtc" in name]
    parts = [f"CUDA {major}" for major in _majors(pins)]
    return ", ".join([*parts, *(f"{name} {pins[name]}" for name in sorted(shown))])


def _majors(pins: Pins) -> list[int]:
    return sorted({major for pin in pins.items() if (major := cuda_major(*pin))})


def report(system: System, sets: list[list[str]], with_pip: bool) -> int:
    """Print what each set of extras resolves to, and count the faults."""

    def resolve(extras: list[str]) -> Pins | None:
        return resolve_with_pip(extras) if with_pip else resolve_with_uv(extras, system)

    print(f"{system.target} {system.macos or ''}".strip() + f", Python {system.python}")
    faults = 0
    with ThreadPoolExecutor(RESOLVERS_AT_ONCE) as pool:
        for extras, pins in zip(sets, pool.map(resolve, sets), strict=True):
            fault = find_fault(extras, system, pins)
            faults += fault is not None
            verdict = f"  FAIL: {fault}" if fault else ""
            print(f"  {','.join(extras) or '(none)':<18} {describe(pins)}{verdict}", flush=True)
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description="Resolve the extras, and check each result.")
    parser.add_argument("sets", nargs="*", help="such as cuda13,asr; by default, all")
    parser.add_argument("--pip", action="store_true", help="ask pip, for this Linux machine")
    options = parser.parse_args()
    sets = [text.split(",") for text in options.sets]
    here = System(f"{platform.machine()}-linux", platform.python_version())
    systems = [here] if options.pip else SYSTEMS
    faults = [report(system, sets or sets_of_extras(system), options.pip) for system in systems]
    return 1 if any(faults) else 0


if __name__ == "__main__":
    sys.exit(main())
