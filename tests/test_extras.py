"""The requirements that keep an install on one CUDA version, and the script that resolves them."""

import runpy
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from maya_batch.engines.cuda.versions import HEADER_WHEELS

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
LINUX = {"sys_platform": "linux", "platform_machine": "x86_64"}
ARM_LINUX = {"sys_platform": "linux", "platform_machine": "aarch64"}
MAC = {"sys_platform": "darwin", "platform_machine": "arm64"}
SCRIPT = runpy.run_path(str(ROOT / ".github/resolve_extras.py"))


def required(extra, system):
    """The versions of each package that an extra allows on a system."""
    allowed = {}
    for need in map(Requirement, EXTRAS[extra]):
        if need.marker is None or need.marker.evaluate(system):
            allowed[need.name] = allowed.get(need.name, SpecifierSet()) & need.specifier
    return allowed


@pytest.mark.parametrize("system", [LINUX, ARM_LINUX])
def test_cuda12_brings_the_headers_and_admits_nothing_of_cuda_13(system):
    allowed, headers = required("cuda12", system), Requirement(HEADER_WHEELS[12])
    assert allowed[headers.name] == headers.specifier
    for name in (headers.name, "cuda-bindings", "cuda-toolkit"):
        assert list(allowed[name].filter(["12.8.1", "12.9.1", "13.0.3"])) == ["12.9.1"]


@pytest.mark.parametrize("extra", ["asr", "test-torch"])
def test_no_extra_admits_a_torch_that_is_built_on_cuda_12(extra):
    versions = ["2.6.0", "2.9.1", "2.10.0", "2.11.0", "2.13.0+cpu"]
    assert list(required(extra, LINUX)["torch"].filter(versions)) == ["2.11.0", "2.13.0+cpu"]


def test_on_arm_asr_admits_the_last_torch_without_cuda_so_that_it_goes_with_cuda12():
    assert "2.10.0" in required("asr", ARM_LINUX)["torch"]


@pytest.mark.parametrize("backend", ["cpu", "cuda12", "cuda13"])
def test_a_backend_adds_nothing_on_a_mac(backend):
    assert "mlx" in required(backend, LINUX)
    assert required(backend, MAC) == {}


def test_the_manual_lists_every_extra():
    page = (ROOT / "docs/install.md").read_text(encoding="utf-8")
    assert [extra for extra in EXTRAS if f"| `{extra}` |" not in page] == []


NO_HEADERS = {"mlx": "0.32.5", "mlx-cuda-12": "0.32.5", "nvidia-cuda-nvrtc-cu12": "12.9.86"}
SOUND = NO_HEADERS | {"nvidia-cuda-runtime-cu12": "12.9.79"}


@pytest.mark.parametrize(
    ("extras", "pins", "fault"),
    [
        ("cuda12", SOUND, None),
        ("cuda12", None, "it should resolve"),
        ("cuda12", NO_HEADERS, "it lacks the headers of NVRTC 12.9.86"),
        ("cuda12", SOUND | {"nvidia-cublas": "13.1.0.3"}, "it mixes CUDA versions"),
        ("cuda12", SOUND | {"mlx": "0.33.0"}, "it lacks mlx-cuda-12 0.33.0"),
        ("cuda12,asr", None, None),
        ("cuda12,asr", SOUND, "it should be refused"),
    ],
)
def test_the_script_finds_a_bad_resolution(extras, pins, fault):
    system = SCRIPT["System"]("x86_64-manylinux_2_35", "3.11")
    assert SCRIPT["find_fault"](extras.split(","), system, pins) == fault
