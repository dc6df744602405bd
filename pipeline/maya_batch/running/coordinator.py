"""Keeps every worker speaking while the shards before are committed."""

import threading
import time
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from maya_batch.corpus.card import refresh_card
from maya_batch.corpus.files import writing_to
from maya_batch.corpus.receipts import staging_folder
from maya_batch.corpus.tally import Tally
from maya_batch.corpus.writer import Written
from maya_batch.errors import MayaBatchError
from maya_batch.quality.breaker import Breaker
from maya_batch.runner.task import Fault, Made, Task
from maya_batch.running import shards
from maya_batch.running.backlog import Backlog, Order
from maya_batch.running.faults import Persistence
from maya_batch.running.journal import Journal
from maya_batch.running.opening import Opened
from maya_batch.running.progress import Progress
from maya_batch.running.result import Effort
from maya_batch.workers.base import POLL_SECONDS, Worker, Workers

_GRACE_SECONDS = 30.0
"""How long a stop waits for a shard that is already being written."""

_CARD_SHARE = 0.1
"""The most of a run's time that goes to keeping the card current."""

_MOST_LOST_WRITES = 5


class _Stopped(Exception):
    """Unwinds a lane once the run is stopping."""


@dataclass(frozen=True)
class _Spoken:
    """An order whose rows are on their way into `folder`."""

    order: Order
    task: Task
    folder: Path
    made: Future[Made]
    handed_over: float


class Coordinator:
    """Sees one run's orders through to their commits, or stops at the first error."""

    def __init__(
        self, opened: Opened, pending: list[Order], journal: Journal, progress: Progress
    ) -> None:
        self._opened = opened
        self._journal = journal
        self._progress = progress
        self._backlog = Backlog(opened.layout, opened.ledger, pending)
        self._breaker = Breaker() if opened.job.circuit_breaker else None
        self._lost_writes: Counter[int] = Counter()
        self._guard = threading.Lock()
        self._searching = threading.Lock()
        self._lanes = threading.Condition()
        self._running_lanes = 0
        self._card_due = 0.0
        self._errors: list[BaseException] = []
        self.effort = Effort()

    def run(self, workers: Workers) -> None:
        """Return when no order is left. Ctrl-C lets the writes in hand finish, and passes on."""
        try:
            workers.drive(self._lane)
        finally:
            self._backlog.stopped.set()
            with self._lanes:
                self._lanes.wait_for(lambda: not self._running_lanes, _GRACE_SECONDS + 5)
            self._backlog.close()
            with suppress(OSError, MayaBatchError):  # whatever stopped the run is the better news
                self._take_stock()
        if self._errors:
            raise self._errors[0]

    def _lane(self, worker: Worker) -> None:
        with self._lanes:
            self._running_lanes += 1
        try:
            with ThreadPoolExecutor(1, "commit") as committer, writing_to(self._opened.layout.root):
                committing: list[Future[None]] = []
                while order := self._backlog.claim():
                    committing.append(committer.submit(self._see_to, self._speak(worker, order)))
                    if len(committing) > 1:  # or a kill could lose a queue of staged shards
                        committing.pop(0).result()
        except BaseException as error:
            self._stop(error)
        finally:
            with self._lanes:
                self._running_lanes -= 1
                self._lanes.notify_all()

    def _speak(self, worker: Worker, order: Order) -> _Spoken:
        def tick(seconds: float) -> None:
            if self._backlog.stopped.is_set():
                raise _Stopped
            self._progress.speak(order.index, seconds)

        def report(message: str, fault: Fault | None) -> None:
            self._journal.say(f"Shard {order.index}: {message}", fault)
            self._progress.forget(order.index)

        task, handed_over = shards.task_for(order, self._opened), time.perf_counter()
        if task.scripts:
            attempts = Persistence(worker, self._opened.workspace, self._searching, tick, report)
            folder, made = attempts.speak(task)
        else:  # rows were only removed, which needs no model
            folder, made = staging_folder(self._opened.workspace), Future()
            made.set_result(Made(Written({}, Tally())))
        return _Spoken(order, task, folder, made, handed_over)

    def _see_to(self, spoken: _Spoken) -> None:
        try:
            with writing_to(self._opened.layout.root):
                self._commit(spoken, self._await(spoken.made))
        except Fault as fault:
            self._requeue(spoken.order, fault)
        except BaseException as error:
            self._stop(error)

    def _await(self, made: Future[Made]) -> Made:
        grace = _GRACE_SECONDS
        while wait([made], POLL_SECONDS).not_done:
            grace -= POLL_SECONDS * self._backlog.stopped.is_set()
            if grace <= 0:
                raise _Stopped
        return made.result()

    def _commit(self, spoken: _Spoken, made: Made) -> None:
        order, began = spoken.order, time.perf_counter()
        ours = shards.commit(order, spoken.task, made, spoken.folder, self._opened)
        with self._guard:
            self._progress.commit(order.index, made.written.tally.audio_seconds)
            if time.perf_counter() >= self._card_due:
                self._take_stock()
            if ours:
                self.effort.add(made, spoken.handed_over, began)
                self._journal.note(_committed(order, made))
            if self._breaker and not order.base and self._backlog.remaining() > 1:
                for problem in made.problems:
                    self._breaker.record(problem)
        self._backlog.release(order, done=True)

    def _take_stock(self) -> None:
        """This reads every receipt, so among thousands of quick shards it waits its turn."""
        began = time.perf_counter()
        self._progress.take_stock(refresh_card(self._opened.layout, self._opened.ledger))
        self._card_due = began + (time.perf_counter() - began) / _CARD_SHARE

    def _requeue(self, order: Order, fault: Fault) -> None:
        """The worker died while writing, most likely of the shard that it had gone on to."""
        self._lost_writes[order.index] += 1
        if self._lost_writes[order.index] > _MOST_LOST_WRITES:
            self._stop(MayaBatchError(f"Shard {order.index} cannot be written: {fault}"))
        elif not self._backlog.stopped.is_set():
            self._journal.say(f"Shard {order.index}: {fault}. It will be made again.", fault)
            self._progress.forget(order.index)
            self._backlog.release(order, done=False)

    def _stop(self, error: BaseException) -> None:
        if not isinstance(error, _Stopped):
            self._errors.append(error)
        self._backlog.stopped.set()


def _committed(order: Order, made: Made) -> str:
    tally = made.written.tally
    return (
        f"Shard {order.index} committed: {tally.rows} kept, {tally.rejected} rejected, "
        f"{made.retries} retries, {tally.audio_seconds:.1f} s of speech"
    )
