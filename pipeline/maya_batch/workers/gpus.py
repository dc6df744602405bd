"""Finds the GPUs that local workers can be given."""

import math
import os
import subprocess

from maya_batch.engines.base import Setup
from maya_batch.job import Job

_PROCESS_GB = 1.0  # each has a context of its own


def visible_gpus() -> list[str]:
    """The NVIDIA GPUs that this process may use, as CUDA_VISIBLE_DEVICES names them."""
    if (allowed := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [name.strip() for name in allowed.split(",") if name.strip()]
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    try:
        listing = subprocess.run(query, capture_output=True, text=True, check=True, timeout=60)
    except (OSError, subprocess.SubprocessError):
        return []
    return listing.stdout.split()


def workers_to_a_gpu(job: Job, setup: Setup, gpus: int) -> int:
    """How many workers would each size themselves for the whole of one GPU."""
    if setup.device.upper() == "CPU" or job.memory_gb:
        return 1
    return math.ceil(job.workers / max(gpus, 1))


def share_of_memory(setup: Setup, sharing: int) -> float | None:
    """The `--memory-gb` with which `sharing` workers fit on one GPU."""
    if setup.usable_gb is None:
        return None
    return max(0.1, round((setup.usable_gb - (sharing - 1) * _PROCESS_GB) / sharing, 1))


def sharing_notice(setup: Setup, sharing: int) -> str:
    """A warning for workers whose memory is not divided unasked, as their takes would change."""
    share = share_of_memory(setup, sharing)
    value = f"{share:g}" if share else f"with 1/{sharing} of the GPU's memory"
    return (
        f"{sharing} workers will share one {setup.device}, each with a batch of "
        f"{setup.batch_size:,}. One worker to a GPU is faster. If they run out of memory, give "
        f"--memory-gb {value}. Rows not yet made may then get another take."
    )
