"""Makes or resumes a corpus: from a job to committed shards."""

import time
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any

from maya_batch.corpus.card import CONSENT_NOTICE
from maya_batch.corpus.files import writing_to
from maya_batch.corpus.mend import finish_commits
from maya_batch.corpus.paths import public_name
from maya_batch.corpus.reader import Corpus
from maya_batch.engines.base import Engine
from maya_batch.job import Job
from maya_batch.planning.hours import NEAR_ENOUGH
from maya_batch.planning.speed_record import Speed, record_speed
from maya_batch.resume.opening import OpenedJob, open_job
from maya_batch.resume.pending import PendingShard, pending_shards
from maya_batch.resume.shard_limits import ShardLimits
from maya_batch.running.coordinator import Coordinator
from maya_batch.running.host import check_disk, prevent_sleep
from maya_batch.running.hours import end_rounds, hours_lines, shares_reached
from maya_batch.running.in_flight import rows_in_flight, small_shards_notice
from maya_batch.running.log import RunLog
from maya_batch.running.progress import Progress
from maya_batch.running.remarks import Remarks
from maya_batch.running.result import Result, RunTotals, missing_notice
from maya_batch.running.steady import steady_state
from maya_batch.settings import JobSource, load_job
from maya_batch.wording import counted
from maya_batch.workers import workers_for
from maya_batch.workers.base import Workers

__all__ = ["Result", "run", "run_job"]

_MOST_TOP_UPS = 8
_STAGES = ("planning", "loading", "generation", "checks", "encoding", "writing", "commit", "wall")


def run(source: JobSource, *, progress: bool = True, **flags: Any) -> Result:
    """Make or resume a corpus, as `maya-batch run` does. `flags` are its flags, with underscores.

    Raises `MayaBatchError` where the command would end with status 1 or 2. With `progress` off,
    nothing is printed; the log is kept either way.
    """
    return run_job(load_job(source, **flags), progress=progress)


def run_job(job: Job, *, engine: Engine | None = None, progress: bool = True) -> Result:
    """Run `job`. A loaded `engine` is driven from this thread, in place of the job's workers."""
    log, totals = RunLog(verbose=progress), RunTotals()
    try:
        with prevent_sleep():
            corpus, shares = _make_rounds(job, engine, log, totals)
    except BaseException as error:
        log.note("Stopped", error)
        raise
    result = _result(corpus, totals, shares)
    log.say("\n".join([result.summary(), *hours_lines(job, shares)]))
    _record_speed(job, corpus, result)
    if job.has_recogniser:
        from maya_batch.quality.inspector import unchecked_notice  # slow to import

        if notice := unchecked_notice(corpus.tally.unscored_by_lang):
            log.say(notice)
    elif (limit := corpus.state.curated_max_cer) is not None and result.made.rows:
        log.say(
            f"Warning: this job has no recogniser, so its new takes are not held to --max-cer "
            f"{limit:g}. Run `maya-batch score`, then `maya-batch curate --max-cer {limit:g}`."
        )
    return result


def _make_rounds(
    job: Job, engine: Engine | None, log: RunLog, totals: RunTotals
) -> tuple[Corpus, dict[str, float]]:
    """Make all that is planned. While `--hours` are short and rows can be added, go round again.

    Returns the corpus, and the share of each target that it has.
    """
    shards = 0
    with ExitStack() as run_scope:
        for top_up in (False, *[True] * _MOST_TOP_UPS):
            began, say = time.perf_counter(), log.say_if_new if top_up else log.say
            with closing(workers_for(job, engine, log.say)) as workers:
                with run_scope.pop_all():  # the last round keeps the run alive until this one does
                    opened = open_job(job, workers.prepare, say, run_scope, top_up)
                log.begin(opened.layout.log)
                totals.add_round(RunTotals(seconds={"planning": time.perf_counter() - began}))
                totals.add_round(_make_shards(opened, workers, log))
                corpus = _publish_commits(opened)
            shares = shares_reached(job, corpus)
            is_short = min(shares.values(), default=1) < 1 - NEAR_ENOUGH
            if job.part or not is_short or (top_up and shards == len(corpus.receipts)):
                break
            shards = len(corpus.receipts)
            job = replace(job, redo_rejected=False, redo_changed=False)
        end_rounds(corpus)
    return corpus, shares


def _record_speed(job: Job, corpus: Corpus, result: Result) -> None:
    made, work = result.made.audio_seconds, corpus.state.work
    if made and work:
        whole = made / result.seconds["wall"]
        speed = result.steady.audio_seconds_per_second if result.steady else whole
        record_speed(job, Speed(speed, made, public_name(job.model), work.device, work.batch_size))


def _make_shards(opened: OpenedJob, workers: Workers, log: RunLog) -> RunTotals:
    corpus = _publish_commits(opened)
    pending = list(pending_shards(opened.job, opened.state, opened.ledger))
    if not pending:
        return RunTotals()
    (remarks := Remarks(opened, log)).add(opened.setup.notices)
    for notice in _notices(opened, corpus, pending):
        log.say(notice)
    if opened.job.hours and not opened.job.part:
        log.say_if_new("--hours is reached in rounds: each is measured before more rows are added.")
    with Progress(opened, corpus, log) as progress:
        coordinator = Coordinator(opened, pending, corpus.tally, log, progress, remarks)
        coordinator.run(workers)
    return coordinator.totals


def _publish_commits(opened: OpenedJob) -> Corpus:
    with writing_to(opened.layout.root):
        return finish_commits(opened.layout, opened.ledger)


def _notices(opened: OpenedJob, corpus: Corpus, pending: list[PendingShard]) -> list[str]:
    job, state, lost = opened.job, opened.state, corpus.lost_files()
    assert state.work
    limits = ShardLimits.later(job, state.settings)
    notices = [
        state.cloned and CONSENT_NOTICE,
        f"To make: {len(pending):,} of {counted(len(state.plan.shards), 'shard')}, of up to "
        f"{counted(max(shard.span.rows for shard in pending), 'row')}, on {state.work.device} in "
        f"{job.precision} with a batch of {state.work.batch_size:,}.",
        job.part
        and f"Parts on other kinds of machine need {limits.flags()} --precision {job.precision} "
        "to agree with this one.",
        job.workers > len(pending)
        and "Some workers will have no shard. A lower --shard-size or --shard-seconds makes more.",
        _overgrown_notice(pending, limits),
        small_shards_notice(opened.setup, pending),
        _version_notice(corpus, opened.setup.engine_version),
        lost and not job.redo_missing and missing_notice(lost),
        check_disk(opened.layout.root, state.plan, pending, rows_in_flight(opened.setup)),
    ]
    return [notice for notice in notices if isinstance(notice, str)]


def _version_notice(corpus: Corpus, version: int) -> str | None:
    if not (others := [made_by for made_by in corpus.engine_versions() if made_by != version]):
        return None
    which = "an earlier" if others[0] < version else "a later"
    return (
        f"This corpus has shards from {which} version of the engine ({others[0]}; this is "
        f"{version}). They stay as they are. Rows not yet made may get another take than that "
        "version would have given."
    )


def _overgrown_notice(pending: list[PendingShard], limits: ShardLimits) -> str | None:
    """A warning for shards whose rows were edited into much longer ones."""
    sizes = [s.span.expected_seconds for s in pending if s.span.rows > 1]
    if not limits.shard_seconds or max(sizes, default=0) <= 2 * limits.shard_seconds:
        return None
    return (
        f"Warning: changed rows stay in their shard, and one now holds {max(sizes):,.0f} s of "
        f"speech against a limit of {limits.shard_seconds:,}. Rows with new ids get new shards."
    )


def _result(corpus: Corpus, totals: RunTotals, shares: dict[str, float]) -> Result:
    tally, skipped = corpus.tally, corpus.state.plan.skipped
    return Result(
        output=corpus.root,
        rows=tally.rows,
        rejected=tally.rejected,
        skipped=skipped.rows if skipped else 0,
        audio_seconds=tally.audio_seconds,
        stop_reasons=tally.stop_reasons,
        problems=tally.problems,
        missing=corpus.lost_files(),
        shards_left=len(corpus.unfinished()),
        made=totals.made,
        retries=totals.retries,
        figures=totals.figures,
        seconds=dict.fromkeys(_STAGES, 0.0) | totals.seconds,
        steady=steady_state(totals.shared_commits),
        hours_reached=shares,
    )
