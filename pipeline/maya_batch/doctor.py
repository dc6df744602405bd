"""Examines this machine and a model, and says what a run would meet."""

import platform
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import version

from maya_batch.callable_module import make_callable
from maya_batch.engines import backend, family
from maya_batch.engines.base import EngineOptions, Finding
from maya_batch.engines.memory import GB
from maya_batch.errors import CheckError, MayaBatchError
from maya_batch.settings import load_job
from maya_batch.settings.keywords import AnyPath


@dataclass(frozen=True)
class DoctorSummary:
    """What `doctor` found, none of which is a failure."""

    findings: list[Finding]


def doctor(
    *,
    model: AnyPath | None = None,
    codec: AnyPath | None = None,
    precision: str | None = None,
    memory_gb: float | None = None,
    download: bool = False,
    on_finding: Callable[[Finding], object] | None = None,
    progress: bool = True,
) -> DoctorSummary:
    """Check this machine and a model, as `maya-batch doctor` does.

    `on_finding` is called with each finding as it is made. Raises `CheckError` if any fails.
    """
    job = load_job("-", model=model, codec=codec, precision=precision, memory_gb=memory_gb)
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
    system = f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"
    yield Finding("version", f"maya-batch {version('maya-batch')}, {system}")
    for subject, findings in (("backend", _machine()), ("model", _model(options, download))):
        try:
            yield from findings
        except MayaBatchError as error:
            yield Finding(subject, str(error), False)


def _machine() -> Iterator[Finding]:
    device = backend.start()
    yield Finding("backend", f"MLX {version('mlx')}, {device.kind}: {device.name}")
    yield Finding("memory", f"{device.memory_bytes / GB:.1f} GB")
    advice = f"; for many times the speed, {backend.OPENBLAS_HINT}" * (device.kind == "cpu")
    yield Finding("BLAS", device.blas or f"MLX's own{advice}")


def _model(options: EngineOptions, download: bool) -> Iterator[Finding]:
    model, models = options.model, family(options.model)
    if not download and hasattr(models, "is_downloaded") and not models.is_downloaded(model):
        yield Finding("model", f"{model} is not downloaded. --download fetches and checks it.")
        return
    setup = models.prepare(options)
    yield Finding("model", f"{model}: its files are whole", True)
    for name, revision in setup.revisions.items():
        yield Finding("revision", f"{name} {revision}")
    yield Finding("defaults", f"{setup.precision}, batch size {setup.batch_size:,}")
    if hasattr(models, "self_test"):
        yield from models.self_test(options)


make_callable(doctor)
