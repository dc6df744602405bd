"""Admits a job to its folder: checks everything first, and only then writes the state."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from maya_batch.corpus.files import writing_to
from maya_batch.corpus.layout import Layout
from maya_batch.corpus.locks import live_runs, lock, sweep, workspace
from maya_batch.corpus.receipts import Ledger
from maya_batch.corpus.state import SPEAKER_ENCODER, Model, Plan, State, load_state, save_state
from maya_batch.corpus.writer import write_skipped
from maya_batch.engines import family
from maya_batch.engines.base import Setup
from maya_batch.errors import InputError, MayaBatchError
from maya_batch.job import Job
from maya_batch.manifest.record import place
from maya_batch.planning import Planner, format_findings
from maya_batch.resume import bound_settings, replanning
from maya_batch.resume.pending import redo_round
from maya_batch.resume.spool import Spool
from maya_batch.wording import counted, listed, printable


@dataclass(frozen=True)
class OpenedJob:
    """A corpus that is ready to be worked on."""

    job: Job
    """With the recorded and default settings filled in."""
    layout: Layout
    state: State
    ledger: Ledger
    workspace: Path


def open_job(
    job: Job, prepare: Callable[[Job], Setup], say: Callable[[str], None], run: ExitStack
) -> OpenedJob:
    """Create or resume the corpus of `job`. The run counts as alive until `run` is closed."""
    assert job.output
    layout = Layout.at(job.output)
    with writing_to(layout.root), ExitStack() as scratch:
        if layout.is_foreign():
            raise InputError(
                f"{job.output} already exists and is not a corpus. It was left alone: "
                "choose a new or empty folder with -o."
            )
        opening = _Opening(job, layout, prepare, say, scratch)
        opening.check()
        layout.create()
        with lock(layout, "state"):
            state = opening.install()
            sweep(layout)
            staging = run.enter_context(workspace(layout))
    return OpenedJob(_as_workers_get_it(job, state), layout, state, opening.ledger, staging)


def _as_workers_get_it(job: Job, state: State) -> Job:
    """On a cluster, a default batch size is each device's own."""
    assert state.work
    fixed = state.work.batch_size_given or not job.dask
    batch_size = state.work.batch_size if fixed else None
    return replace(bound_settings.resumed(job, state), batch_size=batch_size, voices=())


def _default_shard_size(shard_seconds: float, row_seconds: float) -> int:
    """The rows that hold about `shard_seconds` of speech, to two figures."""
    return max(1, int(float(f"{shard_seconds / row_seconds:.2g}")))


class _Opening:
    """`check` writes nothing and may take minutes. `install` is quick, and runs under a lock."""

    def __init__(
        self,
        job: Job,
        layout: Layout,
        prepare: Callable[[Job], Setup],
        say: Callable[[str], None],
        scratch: ExitStack,
    ) -> None:
        self._job = job
        self._layout = layout
        self._prepare = prepare
        self._say = say
        self._scratch = scratch
        self._spool: Spool | None = None
        self._bound = False
        self.ledger = Ledger(layout)

    def check(self) -> None:
        """Refuse a changed setting before reading the manifest, and bad rows before a download."""
        stored = self._stored()
        if stored and self._binds():
            self._bound = True
            self._setup = self._prepare_again(self._job, stored)
        self._info = family(self._job.model).describe(self._job.model)
        self._planner = Planner(self._job, self._info)
        self._source = bound_settings.source_key(self._job, self._planner.source_digest())
        if stored and self._is_current(stored):
            needs_encoder = bound_settings.uses_speaker_encoder(stored)
        else:
            self._read_source()
            needs_encoder = self._planner.needs_speaker_encoder
        self._say(f"Model: {printable(self._job.model)}. Licence: {self._info.licence}")
        job = bound_settings.with_speaker_encoder(self._job, needs_encoder)
        if not (stored and self._bound):
            self._setup = self._prepare(job)
        elif needs_encoder and SPEAKER_ENCODER not in self._setup.revisions:
            self._setup = self._prepare_again(job, stored)

    def install(self) -> State:
        """Look again, as another run may have got here first, and store what has changed."""
        stored = self._stored()
        if stored and (self._bound or self._binds()):
            if (state := self._resume(stored)) != stored:
                save_state(self._layout, state)
            return state
        save_state(self._layout, state := self._begin(stored))
        used = {self._layout.plan / span.file for span in state.plan.shards}
        for abandoned in set(self._layout.plan.iterdir()) - used:
            abandoned.unlink()
        return state

    def _stored(self) -> State | None:
        return load_state(self._layout) if self._layout.state.exists() else None

    def _binds(self) -> bool:
        """A corpus with nothing made and nobody at work may start over with any settings."""
        shards = self._layout.root.glob("*/train-*.parquet")
        return bool(self.ledger.receipts() or any(shards) or live_runs(self._layout))

    def _is_current(self, state: State) -> bool:
        return replanning.is_current(self._layout, state.plan, self._source)

    def _prepare_again(self, job: Job, state: State) -> Setup:
        bound_settings.check_settings(self._job, state)
        speech_only = replace(job, asr=None, asr_by_lang={})  # the first run tried those
        try:
            setup = self._prepare(bound_settings.resumed(speech_only, state))
        except MayaBatchError as error:
            if renamed := bound_settings.renamed_parts(self._job, state):
                raise bound_settings.refusal(self._job, renamed) from error
            raise
        bound_settings.check_model(self._job, state, setup)
        return setup

    def _read_source(self) -> Spool:
        if self._spool is None:
            self._say(f"Reading {place(self._job.source)}")
            self._spool = self._scratch.enter_context(closing(Spool(self._layout.root)))
            self._spool.fill(self._planner)
            if findings := format_findings(self._planner.summary):
                self._say(findings)
        return self._spool

    def _begin(self, abandoned: State | None) -> State:
        setup = self._setup
        plan, shard_size = self._first_plan(abandoned)
        job = replace(self._job, precision=setup.precision, shard_size=shard_size)
        model = Model(job.model, self._info.licence, dict(setup.revisions), setup.frame_seconds)
        work = bound_settings.work_of(job, setup, None)
        return State(
            setup.sample_rate,
            (model,),
            bound_settings.settings_of(job),
            plan,
            work,
            bool(plan.clips),
        )

    def _first_plan(self, abandoned: State | None) -> tuple[Plan, int]:
        """A run that was killed before its first shard has left a plan that may still serve."""
        if abandoned and self._is_current(abandoned):
            shards = abandoned.plan.shards
            seconds = sum(s.expected_seconds for s in shards) / sum(s.rows for s in shards)
            if (size := self._shard_size(seconds)) == abandoned.settings["shard_size"]:
                return abandoned.plan, size
        spool = self._read_source()
        size = self._shard_size(spool.mean_speech_seconds)
        difference = replanning.compare(self._layout, (), spool)
        return self._write_plan(Plan(None, ()), difference, size), size

    def _shard_size(self, row_seconds: float) -> int:
        return self._job.shard_size or _default_shard_size(self._setup.shard_seconds, row_seconds)

    def _resume(self, state: State) -> State:
        bound_settings.check_settings(self._job, state)
        bound_settings.check_model(self._job, state, self._setup)
        assert state.work
        plan, changes = (state.plan, []) if self._is_current(state) else self._replan(state)
        job = bound_settings.resumed(self._job, state)
        work = bound_settings.work_of(job, self._setup, state.work)
        changes += bound_settings.work_changes(state.work, work)
        for change in changes:
            self._say(f"Recorded: {change}")
        if SPEAKER_ENCODER in self._setup.revisions and not bound_settings.uses_speaker_encoder(
            state
        ):
            state = replace(
                state,
                models=(replace(state.models[0], revisions=dict(self._setup.revisions)),),
                settings={**state.settings, SPEAKER_ENCODER: self._job.speaker_encoder},
            )
        made = counted(len(self.ledger.receipts()), "shard")
        return replace(
            state,
            plan=plan,
            work=work,
            cloned=state.cloned or bool(plan.clips),
            redo_round=redo_round(job, state, self.ledger),
            history=(*state.history, *(f"After {made}: {change}" for change in changes)),
        )

    def _replan(self, state: State) -> tuple[Plan, list[str]]:
        spool = self._read_source()
        difference = replanning.compare(self._layout, state.plan.shards, spool)
        changes = difference.describe()
        if clips := replanning.changed_clips(state.plan.clips, spool.clips):
            changes.insert(0, f"reference clip changed: {listed(map(_short_path, clips))}")
        listing = "".join(f"  {change}\n" for change in changes)
        if (clips or difference.touches(self.ledger.receipts())) and not self._job.redo_changed:
            raise InputError(
                f"{place(self._job.source)} no longer matches {self._job.output}:\n{listing}"
                "Nothing was changed. Add --redo-changed to make the changed rows again and drop "
                "the removed ones, or undo the change, or choose another folder with -o."
            )
        if difference.shards and live_runs(self._layout):
            raise InputError(
                f"Another run is at work on {self._job.output}, and its rows differ:\n{listing}"
                "Stop that run first."
            )
        return self._write_plan(state.plan, difference, state.settings["shard_size"]), changes

    def _write_plan(self, old: Plan, difference: replanning.PlanDiff, shard_size: int) -> Plan:
        spool = self._read_source()
        shards = replanning.write_spans(self._layout, old.shards, spool, difference, shard_size)
        skipped = write_skipped(self._layout, spool.skipped(), self._setup.sample_rate)
        return Plan(self._source, shards, spool.expected_bytes, spool.clips, skipped)


def _short_path(path: str) -> str:
    return str(Path(*Path(path).parts[-2:]))
