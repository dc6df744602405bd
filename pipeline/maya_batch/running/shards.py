"""An order as a task for a worker, and the worker's rows as a commit."""

import heapq
import shutil
from collections.abc import Iterator
from pathlib import Path

from maya_batch.corpus.frozen import read_span, thaw
from maya_batch.corpus.layout import REJECTED
from maya_batch.corpus.reader import Row, read_rows
from maya_batch.corpus.receipts import Receipt, staged_file, staging_folder
from maya_batch.corpus.verify import file_fault
from maya_batch.corpus.writer import Written, write_shard
from maya_batch.errors import MayaBatchError
from maya_batch.runner.task import Made, Task
from maya_batch.running.backlog import Order
from maya_batch.running.opening import Opened


def task_for(order: Order, opened: Opened) -> Task:
    """The rows of `order` that its earlier commit does not already hold."""
    job, state = opened.job, opened.state
    rows, first_attempts = read_span(opened.layout, order.span), {}
    if base := order.base:
        standing = {row["digest"] for row in read_span(opened.layout, base.span)}
        if order.redo_rejected:
            rejected = read_rows(opened.ledger.location(base, REJECTED), ["id"])
            fresh = state.redo_round * (job.retries + 1)
            first_attempts = {row["id"]: fresh for row in rejected}
        rows = [r for r in rows if r["digest"] not in standing or r["id"] in first_attempts]
    return Task(job, state.models[0].revisions, thaw(rows, state.plan.clips), first_attempts)


def commit(order: Order, task: Task, made: Made, folder: Path, opened: Opened) -> bool:
    """Commit what is staged in `folder`. False when another run committed the shard first."""
    written, redo_round = made.written, opened.state.redo_round
    if order.base:
        folder, written = _splice(order, order.base, task, made, folder, opened)
        redo_round = redo_round if order.redo_rejected else order.base.redo_round
    receipt = Receipt(
        order.index,
        order.revision,
        order.span,
        written.files,
        written.tally,
        redo_round,
        spliced=order.base is not None,
        device=made.device,
        batch_size=made.batch_size,
        retries=made.retries + (order.base.retries if order.base else 0),
        seconds=made.seconds,
        figures=made.figures,
    )
    return opened.ledger.commit(folder, receipt)


def _splice(
    order: Order, base: Receipt, task: Task, made: Made, folder: Path, opened: Opened
) -> tuple[Path, Written]:
    """Stage the new rows together with those of `base` that still stand, in plan order."""
    places = {row["id"]: place for place, row in enumerate(read_span(opened.layout, order.span))}
    standing = places.keys() - {script.id for script in task.scripts}
    sources = [read_rows(staged_file(folder, kind)) for kind in made.written.files]
    sources += [_standing_rows(base, kind, standing, opened) for kind in base.files]
    rows = heapq.merge(*sources, key=lambda row: places[row["id"]])
    spliced = staging_folder(opened.workspace)
    written = write_shard(spliced, rows, opened.state.sample_rate)
    shutil.rmtree(folder)
    return spliced, written


def _standing_rows(base: Receipt, kind: str, ids: set[str], opened: Opened) -> Iterator[Row]:
    path = opened.ledger.location(base, kind)
    if fault := file_fault(path, base.files[kind]):  # or the damage would get a clean receipt
        raise MayaBatchError(f"{path}: {fault}. Delete it and run again with --redo-missing.")
    return (row for row in read_rows(path) if row["id"] in ids)
