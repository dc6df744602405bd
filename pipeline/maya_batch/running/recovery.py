"""What a worker does after its device fails or fills: it pauses, or takes a smaller batch."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace

from maya_batch.engines import memory
from maya_batch.engines.base import Setup, Tick
from maya_batch.errors import DeviceMemoryError, MayaBatchError
from maya_batch.synthesis.task import BlamelessError, DeviceFailure, MemoryFailure, Task
from maya_batch.workers.base import POLL_SECONDS, WorkerError

PAUSE_SECONDS = (5.0, 30.0)
"""After a shard's first failure of the device, and after its second."""


class Recovery:
    """One worker's pause and batch size. The batch shrinks only where that changes no audio."""

    def __init__(
        self,
        setup: Setup,
        can_reload: bool,
        record: Callable[[str], None],
        has_peers: Callable[[], bool] = lambda: False,
    ) -> None:
        self._setup = setup
        self._may_shrink = can_reload and setup.batch_invariant
        self._record, self._has_peers = record, has_peers
        self._lock = threading.Lock()
        self._batch_size: int | None = None
        self._rests_until = 0.0

    def ready(self, task: Task, tick: Tick) -> Task:
        """Wait out any pause, and give `task` the batch size that the worker has come down to."""
        while (left := self._rests_until - time.monotonic()) > 0:
            time.sleep(min(left, POLL_SECONDS))
            tick(0.0)
        if self._batch_size is None:
            return task
        return replace(task, job=replace(task.job, batch_size=self._batch_size))

    def shrink(self, error: Exception, task: Task) -> bool:
        """Halve the batch if `task` ran out of memory. True if its next try has a smaller one."""
        if not (self._may_shrink and isinstance(error, MemoryFailure)):
            return False
        with self._lock:
            if self._batch_size not in (None, task.job.batch_size):
                return True  # for another task of the same batch
            was = error.batch_size or task.job.batch_size or self._setup.batch_size
            was = min(was, self._batch_size or was)  # an engine may ignore the size it is given
            if was == 1:
                return False
            if self._batch_size:  # so that a passing shortage does not halve it down to nothing
                self.pause(error, failures=1)
            self._batch_size = was // 2
        self._record(
            f"Memory ran out at a batch of {was:,}, so the run goes on with {was // 2:,}. "
            "That changes no audio."
        )
        return True

    def pause(self, error: Exception, failures: int) -> float:
        """Let the device settle after a shard's `failures`th failure. Returns the seconds."""
        if not isinstance(error, DeviceFailure):
            return 0.0
        seconds = PAUSE_SECONDS[min(failures, len(PAUSE_SECONDS)) - 1]
        self._rests_until = time.monotonic() + seconds
        return seconds

    def final(self, error: BlamelessError) -> MayaBatchError:
        """The error that ends the run. For memory, it has the flags with which to go on.

        A worker that cannot load its model is only rested, while others are at work.
        """
        if isinstance(error, DeviceFailure) and error.at_load and self._has_peers():
            return WorkerError(str(error))
        if not isinstance(error, MemoryFailure):
            return error.final
        seats = self._batch_size or error.batch_size or self._setup.batch_size
        advice = memory.advice(seats, self._setup.lower_memory_gb if seats > 1 else None)
        if seats > 1 and not self._setup.batch_invariant:
            advice += " Rows not yet made may then get another take."
        return DeviceMemoryError(f"{error.final} {advice}")
