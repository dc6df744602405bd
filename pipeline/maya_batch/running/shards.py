"""Turns a pending shard into a task for a worker, and the worker's result into a commit."""

import heapq
import shutil
from collections.abc import Iterator
from pathlib import Path

from maya_batch.corpus.frozen import read_span, thaw
from maya_batch.corpus.layout import REJECTED
from maya_batch.corpus.reader import Row, read_rows
from maya_batch.corpus.receipts import Receipt, staged_file, staging_folder
from maya_batch.corpus.verify import file_problem
from maya_batch.corpus.writer import StagedShard, write_shard
from maya_batch.errors import MayaBatchError
from maya_batch.resume.opening import OpenedJob
from maya_batch.resume.pending import PendingShard
from maya_batch.synthesis.task import Task, TaskResult


def task_for(shard: PendingShard, opened: OpenedJob) -> Task:
    """The task that makes the rows of `shard` which its earlier commit does not hold."""
    job, state = opened.job, opened.state
    rows, first_attempts = read_span(opened.layout, shard.span), {}
    if base := shard.base:
        unchanged = {row["digest"] for row in read_span(opened.layout, base.span)}
        if shard.redo_rejected:
            rejected = read_rows(opened.ledger.location(base, REJECTED), ["id"])
            fresh = state.redo_round * (job.retries + 1)
            first_attempts = {row["id"]: fresh for row in rejected}
        rows = [r for r in rows if r["digest"] not in unchanged or r["id"] in first_attempts]
    return Task(
        job, opened.revisions, thaw(rows, state.plan.clips), first_attempts, format=state.format
    )


def commit(
    shard: PendingShard, task: Task, result: TaskResult, folder: Path, opened: OpenedJob
) -> bool:
    """Commit what is staged in `folder`. False when another run committed the shard first."""
    staged, redo_round = result.staged, opened.state.redo_round
    if shard.base:
        folder, staged = _merge_with_base(shard, shard.base, task, result, folder, opened)
        redo_round = redo_round if shard.redo_rejected else shard.base.redo_round
    receipt = Receipt(
        shard.index,
        shard.revision,
        shard.span,
        staged.files,
        staged.tally,
        redo_round,
        spliced=shard.base is not None,
        device=result.device,
        batch_size=result.batch_size,
        retries=result.retries + (shard.base.retries if shard.base else 0),
        seconds=result.seconds,
        figures=result.figures,
    )
    return opened.ledger.commit(folder, receipt)


def _merge_with_base(
    shard: PendingShard,
    base: Receipt,
    task: Task,
    result: TaskResult,
    folder: Path,
    opened: OpenedJob,
) -> tuple[Path, StagedShard]:
    """Stage the new rows together with the unchanged ones of `base`, in plan order."""
    places = {row["id"]: place for place, row in enumerate(read_span(opened.layout, shard.span))}
    unchanged = places.keys() - {script.id for script in task.scripts}
    sources = [read_rows(staged_file(folder, kind)) for kind in result.staged.files]
    sources += [_unchanged_rows(base, kind, unchanged, opened) for kind in base.files]
    rows = heapq.merge(*sources, key=lambda row: places[row["id"]])
    spliced = staging_folder(opened.workspace)
    staged = write_shard(spliced, rows, opened.state.sample_rate, opened.state.format)
    shutil.rmtree(folder)
    return spliced, staged


def _unchanged_rows(base: Receipt, kind: str, ids: set[str], opened: OpenedJob) -> Iterator[Row]:
    path = opened.ledger.location(base, kind)
    if problem := file_problem(path, base.files[kind]):  # or the damage would get a clean receipt
        raise MayaBatchError(f"{path}: {problem}. Delete it and run again with --redo-missing.")
    return (row for row in read_rows(path) if row["id"] in ids)
