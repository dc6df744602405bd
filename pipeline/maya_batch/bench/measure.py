"""Times one run of the benchmark's manifest on a warm engine."""

import gc
import math
import resource
import sys
import tempfile
import time
from collections import deque
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from maya_batch.bench.retrying import FailingOnce
from maya_batch.bench.workload import MEAN_SECONDS, write_manifest
from maya_batch.engines import family
from maya_batch.engines.base import Engine, ModelInfo, Piece, Setup
from maya_batch.engines.memory import GB, release_unused
from maya_batch.job import Job
from maya_batch.planning import Planner
from maya_batch.recogniser_choice import auto_components
from maya_batch.running import Result, run_job
from maya_batch.running.steady import seat_occupancy
from maya_batch.script import Script
from maya_batch.settings import load_job
from maya_batch.synthesis.models import load_engine

_ENGINE_STAGES = ("prompt", "prefill", "decode", "codec")
_THREAD_STAGES = ("checks", "encoding", "writing", "commit")
_STEADY_ROWS_PER_SEAT = 10
_STEADY_SHARDS = 12
"""The fewest that an invariant engine's rows are cut into, so that some end in a full batch."""


@dataclass(frozen=True)
class Workload:
    """How much to make. With neither size given: one shard, or 10 rows a seat if shards overlap."""

    rows: int | None = None
    rows_per_seat: float | None = None
    cloned_share: float = 0.25
    retried_share: float = 0.0


@dataclass(frozen=True)
class Measurement:
    """One timed run, from reading its manifest to its last commit."""

    model: str
    device: str
    precision: str
    batch_size: int
    rows: int
    rejected: int
    retries: int
    audio_hours: float
    wall_seconds: float
    audio_seconds_per_second: float
    startup_seconds: float
    """Loading the model, and everything else up to the end of its first step."""
    stage_seconds: dict[str, float]
    """The engine's stages are the driving thread's time. The others add up several threads'."""
    seat_occupancy: float | None
    prefix_hits: int
    prefix_misses: int
    prompt_positions_per_row: float
    peak_device_gb: float | None
    peak_host_gb: float
    steady_audio_seconds_per_second: float | None = None
    """With the next two, the run's `SteadyState`. None if it had none."""
    steady_seat_occupancy: float | None = None
    steady_window_seconds: float | None = None
    asr: str | None = None


def measure(workload: Workload, model: str, **flags: Any) -> Measurement:
    """Load `model` with these flags of `run`, warm it up, and time a run."""
    began = time.perf_counter()
    with tempfile.TemporaryDirectory(prefix="maya-batch-bench-") as scratch:
        manifest, models = Path(scratch, "bench.jsonl"), family(model)
        manifest.touch()
        job = load_job(manifest, output=str(Path(scratch, "corpus")), model=model, **flags)
        info = models.describe(model)
        info.check_precision(job.precision)
        if job.asr:  # random weights say nothing, so all is judged and nothing is held against it
            job = replace(job, max_cer=math.inf)
        engine = load_engine(replace(job, components=tuple(auto_components(job, info.langs))))
        loading = time.perf_counter() - began

        cloned_share = workload.cloned_share if info.clone_modes else 0.0
        write_manifest(manifest, rows := _rows(workload, engine.setup), cloned_share, info.langs)
        job = _with_shard_size(job, workload, rows, engine.setup)
        startup = loading + _warm_up(engine, job, info)
        # One short row through the pipeline too, so that its imports are not on the clock.
        first_row = replace(job, limit=1, max_frames=1, output=str(Path(scratch, "warm-up")))
        run_job(first_row, engine=engine, progress=False)
        gc.collect()  # its recogniser, which the timed run loads again
        if workload.retried_share:
            engine = FailingOnce(engine, workload.retried_share)
        began = time.perf_counter()
        result = run_job(job, engine=engine, progress=False)
        measurement = _measurement(job, engine, result, time.perf_counter() - began, startup)
    del engine
    _release_device()
    return measurement


def _rows(workload: Workload, setup: Setup) -> int:
    if workload.rows_per_seat:
        return math.ceil(workload.rows_per_seat * setup.batch_size)
    if setup.batch_invariant:
        return workload.rows or max(_STEADY_ROWS_PER_SEAT * setup.batch_size, _STEADY_SHARDS)
    return workload.rows or _rows_in_a_shard(setup)


def _rows_in_a_shard(setup: Setup) -> int:
    return math.ceil(setup.shard_seconds / MEAN_SECONDS)


def _with_shard_size(job: Job, workload: Workload, rows: int, setup: Setup) -> Job:
    if job.shard_size or job.shard_seconds:
        return job
    if setup.batch_invariant:
        size = max(rows // _STEADY_SHARDS, math.ceil(setup.batch_size / 8))
        return replace(job, shard_size=size) if size < _rows_in_a_shard(setup) else job
    if workload.rows or workload.rows_per_seat:
        return job
    return replace(job, shard_size=rows)  # about a shard's worth must not become two


def _warm_up(engine: Engine, job: Job, info: ModelInfo) -> float:
    """Run each batch shape once. Returns the seconds until the first step ended."""
    began, seats = time.perf_counter(), engine.setup.batch_size
    scripts = [row for row in islice(Planner(job, info).rows(), seats) if isinstance(row, Script)]
    pieces = deque(
        Piece(
            s.piece_forms[0].model_text,
            s.lang,
            s.voice,
            s.seed,
            s.sampling,
            1 + int(6 * math.log2(seats / n)),
        )
        for n, s in enumerate(scripts, start=1)
    )
    steps: list[float] = []

    def tick(seconds: float) -> None:
        if seconds:
            steps.append(time.perf_counter())

    deque(engine.speak(pieces, tick), maxlen=0)
    return steps[0] - began


def _measurement(
    job: Job, engine: Engine, result: Result, wall: float, startup: float
) -> Measurement:
    figures, rows = result.figures, result.rows + result.rejected
    stages = {"planning": result.seconds["planning"]}
    stages |= {s: figures[f"{s}_seconds"] for s in _ENGINE_STAGES if f"{s}_seconds" in figures}
    stages |= {stage: result.seconds[stage] for stage in _THREAD_STAGES}
    steady, mx = result.steady, sys.modules.get("mlx.core")
    host_unit = 1 if sys.platform == "darwin" else 1024
    return Measurement(
        model=job.model,
        device=engine.setup.device,
        precision=engine.setup.precision,
        batch_size=engine.setup.batch_size,
        rows=rows,
        rejected=result.rejected,
        retries=result.retries,
        audio_hours=result.audio_seconds / 3600,
        wall_seconds=wall,
        audio_seconds_per_second=result.audio_seconds / wall,
        startup_seconds=startup,
        stage_seconds=stages,
        seat_occupancy=seat_occupancy(figures),
        prefix_hits=int(figures.get("prefix_hits", 0)),
        prefix_misses=int(figures.get("prefix_misses", 0)),
        prompt_positions_per_row=figures.get("prompt_positions", 0) / rows,
        peak_device_gb=mx.get_peak_memory() / GB if mx else None,
        peak_host_gb=resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * host_unit / GB,
        steady_audio_seconds_per_second=steady.audio_seconds_per_second if steady else None,
        steady_seat_occupancy=steady.seat_occupancy if steady else None,
        steady_window_seconds=steady.window_seconds if steady else None,
        asr=job.asr,
    )


def _release_device() -> None:
    """Free the device's memory for the next measurement."""
    release_unused()
    if mx := sys.modules.get("mlx.core"):
        mx.reset_peak_memory()
