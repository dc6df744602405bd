"""Opens a job's folder: checks everything first, and only then writes the state."""

from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from maya_batch.corpus.card_reader import read_card
from maya_batch.corpus.copies import is_copy
from maya_batch.corpus.files import writing_to
from maya_batch.corpus.layout import CorpusLayout
from maya_batch.corpus.locks import live_runs, lock, remove_stale_staging, workspace
from maya_batch.corpus.mend import mend_receipts
from maya_batch.corpus.paths import check_new_folder, loading_notice
from maya_batch.corpus.receipts import Ledger
from maya_batch.corpus.schema import FORMAT_VERSION
from maya_batch.corpus.state import State, load_state, save_state
from maya_batch.engines import family
from maya_batch.engines.base import Setup
from maya_batch.errors import InputError, MayaBatchError
from maya_batch.job import Job
from maya_batch.resume import bound_settings
from maya_batch.resume.next_state import CheckedJob, first_state, resumed_state
from maya_batch.resume.source import Source
from maya_batch.resume.standing import check_hours, standing_of
from maya_batch.wording import printable

Prepare = Callable[[Job], Setup]
"""Fetches a job's models where they will run."""

Say = Callable[[str], None]


@dataclass(frozen=True)
class OpenedJob:
    """A job whose corpus is ready to be worked on."""

    job: Job
    """With the recorded and default settings filled in."""
    setup: Setup
    """As this run prepared it. Each of its workers must have the same revisions."""
    layout: CorpusLayout
    state: State
    ledger: Ledger
    workspace: Path


class _PlanMoved(Exception):
    """Another run changed the plan while this one chose rows to add to it."""


def open_job(
    job: Job, prepare: Prepare, say: Say, run_scope: ExitStack, top_up: bool = False
) -> OpenedJob:
    """Create or resume the corpus of `job`. The run counts as alive until `run_scope` is closed.

    With `top_up`, the plan gains the rows that its `--hours` still need.
    """
    while True:
        with suppress(_PlanMoved):
            return _open(job, prepare, say, run_scope, top_up)


def _open(job: Job, prepare: Prepare, say: Say, run_scope: ExitStack, top_up: bool) -> OpenedJob:
    assert job.output
    layout = CorpusLayout.at(job.output)
    ledger = Ledger(layout)
    with writing_to(layout.root), ExitStack() as cleanup:
        # 1. Refuse a changed setting or other weights, before the source is read.
        _refuse_foreign_folder(job, layout)
        if stored := _stored_state(layout):
            mend_receipts(layout, stored, ledger, say)
        else:
            check_new_folder(layout.root)
        if notice := loading_notice(layout.root):
            say(f"Warning: {notice}")
        bound = stored if stored and _is_bound(layout, ledger) else None
        check_hours(job, bound)
        setup = _prepare_as_recorded(job, bound, prepare) if bound else None

        # 2. Refuse bad rows, before anything is downloaded for them.
        info = family(job.model).describe(job.model)
        version = bound.format if bound else FORMAT_VERSION
        standing = standing_of(job, layout, bound, top_up)
        source = cleanup.enter_context(closing(Source(job, info, layout, say, version, standing)))
        job = replace(job, components=_needed_components(source, stored))

        # 3. Fetch whatever weights step 1 did not.
        say(f"Model: {printable(job.model)}. Licence: {info.licence}")
        if setup is None or set(job.components) - setup.revisions.keys():
            setup = _prepare_as_recorded(job, bound, prepare) if bound else prepare(job)

        # 4. Write. The steps above may take minutes; this one is quick, and holds the lock.
        layout.create()
        with lock(layout, "state"):
            checked = CheckedJob(job, info.licence, setup, source, layout, ledger)
            state = _save_next_state(checked, bound, say)
            remove_stale_staging(layout)
            staging = run_scope.enter_context(workspace(layout))
    return OpenedJob(_job_for_workers(job, state, setup), setup, layout, state, ledger, staging)


def _refuse_foreign_folder(job: Job, layout: CorpusLayout) -> None:
    if is_copy(layout) and read_card(layout.card):
        raise InputError(
            f"{job.output} is a copy of a corpus without its .state folder, so a run cannot add to "
            "it. It was left alone: run the job on the original, or choose a new folder with -o."
        )
    if layout.is_foreign():
        raise InputError(
            f"{job.output} already exists and is not a corpus. It was left alone: "
            "choose a new or empty folder with -o."
        )


def _stored_state(layout: CorpusLayout) -> State | None:
    return load_state(layout) if layout.state.exists() else None


def _is_bound(layout: CorpusLayout, ledger: Ledger) -> bool:
    """Whether the stored settings bind: a corpus with no shard and no live run may start over."""
    shards = layout.root.glob("*/train-*.parquet")
    return bool(ledger.receipts() or any(shards) or live_runs(layout))


def _prepare_as_recorded(job: Job, state: State, prepare: Prepare) -> Setup:
    """Prepare the model with the corpus's settings, refusing a job or weights that differ."""
    bound_settings.check_settings(job, state)
    try:
        setup = prepare(bound_settings.with_recorded_settings(job, state))
    except MayaBatchError as error:
        if renamed := bound_settings.renamed_weights(job, state):
            raise bound_settings.refusal(job, renamed) from error
        raise
    bound_settings.check_revisions(job, state, setup)
    return setup


def _needed_components(source: Source, stored: State | None) -> tuple[str, ...]:
    """The weights that the rows need. This reads the source, unless the stored plan is current."""
    if stored and source.matches(stored.plan):
        return bound_settings.recorded_components(stored)
    return source.read().components


def _save_next_state(checked: CheckedJob, bound: State | None, say: Say) -> State:
    """Store the state that this run works from. It looks again, as another run may have begun."""
    layout = checked.layout
    stored = _stored_state(layout)
    if stored and (bound or _is_bound(layout, checked.ledger)):
        if (checked.job.hours or stored.hours) and not (bound and bound.plan == stored.plan):
            raise _PlanMoved
        if (state := resumed_state(checked, stored, say)) != stored:
            save_state(layout, state)
        return state
    save_state(layout, state := first_state(checked, abandoned=stored))
    used = {layout.plan / span.file for span in state.plan.shards}
    for unused in set(layout.plan.iterdir()) - used:
        unused.unlink()
    return state


def _job_for_workers(job: Job, state: State, setup: Setup) -> Job:
    """`job` with the corpus's settings.

    A default batch size is each device's own on a cluster, and wherever it changes no audio.
    """
    assert state.work
    fixed = state.work.batch_size_given or not (job.dask or setup.batch_invariant)
    batch_size = state.work.batch_size if fixed else None
    job = bound_settings.with_recorded_settings(job, state)
    job = bound_settings.with_curated_limit(job, state.curated_max_cer)
    return replace(job, batch_size=batch_size, voices=(), rows=None)
