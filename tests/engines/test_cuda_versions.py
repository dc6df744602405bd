"""What is said of a CUDA install, on stand-in metadata."""

import runpy
import sys
from importlib.metadata import distributions
from pathlib import Path
from unittest.mock import MagicMock

import pytest

from maya_batch.engines.cuda import versions

BARE_12 = "mlx_cuda_12-0.32.5 cuda_bindings-12.9.11 nvidia_cudnn_cu12-9.29 nvidia_cufft_cu12-11.4"
CUDA_12 = f"{BARE_12} nvidia_cuda_runtime_cu12-12.9.79"
BARE_13 = "mlx_cuda_13-0.32.5 cuda_bindings-13.5.1 nvidia_cudnn_cu13-9.29 nvidia_cufft-12.5"
CUDA_13 = f"{BARE_13} nvidia_cuda_runtime-13.5.76"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Writes wheels' metadata into an empty environment, on a machine with no CUDA toolkit."""
    monkeypatch.setattr(versions, "distributions", lambda: distributions(path=[str(tmp_path)]))
    monkeypatch.setattr(versions, "_DEFAULT_TOOLKIT", str(tmp_path / "cuda"))
    monkeypatch.delenv("CUDA_HOME", raising=False)
    monkeypatch.delenv("CUDA_PATH", raising=False)

    def write(wheels, requires="numpy"):
        for wheel in wheels.split():
            name, version = wheel.split("-")
            (folder := tmp_path / f"{wheel}.dist-info").mkdir()
            text = f"Name: {name}\nVersion: {version}\nRequires-Dist: {requires}\n"
            (folder / "METADATA").write_text(text)

    return write


@pytest.mark.parametrize(
    "wheels",
    [
        f"{CUDA_12} torch-2.13.0+cpu cuda_core-1.3.1 nvidia_ml_py-13.580",
        f"{CUDA_13} torch-2.16.0 cuda_toolkit-13.2.2",
        "mlx_cpu-0.32.5 nvidia_cudnn_cu12-9.10 nvidia_cublas-13.1",
    ],
)
def test_nothing_is_said_of_one_cuda_version_or_of_an_mlx_without_cuda(install, wheels):
    install(wheels)
    assert versions.install_problem() is None


@pytest.mark.parametrize(
    ("wheels", "torch_needs", "remove", "add"),
    [
        (
            f"{CUDA_12} nvidia_cudnn_cu13-9.28 nvidia_cufft-12.2",
            'nvidia-cudnn-cu13==9.28; platform_system == "Linux"',
            "nvidia-cudnn-cu12 nvidia-cudnn-cu13 nvidia-cufft torch",
            "'.[cuda12]'",
        ),
        (
            f"{CUDA_13} nvidia_cudnn_cu12-9.10",
            "nvidia-cudnn-cu12 (==9.10)",
            "nvidia-cudnn-cu12 nvidia-cudnn-cu13 torch",
            "'.[cuda13,asr]'",
        ),
        (f"{CUDA_12} nvidia_cuda_nvrtc-13.2", "sympy", "nvidia-cuda-nvrtc", "'.[cuda12]' torch"),
        (f"{CUDA_13} mlx_cuda_12-0.32.5", None, "mlx-cuda-12 mlx-cuda-13", "'.[cuda13]'"),
        (CUDA_12.replace("12.9.11", "13.5.1"), None, "cuda-bindings", "'.[cuda12]'"),
    ],
)
def test_a_mixed_install_gets_the_command_that_mends_it(install, wheels, torch_needs, remove, add):
    install(wheels)
    if torch_needs:
        install("torch-2.9.1", torch_needs)
    problem = versions.install_problem()
    assert problem.endswith(f"run: pip uninstall -y {remove} && pip install {add}")
    assert "CUDA 12" in problem and "CUDA 13" in problem and "\n" not in problem


@pytest.mark.parametrize(
    ("wheels", "headers"),
    [(BARE_12, "nvidia-cuda-runtime-cu12==12.9.*"), (BARE_13, "nvidia-cuda-runtime==13.*")],
)
def test_missing_headers_are_named(install, wheels, headers):
    install(wheels)
    assert versions.install_problem().endswith(f"pip install '{headers}'")


@pytest.mark.parametrize("variable", ["CUDA_HOME", "CUDA_PATH", None])
def test_a_toolkits_headers_will_do(install, variable, tmp_path, monkeypatch):
    install(BARE_12)
    toolkit = tmp_path / (variable or "cuda")
    (toolkit / "include").mkdir(parents=True)
    if variable:
        monkeypatch.setenv(variable, str(toolkit))
    assert "headers" in versions.install_problem()
    (toolkit / "include/cuda_bf16.h").touch()
    assert versions.install_problem() is None


def compile_with(monkeypatch, nvrtc, driver):
    """Compile with stand-ins for NVIDIA's bindings, which report these versions."""
    bindings, ours = MagicMock(), MagicMock(check=lambda result: result[1])
    bindings.nvrtc.nvrtcVersion.return_value = 0, *nvrtc
    bindings.nvrtc.nvrtcCompileProgram.return_value = (0,)
    bindings.nvrtc.nvrtcGetCUBINSize.return_value = 0, 4
    bindings.driver.cuDriverGetVersion.return_value = 0, driver
    monkeypatch.setitem(sys.modules, "cuda.bindings", bindings)
    monkeypatch.setitem(sys.modules, "maya_batch.engines.cuda.driver", ours)
    compiler = runpy.run_path(str(Path(versions.__file__).with_name("compiler.py")))
    return compiler["machine_code"]("")


@pytest.mark.parametrize(
    ("nvrtc", "driver"), [((12, 9), 12040), ((12, 9), 13000), ((13, 5), 13000)]
)
def test_a_driver_takes_code_from_its_own_major_version_or_an_older(monkeypatch, nvrtc, driver):
    assert len(compile_with(monkeypatch, nvrtc, driver)) == 4


@pytest.mark.parametrize(
    ("wheels", "advice"),
    [(f"{CUDA_12} nvidia_cuda_nvrtc-13.2", "pip uninstall"), (CUDA_13, "Update the driver")],
)
def test_nvrtc_13_compiles_nothing_for_a_cuda_12_driver(install, monkeypatch, wheels, advice):
    install(wheels)
    with pytest.raises(RuntimeError, match=f"NVRTC 13 is loaded.* CUDA 12\\. .*{advice}"):
        compile_with(monkeypatch, (13, 2), 12090)
