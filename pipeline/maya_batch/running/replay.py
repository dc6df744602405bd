"""Makes finished shards again, to test on this machine that a job repeats."""

import hashlib
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from maya_batch.corpus.audio import decode
from maya_batch.corpus.frozen import read_span, thaw
from maya_batch.corpus.layout import REJECTED
from maya_batch.corpus.reader import Corpus, ShardFile, read_rows
from maya_batch.corpus.receipts import Receipt
from maya_batch.corpus.tally import problem_kind
from maya_batch.engines.base import Setup
from maya_batch.errors import InputError, MayaBatchError
from maya_batch.job import Job
from maya_batch.resume.bound_settings import check_revisions, job_of, with_curated_limit
from maya_batch.running.bisection import ENGINE_ERROR
from maya_batch.synthesis.task import Task, TaskError
from maya_batch.wording import counted, listed
from maya_batch.workers.processes import ProcessWorker


@dataclass(frozen=True)
class ReplayResult:
    """One shard, made again."""

    receipt: Receipt
    device: str | None
    different: list[str]
    """The ids of rows whose samples are not the same."""
    other_version: int | None = None
    """This engine's version, if it is not the shard's. The shard was then not made again."""

    def __str__(self) -> str:
        shard, rows = f"shard {self.receipt.index}", counted(self.receipt.span.rows, "row")
        if self.other_version is not None:
            made_by = self.receipt.engine_version or 1
            which = "an earlier" if made_by < self.other_version else "a later"
            return (
                f"{shard}: made by {which} version of the engine ({made_by}; this is "
                f"{self.other_version}), so it cannot be compared"
            )
        if not self.different:
            return f"{shard}: the same audio in its {rows}"
        moved = f" It was made on {self.receipt.device}, and this is {self.device}."
        return (
            f"{shard}: different audio in {len(self.different):,} of {rows}: "
            f"{listed(self.different, 10)}." + moved * (self.device != self.receipt.device)
        )


def replay(corpus: Corpus, count: int, overrides: Mapping[str, Any]) -> Iterator[ReplayResult]:
    """Make `count` shards again, spread over the corpus, and write nothing into it.

    `overrides` are settings that say where the model is now.
    """
    receipts = _choose(corpus, count)
    job = replace(job_of(corpus.state, str(corpus.root)), proof=False, **overrides)
    for batch_size in dict.fromkeys(receipt.batch_size for receipt in receipts):
        sized = replace(job, batch_size=batch_size)
        with closing(ProcessWorker(gpu=None)) as worker:
            setup = worker.prepare(sized)
            check_revisions(sized, corpus.state, setup)
            for receipt in receipts:
                if receipt.batch_size == batch_size:
                    yield _replay(corpus, receipt, sized, setup, worker)


def _choose(corpus: Corpus, count: int) -> list[Receipt]:
    """Pick shards spread over the corpus, leaving out any that was made in several batches."""
    stale = set(corpus.unfinished())
    whole = [
        receipt
        for index, receipt in corpus.receipts.items()
        if not (index in stale or receipt.spliced or corpus.ledger.lost_files(receipt))
        if receipt.files
    ]
    if not whole or corpus.state.work is None:
        raise InputError(
            f"{corpus.root} has no shard to replay. It needs a shard that is here and was made in "
            "one go, in a corpus that is not a join of several."
        )
    count = min(count, len(whole))
    return [whole[number * len(whole) // count] for number in range(count)]


def _replay(
    corpus: Corpus, receipt: Receipt, job: Job, setup: Setup, worker: ProcessWorker
) -> ReplayResult:
    if receipt.engine_version != setup.engine_version:
        return ReplayResult(receipt, setup.device, [], setup.engine_version)
    state = corpus.state
    scripts = thaw(read_span(corpus.layout, receipt.span), state.plan.clips)
    job = with_curated_limit(job, receipt.curated_max_cer)
    task = Task(job, setup.revisions, scripts, engine_errors=_engine_errors(corpus, receipt))
    with tempfile.TemporaryDirectory() as name:
        try:
            result = worker.run_task(task, Path(name), lambda _: None).result()
        except TaskError as error:
            raise MayaBatchError(f"Shard {receipt.index} cannot be replayed: {error}") from error
        now = _sample_digests(result.staged.files_in(Path(name)))
    before = _sample_digests(corpus.files(receipt.index).values())
    return ReplayResult(
        receipt, result.device, [s.id for s in scripts if now[s.id] != before.get(s.id)]
    )


def _engine_errors(corpus: Corpus, receipt: Receipt) -> dict[str, str]:
    if REJECTED not in receipt.files:
        return {}
    rows = read_rows(corpus.files(receipt.index)[REJECTED], ["id", "problem"])
    found = {row["id"]: row["problem"] for row in rows}
    found |= {row: decision.checks_found for row, decision in receipt.decisions.items()}
    return {row: text for row, text in found.items() if problem_kind(text or "") == ENGINE_ERROR}


def _sample_digests(files: Iterable[ShardFile]) -> dict[str, bytes | None]:
    """A digest of each row's samples. Another FLAC library may pack them differently."""
    return {
        row["id"]: row["audio"] and hashlib.sha256(decode(row["audio"]["bytes"])[0].data).digest()
        for file in files
        for row in read_rows(file, ["id", "audio"])
    }
