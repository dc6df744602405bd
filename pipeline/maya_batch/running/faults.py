"""Gets a task past a row that breaks the engine, and tells such a row from a broken engine."""

import shutil
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from maya_batch.corpus.receipts import staging_folder
from maya_batch.engines.base import Sampling, Tick
from maya_batch.errors import MayaBatchError
from maya_batch.runner.task import Fault, Made, Task
from maya_batch.script import Script
from maya_batch.wording import counted, quoted
from maya_batch.workers.base import POLL_SECONDS, Worker

CONDEMNED = "engine_error"
"""The kind of problem that a row has when it breaks the engine."""

MOST_CONDEMNED = 20
"""In one shard. Beyond that the fault is hardly in the rows."""

_MOST_FAILURES = 4
_SEARCH_STALL_SECONDS = 60.0  # while narrowing down; the row that is blamed gets the full time
_HARMLESS = "This is a short test."


class Persistence:
    """One worker's attempts at one task."""

    def __init__(
        self,
        worker: Worker,
        workspace: Path,
        searching: threading.Lock,
        tick: Tick,
        report: Callable[[str, Fault | None], None],
    ) -> None:
        self._worker = worker
        self._workspace = workspace
        self._searching = searching
        self._tick = tick
        self._report = report

    def speak(self, task: Task) -> tuple[Path, Future[Made]]:
        """`Worker.speak` into a new folder. Rows that fail alone come back rejected.

        A first fault is taken for bad luck, so a killed worker changes nothing in the result.
        """
        failures = 0
        while True:
            try:
                return self._attempt(task, self._tick)
            except Fault as fault:
                failures += 1
                if failures == _MOST_FAILURES:
                    raise MayaBatchError(
                        f"A shard keeps failing, though no row fails alone: {fault}. "
                        "If memory is short, lower --batch-size or --workers and run again."
                    ) from fault
                step = "Trying again" if failures == 1 else "Looking for a row that causes it"
                self._report(f"{fault}. {step}.", fault)
                if failures > 1:
                    with self._only_searcher():
                        task = self._search(task, fault)

    @contextmanager
    def _only_searcher(self) -> Iterator[None]:
        """Tasks share a Dask worker's fate, so one search could get another's rows blamed."""
        while not self._searching.acquire(timeout=POLL_SECONDS):
            self._tick(0.0)
        try:
            yield
        finally:
            self._searching.release()

    def _search(self, task: Task, fault: Fault) -> Task:
        """`task` with the rows to blame condemned, found by halving."""
        suspects = tuple(script for script in task.scripts if script.id not in task.condemned)
        if not suspects or self._fault(task, (_harmless(suspects),)):
            raise MayaBatchError(
                f"The engine fails whatever it is asked to say: {fault}"
            ) from fault
        condemned, groups = dict(task.condemned), [suspects]
        while groups:
            group = groups.pop()
            if len(group) > 1:
                halves = group[len(group) // 2 :], group[: len(group) // 2]
                groups += [half for half in halves if self._fault(_hasty(task), half)]
            elif alone := self._fault(task, group):
                self._report(f"Row {quoted(group[0].id)} breaks the engine, and is rejected.", None)
                condemned[group[0].id] = f"{CONDEMNED}: {alone}"
            if len(condemned) > MOST_CONDEMNED:
                raise MayaBatchError(
                    f"{counted(len(condemned), 'row')} of one shard break the engine: {fault}"
                ) from fault
        return replace(task, condemned=condemned)

    def _fault(self, task: Task, scripts: tuple[Script, ...]) -> Fault | None:
        """Speak `scripts` by themselves, only to see what happens."""
        try:
            folder, made = self._attempt(replace(task, scripts=scripts), lambda _: self._tick(0.0))
            made.result()
        except Fault as fault:
            return fault
        shutil.rmtree(folder)
        return None

    def _attempt(self, task: Task, tick: Tick) -> tuple[Path, Future[Made]]:
        folder = staging_folder(self._workspace)
        return folder, self._worker.speak(task, folder, tick)


def _hasty(task: Task) -> Task:
    seconds = min(task.job.stall_seconds, _SEARCH_STALL_SECONDS)
    return replace(task, job=replace(task.job, stall_seconds=seconds))


def _harmless(scripts: tuple[Script, ...]) -> Script:
    """A plain sentence, in the voice that most of `scripts` have."""
    voice, lang = Counter((script.voice, script.lang) for script in scripts).most_common(1)[0][0]
    return Script("test", _HARMLESS, _HARMLESS, lang, voice, 0, (_HARMLESS,), Sampling(), "{}", 0)
