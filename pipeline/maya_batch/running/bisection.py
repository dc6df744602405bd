"""Retries a task that fails, and bisects its rows to find any that break the engine."""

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
from maya_batch.running.recovery import Recovery
from maya_batch.script import Script
from maya_batch.synthesis.failures import checks_failure
from maya_batch.synthesis.task import BlamelessError, Task, TaskError, TaskResult
from maya_batch.wording import counted, quoted
from maya_batch.workers.base import POLL_SECONDS, Worker

ENGINE_ERROR = "engine_error"
"""The kind of problem that a row has when it breaks the engine."""

MAX_ENGINE_ERRORS = 20
"""In one shard. Beyond that, the engine is more likely broken than the rows."""

_MAX_FAILURES = 4
_MAX_BLAMELESS_FAILURES = 3
_BISECT_STALL_SECONDS = 60.0  # while narrowing down; the row that is blamed gets the full time
_PROBE_TEXT = "This is a short test."


class TaskRetrier:
    """Runs one task on one worker until it succeeds, or the engine proves broken."""

    def __init__(
        self,
        worker: Worker,
        workspace: Path,
        bisecting: threading.Lock,
        tick: Tick,
        report: Callable[[str, TaskError | None], None],
        recovery: Recovery,
    ) -> None:
        self._worker = worker
        self._workspace = workspace
        self._bisecting = bisecting
        self._tick = tick
        self._report = report
        self._recovery = recovery
        self._blameless_failures = 0

    def run(self, task: Task, failures: int = 0) -> tuple[Path, Future[TaskResult]]:
        """Run `task` into a new staging folder. Rows that fail alone come back rejected.

        A first error is only retried, so a killed worker changes nothing in the result.
        `failures` are those that the task has had already.
        """
        while True:
            try:
                return self._attempt(task, self._tick)
            except TaskError as error:
                failures += 1
                if failures == _MAX_FAILURES:
                    raise MayaBatchError(
                        f"A shard keeps failing, though no row fails alone: {error}. "
                        "If memory is short, lower --batch-size or --workers and run again."
                    ) from error
                step = "Trying again" if failures == 1 else "Looking for a row that causes it"
                self._report(f"{error}. {step}.", error)
                if failures > 1:
                    with self._bisecting_alone():
                        task = self._bisect(task, error)

    @contextmanager
    def _bisecting_alone(self) -> Iterator[None]:
        """Hold the run's one bisection. Tasks that share a Dask worker would blame each other."""
        while not self._bisecting.acquire(timeout=POLL_SECONDS):
            self._tick(0.0)
        try:
            yield
        finally:
            self._bisecting.release()

    def _bisect(self, task: Task, error: TaskError) -> Task:
        """Find the rows that fail alone, by halving, and add them to the task's `engine_errors`."""
        suspects = tuple(script for script in task.scripts if script.id not in task.engine_errors)
        self._require_working_engine(task, suspects, error)
        engine_errors, groups = dict(task.engine_errors), [suspects]
        while groups:
            group = groups.pop()
            if len(group) > 1:
                halves = group[len(group) // 2 :], group[: len(group) // 2]
                groups += [
                    half for half in halves if self._try_alone(_with_short_timeout(task), half)
                ]
            elif alone := self._try_alone(task, group):
                self._require_working_engine(task, suspects, error)  # it may have broken since
                self._rule_out_recogniser(task, group[0], alone)
                self._report(f"Row {quoted(group[0].id)} breaks the engine, and is rejected.", None)
                engine_errors[group[0].id] = f"{ENGINE_ERROR}: {alone}"
            if len(engine_errors) > MAX_ENGINE_ERRORS:
                raise MayaBatchError(
                    f"{counted(len(engine_errors), 'row')} of one shard break the engine: {error}"
                ) from error
        return replace(task, engine_errors=engine_errors)

    def _require_working_engine(
        self, task: Task, suspects: tuple[Script, ...], error: TaskError
    ) -> None:
        if not suspects or self._try_alone(task, (_probe_script(suspects),)):
            raise MayaBatchError(
                f"The engine fails whatever it is asked to say: {error}"
            ) from error

    def _rule_out_recogniser(self, task: Task, script: Script, error: TaskError) -> None:
        """Stop if `script` fails only when it is checked. A crash or a hang does not say where."""
        unchecked = replace(task, engine_only=True)
        if task.job.has_recogniser and not self._try_alone(unchecked, (script,)):
            raise checks_failure(str(error), [script.id]).final from error

    def _try_alone(self, task: Task, scripts: tuple[Script, ...]) -> TaskError | None:
        """Run `scripts` by themselves, discard the result, and return any error."""
        try:
            trial = replace(task, scripts=scripts, watched_langs=frozenset())
            folder, future = self._attempt(trial, lambda _: self._tick(0.0))
            future.result()
        except BlamelessError as error:  # as it was written, which says nothing of the engine
            raise self._recovery.final(error) from error
        except TaskError as error:
            return error
        shutil.rmtree(folder)
        return None

    def _attempt(self, task: Task, tick: Tick) -> tuple[Path, Future[TaskResult]]:
        """Run `task` until it succeeds, or fails in a way that a row could have caused."""
        while True:
            task, folder = self._recovery.ready(task, tick), staging_folder(self._workspace)
            try:
                return folder, self._worker.run_task(task, folder, tick)
            except BlamelessError as error:
                pause = 0.0
                if not self._recovery.shrink(error, task):
                    self._blameless_failures += 1
                    if self._blameless_failures == _MAX_BLAMELESS_FAILURES:
                        raise self._recovery.final(error) from error
                    pause = self._recovery.pause(error, self._blameless_failures)
                self._report(f"{error}. Trying again{f' in {pause:g} s' * bool(pause)}.", error)


def _with_short_timeout(task: Task) -> Task:
    seconds = min(task.job.stall_seconds, _BISECT_STALL_SECONDS)
    return replace(task, job=replace(task.job, stall_seconds=seconds))


def _probe_script(scripts: tuple[Script, ...]) -> Script:
    """A plain sentence, in the voice that most of `scripts` have."""
    voice, lang = Counter((script.voice, script.lang) for script in scripts).most_common(1)[0][0]
    return Script(
        "test", _PROBE_TEXT, _PROBE_TEXT, lang, voice, 0, (_PROBE_TEXT,), Sampling(), "{}", 0
    )
