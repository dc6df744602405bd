"""The speed of each model's last run on this machine, from which `plan` foretells a run's time."""

import json
import socket
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from maya_batch.engines import BENCH_MODEL, DEFAULT_MODEL
from maya_batch.engines.disk_cache import cache_home
from maya_batch.job import Job
from maya_batch.seeds import stable_hash


class Speed(NamedTuple):
    """What one run measured."""

    audio_seconds_per_second: float
    audio_seconds: float
    """How much it made. A short run is slower than a long one."""
    model: str
    device: str
    batch_size: int

    @property
    def setup(self) -> tuple[str, str, int]:
        return self.model, self.device, self.batch_size


def record_speed(job: Job, speed: Speed) -> None:
    """Keep `speed` for the job's model. It only serves a forecast, so a failed write is ignored.

    A run of a few rows, such as a redo, does not replace a far longer one of the same kind.
    """
    last = last_speed(job)
    if last and last.setup == speed.setup and speed.audio_seconds < last.audio_seconds / 10:
        return
    path = _path(job.model, job)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(speed._asdict()))


def last_speed(job: Job) -> Speed | None:
    """The speed last recorded for the job's model, if there is one."""
    for model in (job.model, *[BENCH_MODEL] * (job.model == DEFAULT_MODEL)):
        with suppress(OSError, ValueError, TypeError):
            return Speed(**json.loads(_path(model, job).read_bytes()))
    return None


def _path(model: str, job: Job) -> Path:
    """Recognisers and workers change the speed, and machines may share a home folder."""
    work = [job.asr, sorted(job.asr_by_lang.items()), job.workers, job.dask]
    name = stable_hash(socket.gethostname(), model, json.dumps(work))
    return cache_home() / "speeds" / f"{name:x}.json"
