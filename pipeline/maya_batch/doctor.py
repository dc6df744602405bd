"""Examines this machine and a model, and says what a run would meet."""

import os
import platform
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from importlib.metadata import distributions, version

from maya_batch.callable_module import make_callable
from maya_batch.engines import backend, cuda, family, memory
from maya_batch.engines.base import EngineOptions, Finding
from maya_batch.engines.cuda.versions import mixed_versions
from maya_batch.engines.memory import GB
from maya_batch.errors import CheckError, MayaBatchError
from maya_batch.settings import load_job
from maya_batch.settings.keywords import AnyPath
from maya_batch.synthesis.task import format_error

_LIBRARIES = ("mlx", "numpy", "torch", "transformers", "nvmath-python", "cuda-bindings")
_LIBRARY_PREFIXES = ("mlx-", "nvidia-cublas", "nvidia-cuda-nvrtc", "nvidia-cuda-runtime")
_VARIABLE_PREFIXES = ("MAYA_BATCH_", "MLX_")


@dataclass(frozen=True)
class DoctorSummary:
    """What `doctor` found, none of which is a failure."""

    findings: list[Finding]


def doctor(
    *,
    model: AnyPath | None = None,
    codec: AnyPath | None = None,
    speaker_encoder: AnyPath | None = None,
    precision: str | None = None,
    memory_gb: float | None = None,
    download: bool = False,
    on_finding: Callable[[Finding], object] | None = None,
    progress: bool = True,
) -> DoctorSummary:
    """Check this machine and a model, as `maya-batch doctor` does.

    `on_finding` is called with each finding as it is made. Raises `CheckError` if any fails.
    """
    weights = {"model": model, "codec": codec, "speaker_encoder": speaker_encoder}
    job = load_job("-", **weights, precision=precision, memory_gb=memory_gb)
    findings = []
    for finding in examine(job.engine_options, download):
        findings.append(finding)
        if on_finding:
            on_finding(finding)
    if failed := [f"{each.subject}: {each.detail}" for each in findings if each.passed is False]:
        raise CheckError(f"{len(failed)} of these checks failed.", failed)
    return DoctorSummary(findings)


def examine(options: EngineOptions, download: bool) -> Iterator[Finding]:
    """Yield each finding as it is made. Large weights are fetched only if `download` is set."""
    if options.precision:
        family(options.model).describe(options.model).check_precision(options.precision)
    yield from _software()
    yield from _reporting_errors("backend", _machine())
    yield from _reporting_errors("model", _model(options, download))


def _reporting_errors(subject: str, findings: Iterator[Finding]) -> Iterator[Finding]:
    try:
        yield from findings
    except MayaBatchError as error:
        yield Finding(subject, str(error), False)
    except Exception as error:  # a broken device or install may raise anything
        yield Finding(subject, format_error(error), False)


def _software() -> Iterator[Finding]:
    system = f"Python {platform.python_version()} on {platform.platform()}"
    yield Finding("version", f"maya-batch {version('maya-batch')}, {system}")
    installed = {str(each.name).lower(): each.version for each in distributions()}
    names = [n for n in sorted(installed) if n in _LIBRARIES or n.startswith(_LIBRARY_PREFIXES)]
    yield Finding("libraries", ", ".join(f"{name} {installed[name]}" for name in names))
    if problem := mixed_versions():
        yield Finding("libraries", problem, False)
    if names := sorted(name for name in os.environ if name.startswith(_VARIABLE_PREFIXES)):
        # Only switches are shown: any other value may be a path or a secret.
        shown = (f"{n}={os.environ[n]}" if os.environ[n].isdigit() else n for n in names)
        yield Finding("variables", " ".join(shown))


def _machine() -> Iterator[Finding]:
    device = backend.start()
    card = ""
    if device.kind == "cuda":
        card = f", sm_{device.capability}, a driver for CUDA {cuda.driver_version()}"
    yield Finding("backend", f"MLX {version('mlx')}, {device.kind}: {device.name}{card}")
    free = memory.free_bytes(device)
    now = "" if free is None else f", of which a model could take {max(free, 0) / GB:.1f} GB now"
    yield Finding("memory", f"{device.memory_bytes / GB:.1f} GB{now}")
    advice = f"; for many times the speed, {backend.OPENBLAS_HINT}" * (device.kind == "cpu")
    yield Finding("BLAS", device.blas or f"MLX's own{advice}")


def _model(options: EngineOptions, download: bool) -> Iterator[Finding]:
    model, models = options.model, family(options.model)
    is_here = download or not hasattr(models, "is_downloaded") or models.is_downloaded(model)
    if is_here:
        setup = models.prepare(options)
        yield Finding("model", f"{model}: its files are whole", True)
        for name, revision in setup.revisions.items():
            yield Finding("revision", f"{name} {revision}")
        yield Finding("defaults", f"{setup.precision}, batch size {setup.batch_size:,}")
        yield from (Finding("defaults", notice) for notice in setup.notices)
        if hasattr(models, "device_test"):  # its small model would fit at any precision
            options = replace(options, precision=setup.precision)
    else:
        yield Finding("model", f"{model} is not downloaded. --download fetches and checks it.")
        if hasattr(models, "check_fit"):
            yield from (Finding("defaults", notice) for notice in models.check_fit(options))
    if hasattr(models, "device_test"):
        yield from _reporting_errors("device", models.device_test(options))
    if is_here and hasattr(models, "self_test"):
        optional = models.describe(model).components if download else ()
        yield from models.self_test(replace(options, components=tuple(c.name for c in optional)))


make_callable(doctor)
