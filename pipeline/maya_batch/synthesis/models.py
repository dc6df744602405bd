"""Prepares and loads a job's speech model and its recognisers, which share one device."""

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
from maya_batch.synthesis.failures import hardware_failure
from maya_batch.synthesis.proof import needs_proof, prove
from maya_batch.synthesis.task import format_error

Made = TypeVar("Made")


def prepare_models(job: Job) -> Setup:
    """Fetch the job's models, and settle their defaults for this machine. Prove them if need be."""
    try:
        models = family(job.model)
        if job.has_recogniser and hasattr(models, "check_fit"):  # before its download too
            models.check_fit(replace(job.engine_options, spare_gb=0))
        setup = _beside_recognisers(job, models.prepare, warn=True)
        revisions = all_revisions(setup, job.engine_options) | auto_revisions(job)
        proof = prove(job, setup) if needs_proof(job) else None
    except MayaBatchError:
        raise
    except Exception as error:
        if failure := hardware_failure(error):  # it may pass
            raise failure from error
        raise ModelError(f"Cannot open {job.model}: {format_error(error)}") from error
    return replace(setup, revisions=revisions, proof=proof)


def proof_here(job: Job) -> str | None:
    """`Setup.proof` for a worker, whose device may not be the one that prepared the job."""
    if not needs_proof(job):
        return None
    return prove(job, _beside_recognisers(job, family(job.model).prepare, warn=False))


def load_engine(job: Job) -> Engine:
    """Load the speech model into the memory that the recognisers leave."""
    return _beside_recognisers(job, family(job.model).load, warn=False)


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


def _beside_recognisers(job: Job, make: Callable[[EngineOptions], Made], warn: bool) -> Made:
    """`--memory-gb` covers the recognisers on MLX too, unless the speech model then cannot fit."""
    on_mlx, on_torch = (size / GB for size in memory_needed(job))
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
