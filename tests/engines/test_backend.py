import ctypes
import dataclasses
import os
import subprocess
import sys

import mlx.core as mx
import pytest

from maya_batch.engines import backend, cuda
from maya_batch.errors import ModelError
from tests.support.maya import load_engine


def test_without_a_backend_a_run_says_why_and_lists_the_options(tmp_path):
    (tmp_path / "mlx").mkdir()
    (tmp_path / "mlx/__init__.py").touch()
    (tmp_path / "mlx/core.py").write_text("raise ImportError('libmlx.so: no such file')")
    (tmp_path / "rows.txt").write_text("The ferry left early today.\n")
    done = subprocess.run(
        [sys.executable, "-m", "maya_batch", "run", "rows.txt", "--lang", "en"],
        cwd=tmp_path,
        env=os.environ | {"HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert all(words in done.stderr for words in ("libmlx.so", "cuda13", "extra cpu", "piper:"))
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("blas", [None, "OpenBLAS"])
def test_a_cpu_is_told_of_openblas_only_when_it_lacks_it(blas, release, codec, monkeypatch, capsys):
    cpu = dataclasses.replace(backend.start(), kind="cpu", blas=blas)
    monkeypatch.setattr(backend, "start", lambda: cpu)
    load_engine(release, codec)
    assert (backend.OPENBLAS_HINT in capsys.readouterr().err) == (blas is None)


AVX2 = "flags : sse2 fma avx2"


@pytest.mark.parametrize(
    ("cpu_info", "environment", "core"),
    [
        (f"{AVX2} avx512f avx512dq avx512cd avx512bw avx512vl", {}, "SkylakeX"),
        (f"{AVX2} avx512f avx512cd", {}, "Haswell"),
        (AVX2, {"OPENBLAS_CORETYPE": "Zen"}, "Zen"),
        ("flags : sse2 avx", {}, None),
        ("Features : fp asimd", {}, None),
        (None, {}, None),
    ],
)
def test_openblas_is_told_what_the_cpu_can_do(cpu_info, environment, core, tmp_path, monkeypatch):
    if cpu_info:
        (tmp_path / "cpuinfo").write_text(f"processor : 0\n{cpu_info}\n")
    told = []
    with monkeypatch.context() as patch:
        patch.setattr(backend, "_CPU_INFO", tmp_path / "cpuinfo")
        patch.setattr(os, "environ", dict(environment))
        patch.delitem(sys.modules, "mlx.core")
        patch.setattr(
            ctypes, "CDLL", lambda name, mode: told.append(os.environ.get("OPENBLAS_CORETYPE"))
        )
        assert backend._load_openblas() == "OpenBLAS"
        assert (told, os.environ) == ([core], environment)


def test_each_kind_of_card_keeps_its_own_kernels(monkeypatch):
    monkeypatch.setattr(mx, "default_device", lambda: mx.Device(mx.gpu))
    monkeypatch.setattr(mx.metal, "is_available", lambda: False)
    monkeypatch.setattr(cuda, "keep_freed_memory", lambda: None)
    monkeypatch.setattr(backend, "_keep_freed_host_memory", lambda: None)
    monkeypatch.setattr(cuda, "is_integrated", lambda: True)
    folders, info = set(), {"total_memory": 8, "architecture": "sm_121"}
    for name in ("NVIDIA H100", "NVIDIA A100"):
        monkeypatch.setattr(mx, "device_info", (info | {"device_name": name}).copy)
        monkeypatch.setattr(os, "environ", {"MAYA_BATCH_CACHE": "cache"})
        device = backend.start.__wrapped__()
        assert (device.name, device.capability, device.integrated) == (name, 121, True)
        folders.add(os.environ["MLX_PTX_CACHE_DIR"])
    assert len(folders) == 2


def test_a_cuda_install_without_headers_is_refused_at_the_start(monkeypatch):
    monkeypatch.setattr(mx, "default_device", lambda: mx.Device(mx.gpu))
    monkeypatch.setattr(mx.metal, "is_available", lambda: False)
    monkeypatch.setattr(backend.versions, "missing_headers", lambda: "Run: pip install them")
    with pytest.raises(ModelError, match="pip install them"):
        backend.start.__wrapped__()
