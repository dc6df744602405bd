"""Hands shards to the workers and commits their results, keeping every worker busy."""

import functools
import math
import threading
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Executor, Future, wait
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from maya_batch.corpus.card import refresh_card
from maya_batch.corpus.files import writing_to
from maya_batch.corpus.receipts import staging_folder
from maya_batch.corpus.tally import Tally
from maya_batch.corpus.writer import StagedShard
from maya_batch.errors import MayaBatchError
from maya_batch.quality.breaker import CircuitBreaker
from maya_batch.resume.opening import OpenedJob
from maya_batch.resume.pending import PendingShard
from maya_batch.running import shards
from maya_batch.running.bisection import TaskRetrier
from maya_batch.running.in_flight import ShardsInFlight, max_shards_in_run
from maya_batch.running.log import RunLog
from maya_batch.running.progress import Progress
from maya_batch.running.recovery import Recovery
from maya_batch.running.remaking import ShardWork, work_for
from maya_batch.running.remarks import Remarks
from maya_batch.running.result import RunTotals
from maya_batch.running.shard_queue import ShardQueue
from maya_batch.running.watch_list import WatchList
from maya_batch.synthesis.task import Task, TaskError, TaskResult
from maya_batch.workers.base import POLL_SECONDS, ShardLostError, Worker, WorkerError, Workers

_GRACE_SECONDS = 30.0
"""How long a stop waits for a shard that is already being written."""

_CARD_SHARE = 0.1
"""The most of a run's time that goes to keeping the card current."""

_MAX_LOST_WRITES = 5


class _Stopped(Exception):
    """Unwinds a worker's loop once the run is stopping."""


@dataclass(frozen=True)
class _Started:
    """A shard whose rows are being made into `folder`."""

    shard: PendingShard
    work: ShardWork
    task: Task
    folder: Path
    future: Future[TaskResult]
    submitted: float


class Coordinator:
    """Makes and commits one run's pending shards, or stops at the first error."""

    def __init__(
        self,
        opened: OpenedJob,
        pending: list[PendingShard],
        kept: Tally,
        log: RunLog,
        progress: Progress,
        remarks: Remarks,
    ) -> None:
        self._opened = opened
        self._log = log
        self._progress = progress
        self._remarks = remarks
        self._watch_list = WatchList(opened, pending, kept)
        self._queue = ShardQueue(opened, self._watch_list.in_order())
        self._breaker = CircuitBreaker() if opened.job.circuit_breaker else None
        self._lost_writes: Counter[int] = Counter()
        self._to_run_alone: set[int] = set()
        self._lock = threading.Lock()
        self._bisecting = threading.Lock()
        self._feeders = threading.Condition()
        self._live_feeders = 0
        self._card_due = 0.0
        self._errors: list[BaseException] = []
        self.totals = RunTotals()

    def run(self, workers: Workers) -> None:
        """Return when no shard is left. Ctrl-C lets started writes finish, and is raised again."""
        try:
            workers.drive(lambda worker: self._feed(worker, workers.can_reload))
        finally:
            self._queue.stopped.set()
            with self._feeders:
                self._feeders.wait_for(lambda: not self._live_feeders, _GRACE_SECONDS + 5)
            self._queue.close()
            with suppress(OSError, MayaBatchError):  # report what stopped the run instead
                self._refresh_totals()
        if self._errors:
            raise self._errors[0]

    def _feed(self, worker: Worker, can_reload: bool) -> None:
        """Give one worker shard after shard, committing each while it makes the next."""
        with self._feeders:
            self._live_feeders += 1
        try:
            setup = self._opened.setup
            recovery = Recovery(
                setup, can_reload, lambda line: self._record([line]), lambda: self._live_feeders > 1
            )
            in_flight = ShardsInFlight(setup.batch_size if setup.batch_invariant else None)
            with closing(in_flight), writing_to(self._opened.layout.root):
                while shard := self._queue.claim():
                    self._hand_over(worker, shard, in_flight, recovery)
                    in_flight.wait_for_room(self._fair_share)
        except WorkerError:
            if not self._queue.stopped.is_set():
                raise
        except BaseException as error:
            self._stop(error)
        finally:
            with self._feeders:
                self._live_feeders -= 1
                self._feeders.notify_all()

    def _hand_over(
        self, worker: Worker, shard: PendingShard, in_flight: ShardsInFlight, recovery: Recovery
    ) -> None:
        """Start `shard`. One that failed in company gets the worker to itself, to its commit."""
        if alone := shard.index in self._to_run_alone:
            in_flight.wait_for_all()
        try:
            started = self._start(worker, shard, recovery)
        except WorkerError:
            self._hand_back(shard)
            raise
        if started is None:
            return
        commit = functools.partial(self._commit_when_staged, started, in_flight.committer, recovery)
        in_flight.add(commit, shard.span.rows)
        if alone:
            in_flight.wait_for_all()

    def _fair_share(self) -> int:
        """The most shards that one worker may hold, so that the last few are spread over all."""
        return math.ceil(min(self._queue.remaining(), max_shards_in_run()) / self._live_feeders)

    def _shares_batch(self, shard: PendingShard) -> bool:
        return self._opened.setup.batch_invariant and shard.index not in self._to_run_alone

    def _start(self, worker: Worker, shard: PendingShard, recovery: Recovery) -> _Started | None:
        """Give `shard` to the worker. None if it fails at once, and is queued again."""

        def tick(seconds: float) -> None:
            if self._queue.stopped.is_set():
                raise _Stopped
            self._progress.add_speech(shard.index, seconds)

        def report(message: str, error: TaskError | None) -> None:
            self._log.say(f"Shard {shard.index}: {message}", error)
            self._progress.forget(shard.index)

        work, submitted = work_for(shard, self._opened), time.perf_counter()
        shares, watched = self._shares_batch(shard), self._watch_list.langs_for(shard)
        task = shards.task_for(work, self._opened, shares_batch=shares, watched_langs=watched)
        workspace = self._opened.workspace
        future: Future[TaskResult]
        try:
            if not work.to_speak:  # rows were only removed or relabelled, which needs no model
                folder, future = staging_folder(workspace), Future()
                future.set_result(TaskResult(StagedShard({}, Tally())))
            elif task.shares_batch:
                task, folder = recovery.ready(task, tick), staging_folder(workspace)
                future = worker.run_task(task, folder, tick)
            else:
                retrier = TaskRetrier(worker, workspace, self._bisecting, tick, report, recovery)
                folder, future = retrier.run(task, failures=int(shard.index in self._to_run_alone))
        except (TaskError, ShardLostError) as error:
            self._requeue(shard, task, error, recovery)
            return None
        return _Started(shard, work, task, folder, future, submitted)

    def _commit_when_staged(
        self, started: _Started, committer: Executor, recovery: Recovery
    ) -> None:
        try:
            with writing_to(self._opened.layout.root):
                result = self._wait_for(started.future)
                committer.submit(self._commit, started, result).result()
        except (TaskError, ShardLostError) as error:
            self._requeue(started.shard, started.task, error, recovery)
        except BaseException as error:
            self._stop(error)

    def _wait_for(self, future: Future[TaskResult]) -> TaskResult:
        grace = _GRACE_SECONDS
        while wait([future], POLL_SECONDS).not_done:
            grace -= POLL_SECONDS * self._queue.stopped.is_set()
            if grace <= 0:
                raise _Stopped
        return future.result()

    def _commit(self, started: _Started, result: TaskResult) -> None:
        if self._queue.stopped.is_set() and not started.work.to_speak:
            raise _Stopped  # no speech is lost, and many such shards may be waiting
        shard, began = started.shard, time.perf_counter()
        self._record(result.notices, result.proof)  # first, so that no shard is without them
        ours = shards.commit(shard, started.work, result, started.folder, self._opened)
        with self._lock:
            self._progress.commit(shard.index, result.staged.tally.audio_seconds)
            if time.perf_counter() >= self._card_due:
                self._refresh_totals()
            if ours:
                self._watch_list.note_commit(shard, result.staged.tally.seconds_by_lang)
                self.totals.add(result, started.submitted, began)
                self._log.note(_committed(shard, result))
            if self._breaker and not shard.base and self._queue.remaining() > 1:
                for problem in result.problems:
                    self._breaker.record(problem)
        self._queue.release(shard, done=ours)

    def _record(self, notices: Sequence[str], proof: str | None = None) -> None:
        try:
            self._remarks.add(notices, proof)
        except MayaBatchError as error:
            self._stop(error)

    def _refresh_totals(self) -> None:
        """Update the card and the bar. It reads every receipt, so it sets when it is next due."""
        began = time.perf_counter()
        self._progress.refresh(refresh_card(self._opened.layout, self._opened.ledger))
        self._card_due = began + (time.perf_counter() - began) / _CARD_SHARE

    def _requeue(
        self, shard: PendingShard, task: Task, error: Exception, recovery: Recovery
    ) -> None:
        """Queue a shard again whose worker left, or died (most likely of another shard)."""
        if not (task.shares_batch and recovery.shrink(error, task)):
            recovery.pause(error, failures=1)
            if self._shares_batch(shard):
                self._to_run_alone.add(shard.index)
            else:
                self._lost_writes[shard.index] += 1
        if self._lost_writes[shard.index] > _MAX_LOST_WRITES:
            self._stop(MayaBatchError(f"Shard {shard.index} cannot be written: {error}"))
        elif not self._queue.stopped.is_set():
            self._log.say(f"Shard {shard.index}: {error}. It will be made again.", error)
            self._hand_back(shard)

    def _hand_back(self, shard: PendingShard) -> None:
        self._progress.forget(shard.index)
        self._queue.release(shard, done=False)

    def _stop(self, error: BaseException) -> None:
        if not isinstance(error, _Stopped):
            self._errors.append(error)
        self._queue.stopped.set()


def _committed(shard: PendingShard, result: TaskResult) -> str:
    tally = result.staged.tally
    return (
        f"Shard {shard.index} committed: {tally.rows} kept, {tally.rejected} rejected, "
        f"{result.retries} retries, {tally.audio_seconds:.1f} s of speech"
    )
