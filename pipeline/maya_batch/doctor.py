"""Examines this machine and a model, and says what a run would meet."""

import platform
from collections.abc import Iterator
from importlib.metadata import version
from typing import NamedTuple, cast

from maya_batch.engines import DEFAULT_MODEL, backend, family, maya
from maya_batch.engines.base import EngineOptions
from maya_batch.engines.maya import release
from maya_batch.engines.memory import GB
from maya_batch.errors import MayaBatchError

_SAMPLE = "samples/hi_ritvik.wav"
_PROOF_VOICES = {"Ritvik", "Kayal"}


class Finding(NamedTuple):
    """One line of the report. `passed` is None for a plain fact."""

    subject: str
    detail: str
    passed: bool | None = None


def examine(options: EngineOptions, download: bool) -> Iterator[Finding]:
    """Each finding as it is made. Maya's weights are fetched only if `download` is set."""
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
    is_maya = models is cast(object, maya)
    if is_maya and not (download or release.is_at_hand(model)):
        yield Finding("model", f"{model} is not downloaded. --download fetches and checks it.")
        return
    setup = models.prepare(options)
    yield Finding("model", f"{model}: its files are whole", True)
    for part, revision in setup.revisions.items():
        yield Finding("revision", f"{part} {revision}")
    yield Finding("defaults", f"{setup.precision}, batch size {setup.batch_size:,}")
    if is_maya:
        yield from _proof(options)


def _proof(options: EngineOptions) -> Iterator[Finding]:
    if not {voice.name for voice in maya.describe(options.model).voices} >= _PROOF_VOICES:
        yield Finding("proof", f"not run: it needs the voices of {DEFAULT_MODEL}")
        return
    from maya_batch.engines.maya import proof
    from maya_batch.engines.maya.engine import MayaEngine

    engine = cast(MayaEngine, maya.load(options))
    yield from (Finding("proof", c.finding, c.passed) for c in proof.check_prompts(engine))
    sample = release.fetch(options.model, (_SAMPLE,)).folder / _SAMPLE
    if not sample.is_file():
        yield Finding("proof", f"{sample} is missing. Copy it from {DEFAULT_MODEL}.", False)
        return
    yield from (Finding("proof", c.finding, c.passed) for c in proof.check_sample(engine, sample))
