"""Prepares and loads a job's speech model and its recognisers, which share one device."""

import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeVar

from maya_batch.engines import family
from maya_batch.engines.base import Engine, EngineOptions, Setup
from maya_batch.engines.memory import GB
from maya_batch.engines.plugins import all_revisions
from maya_batch.errors import DeviceMemoryError, MayaBatchError, ModelError
from maya_batch.job import Job
from maya_batch.quality.asr.loading import auto_revisions, memory_needed
from maya_batch.synthesis.task import format_error

Made = TypeVar("Made")


def prepare_models(job: Job) -> Setup:
    """Fetch the job's models, and settle their defaults for this machine."""
    try:
        models = family(job.model)
        if job.has_recogniser and hasattr(models, "check_fit"):  # before its download too
            models.check_fit(replace(job.engine_options, spare_gb=0))
        on_mlx, on_torch = _recognisers_gb(job)
        setup = _beside_recognisers(job, on_mlx, on_torch, models.prepare, warn=True)
        revisions = all_revisions(setup, job.engine_options) | auto_revisions(job)
    except MayaBatchError:
        raise
    except Exception as error:
        raise ModelError(f"Cannot open {job.model}: {format_error(error)}") from error
    lower = setup.lower_memory_gb and round(setup.lower_memory_gb + on_mlx, 1)
    if lower and lower >= (job.memory_gb or math.inf):
        lower = None
    return replace(setup, revisions=revisions, lower_memory_gb=lower)


def load_engine(job: Job) -> Engine:
    """Load the speech model into the memory that the recognisers leave."""
    return _beside_recognisers(job, *_recognisers_gb(job), family(job.model).load, warn=False)


def check_revisions(job: Job, setup: Setup, wanted: Mapping[str, str]) -> None:
    """Refuse a worker whose weights are not those of the corpus."""
    recognisers = auto_revisions(job)
    revisions = dict(setup.revisions) | recognisers
    if wanted.keys() - revisions.keys():
        revisions = all_revisions(setup, job.engine_options) | recognisers
    if revisions != dict(wanted):
        raise ModelError(
            f"This worker's copy of {job.model} is {revisions}, but "
            f"the corpus is made with {dict(wanted)}. Give each worker the same files."
        )


def _recognisers_gb(job: Job) -> tuple[float, float]:
    on_mlx, on_torch = memory_needed(job)
    return on_mlx / GB, on_torch / GB


def _beside_recognisers(
    job: Job, on_mlx: float, on_torch: float, make: Callable[[EngineOptions], Made], warn: bool
) -> Made:
    """`--memory-gb` covers the recognisers on MLX too, unless the speech model then cannot fit."""
    options = replace(job.engine_options, spare_gb=on_mlx + on_torch)
    if not (job.memory_gb and on_mlx):
        return make(options)
    if job.memory_gb > on_mlx:
        shared = replace(options, memory_gb=job.memory_gb - on_mlx)
        if _fits(shared):
            return make(shared)
    made = make(options)
    if warn:
        print(
            f"Warning: --memory-gb {job.memory_gb:g} does not hold the recogniser too, "
            f"so it takes {on_mlx:.1f} GB more.",
            file=sys.stderr,
        )
    return made


def _fits(options: EngineOptions) -> bool:
    try:
        family(options.model).prepare(options)
    except DeviceMemoryError:
        return False
    return True
