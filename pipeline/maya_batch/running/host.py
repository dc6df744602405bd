"""What a run needs of the machine that it is started on: disk space, and no sleep."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from maya_batch.corpus.state import Plan
from maya_batch.errors import DiskError
from maya_batch.resume.pending import PendingShard
from maya_batch.wording import sized


def check_disk(root: Path, plan: Plan, pending: Sequence[PendingShard]) -> str | None:
    """Refuse to start when not even one shard fits; return a warning when not all do.

    The second is no error, because finished shards may be moved away while the job goes on.
    """
    per_second = plan.expected_bytes / sum(span.expected_seconds for span in plan.shards)
    sizes = [shard.span.expected_seconds * per_second for shard in pending if not shard.base]
    free = shutil.disk_usage(root).free
    if sum(sizes) <= free:
        return None
    facts = f"The disk holding {root} has {sized(free)} free, and"
    if sizes[0] > free:
        raise DiskError(
            f"{facts} is too full for the next shard, of about {sized(sizes[0])}. The rest of the "
            f"job needs about {sized(sum(sizes))}. Free some space and run the command again."
        )
    return (
        f"Warning: {facts} the rest of the job needs about {sized(sum(sizes))}. The run will stop "
        "cleanly when it is full. Finished shards can be moved away at any time."
    )


@contextmanager
def prevent_sleep() -> Iterator[None]:
    """Keep a Mac from idle sleep. `caffeinate` also ends by itself if this process is killed."""
    program = shutil.which("caffeinate") if sys.platform == "darwin" else None
    if program is None:
        yield
        return
    with subprocess.Popen([program, "-i", "-s", "-w", str(os.getpid())]) as guard:
        try:
            yield
        finally:
            guard.terminate()
