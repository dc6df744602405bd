"""Makes shard after shard with one loaded model, writing each while it speaks the next."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from maya_batch.corpus.files import writing_to
from maya_batch.corpus.shard_file import Row
from maya_batch.corpus.writer import write_shard
from maya_batch.engines.base import Engine, Setup
from maya_batch.errors import MayaBatchError, ModelError
from maya_batch.quality.inspector import Inspector
from maya_batch.synthesis.audio_spool import AudioSpool, MemoryAllowance
from maya_batch.synthesis.checker import Checker
from maya_batch.synthesis.failures import hardware_failure, translating_errors
from maya_batch.synthesis.inbox import Assignment, Inbox, TaskListener
from maya_batch.synthesis.language_watch import LanguageWatch
from maya_batch.synthesis.models import check_revisions, load_engine
from maya_batch.synthesis.proof import prove
from maya_batch.synthesis.retry_loop import RetryLoop
from maya_batch.synthesis.shared_batch import SharedBatch
from maya_batch.synthesis.task import BatchStretch, Task, TaskResult, format_error
from maya_batch.synthesis.task_rows import TaskRows

_MAX_ENCODERS = 4  # each encodes over 1,000 audio-s/s


class _Meter:
    """Shares out an engine's time and figures among tasks, so that each is counted once.

    The load belongs to `first`, which waited for it, even if another task ends sooner.
    """

    def __init__(self, engine: Engine, first: Assignment, loading_seconds: float) -> None:
        self._engine = engine
        self._first = first
        self._loading_seconds = loading_seconds
        self._read_at, self._figures = time.perf_counter(), dict(engine.figures())

    def read(self, ended: Assignment) -> tuple[dict[str, float], dict[str, float]]:
        """The seconds and the figures since the last reading."""
        now, totals = time.perf_counter(), dict(self._engine.figures())
        loading = self._loading_seconds if ended is self._first else 0.0
        seconds = {"loading": loading, "generation": now - self._read_at}
        figures = {name: value - self._figures.get(name, 0) for name, value in totals.items()}
        self._read_at, self._figures = now, totals
        return seconds, figures


class Synthesiser:
    """Runs tasks, loading the model at the first. One thread submits, another serves. Close it."""

    def __init__(
        self,
        engine: Engine | None = None,
        on_loaded: Callable[[], None] = lambda: None,
        say: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._engine = engine
        self._on_loaded = on_loaded
        self._say = say
        self._inspector: Inspector | None = None
        self._proof: str | None = None
        self._watch: LanguageWatch | None = None
        self._inbox = Inbox()
        self._allowance = MemoryAllowance()
        self._rows_submitted = 0
        self._checkers: ThreadPoolExecutor | None = None  # as wide as the inspector asks
        self._encoders = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_ENCODERS), "encode")
        self._writer = ThreadPoolExecutor(1, "write")
        self._writing: list[Future[None]] = []

    def submit(self, task: Task, folder: Path, listener: TaskListener) -> Future[TaskResult]:
        """Build the pieces of `task` and queue it. The future ends when `folder` is staged."""
        spool = AudioSpool(folder, Path(task.job.output or folder), self._allowance)
        first_row = self._rows_submitted if task.shares_batch else 0
        self._rows_submitted += len(task.scripts)
        assignment = Assignment(TaskRows(task, spool, self._encoders, first_row), folder, listener)
        self._inbox.put(assignment)
        return assignment.result

    def serve(self) -> None:
        """Load and drive the engine on this thread, until `stop_serving`."""
        while assignment := self._inbox.take():
            unspoken = [assignment]
            try:
                self._speak(unspoken)
            except BaseException as error:
                for each in unspoken:
                    each.fail(error)
                if not isinstance(error, Exception):
                    raise

    def stop_serving(self) -> None:
        """Let `serve` return once it has no task."""
        self._inbox.close()

    def close(self) -> None:
        """Finish the writes and end the threads."""
        self._writer.shutdown()
        for pool in filter(None, (self._checkers, self._encoders)):
            pool.shutdown(cancel_futures=True)

    def _speak(self, unspoken: list[Assignment]) -> None:
        """Run a batch from the one task in `unspoken`, which stays the list of those in it."""
        first, called = unspoken[0], time.perf_counter()
        engine, inspector = self._load(first.rows.task)
        first.listener.tick(0.0)
        self._checkers = self._checkers or ThreadPoolExecutor(inspector.threads, "check")
        self._watch = self._watch or LanguageWatch(inspector.recogniser_name)
        checker = Checker(inspector, self._checkers, self._watch)
        meter = _Meter(engine, first, time.perf_counter() - called)

        def on_spoken(assignment: Assignment, stretch: BatchStretch) -> None:
            self._start_writing(assignment, engine.setup, *meter.read(assignment), stretch)

        if engine.setup.batch_invariant:
            with translating_errors(engine.setup.batch_size):
                SharedBatch(unspoken, self._inbox, engine, checker, on_spoken).run()
            return
        with translating_errors(engine.setup.batch_size):
            RetryLoop(first.rows, engine, checker).run(first.listener.tick)
        seconds, figures = meter.read(first)
        while wait(self._writing, timeout=1).not_done:  # a slow disk must not pile shards up
            first.listener.tick(0.0)
        self._start_writing(unspoken.pop(), engine.setup, seconds, figures, None)

    def _start_writing(
        self,
        assignment: Assignment,
        setup: Setup,
        seconds: Mapping[str, float],
        figures: Mapping[str, float],
        stretch: BatchStretch | None,
    ) -> None:
        def write() -> None:
            try:
                result = _write(assignment.rows, assignment.folder, setup)
            except BaseException as error:
                assignment.fail(error)
            else:
                assignment.result.set_result(
                    replace(
                        result,
                        seconds={**seconds, **result.seconds},
                        figures=figures,
                        stretch=stretch,
                        notices=setup.notices,
                        proof=self._proof,
                    )
                )

        assignment.listener.spoken()
        self._writing = [self._writer.submit(write)]

    def _load(self, task: Task) -> tuple[Engine, Inspector]:
        job = task.job
        try:
            if self._engine is None:
                self._proof = prove(job, self._say)
                self._engine = load_engine(job)
                for remark in filter(None, (self._proof, *self._engine.setup.notices)):
                    self._say(remark)
            if self._inspector is None:
                self._inspector = Inspector(job, self._engine.setup.sample_rate)
                self._on_loaded()
        except Exception as error:
            if failure := hardware_failure(error):
                raise failure from error
            if isinstance(error, MayaBatchError):
                raise
            raise ModelError(f"Cannot load {job.model}: {format_error(error)}") from error
        check_revisions(job, self._engine.setup, task.revisions)
        return self._engine, self._inspector


def _write(rows: TaskRows, folder: Path, setup: Setup) -> TaskResult:
    """Stage a spoken task's rows in `folder`."""
    problems: list[str | None] = []
    with closing(rows.spool):
        with translating_errors():
            spooled = rows.spooled()
        began, fetched = time.perf_counter(), _fetched(spooled, problems)
        with writing_to(rows.spool.output):
            staged = write_shard(folder, fetched, setup.sample_rate, rows.task.format)
    seconds = {
        "checks": sum(rows.check_seconds),
        "encoding": sum(rows.encode_seconds),
        "writing": time.perf_counter() - began,
    }
    return TaskResult(
        staged,
        tuple(problems),
        setup.device,
        setup.batch_size,
        rows.retries,
        seconds,
        engine_version=setup.engine_version,
    )


def _fetched(spooled: list[Callable[[], Row]], problems: list[str | None]) -> Iterator[Row]:
    """The rows, one in memory at a time. Each adds its `problem` to `problems`."""
    for fetch in spooled:
        row = fetch()
        problems.append(row["problem"])
        yield row
