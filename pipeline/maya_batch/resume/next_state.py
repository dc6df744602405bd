"""Works out a corpus's state for a run: the first one, or the stored one brought up to date."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from maya_batch.corpus.layout import CorpusLayout
from maya_batch.corpus.locks import live_runs
from maya_batch.corpus.receipts import Ledger
from maya_batch.corpus.schema import FORMAT_VERSION
from maya_batch.corpus.state import DeviceSettings, ModelRecord, Plan, PlanSpan, State
from maya_batch.corpus.writer import write_skipped
from maya_batch.engines.base import Setup
from maya_batch.errors import InputError
from maya_batch.job import Job
from maya_batch.manifest.record import place
from maya_batch.resume import bound_settings, replanning
from maya_batch.resume.pending import check_rows_can_change, own_shards, redo_round
from maya_batch.resume.shard_limits import ShardLimits, lowered_keys
from maya_batch.resume.source import Source
from maya_batch.settings.table import LATE_REVISION, keys_with
from maya_batch.wording import counted, listed


@dataclass(frozen=True)
class CheckedJob:
    """A job whose source and model are fit to run, and the folder that it is for."""

    job: Job
    licence: str
    setup: Setup
    source: Source
    layout: CorpusLayout
    ledger: Ledger


def first_state(checked: CheckedJob, abandoned: State | None) -> State:
    """The state of a new corpus. `abandoned` is that of a run which ended before any shard."""
    setup = checked.setup
    limits = ShardLimits.first(checked.job, setup.shard_seconds)
    plan = _first_plan(checked, abandoned, limits)
    job = replace(checked.job, precision=setup.precision)
    return State(
        sample_rate=setup.sample_rate,
        models=(
            ModelRecord(job.model, checked.licence, dict(setup.revisions), setup.frame_seconds),
        ),
        settings=bound_settings.settings_of(job) | vars(limits),
        plan=plan,
        work=_device_settings(job, setup, None),
        cloned=bool(plan.clips),
        hours=job.hours,
        more_rounds=bool(job.hours) and not job.part,
    )


def resumed_state(checked: CheckedJob, state: State, say: Callable[[str], None]) -> State:
    """`state` with what this run changes. Raises `InputError` for what it may not."""
    bound_settings.check_settings(checked.job, state)
    bound_settings.check_revisions(checked.job, state, checked.setup)
    lowered = {key: getattr(checked.job, key) for key in lowered_keys(checked.job, state.settings)}
    plan, changes = _next_plan(checked, state, cut_again=bool(lowered))
    for key, value in lowered.items():
        changes.append(bound_settings.describe_change(key, state.settings.get(key), value))
    state = replace(state, settings={**state.settings, **lowered})
    assert state.work
    job = bound_settings.with_recorded_settings(checked.job, state)
    device = _device_settings(job, checked.setup, state.work)
    changes += _device_changes(state.work, device)
    for change in changes:
        say(f"Recorded: {change}")
    may_add = job.hours != state.hours or plan != state.plan
    made = counted(len(checked.ledger.receipts()), "shard")
    return replace(
        _with_revisions(state, job, checked.setup),
        plan=plan,
        work=device,
        cloned=state.cloned or bool(plan.clips),
        hours=job.hours,
        more_rounds=bool(job.hours) and not job.part and (state.more_rounds or may_add),
        redo_round=redo_round(job, state, checked.ledger),
        history=(*state.history, *(f"After {made}: {change}" for change in changes)),
    )


def _first_plan(checked: CheckedJob, abandoned: State | None, limits: ShardLimits) -> Plan:
    """The abandoned plan serves if its rows and its limits still fit."""
    if (
        abandoned
        and abandoned.format == FORMAT_VERSION
        and checked.source.matches(abandoned.plan)
        and ShardLimits.later(Job(""), abandoned.settings) == limits
    ):
        return abandoned.plan
    spool = checked.source.read()
    diff = replanning.compare(checked.layout, (), spool)
    shards = replanning.write_spans(checked.layout, (), spool, diff, limits)
    return _plan_of(checked, shards, FORMAT_VERSION)


def _next_plan(checked: CheckedJob, state: State, cut_again: bool) -> tuple[Plan, list[str]]:
    """The plan for the source as it is now, and a line for each change."""
    if cut_again:
        _check_shards_may_be_cut(checked)
    elif checked.source.matches(state.plan):
        return state.plan, []
    job, spool = checked.job, checked.source.read()
    diff = replanning.compare(checked.layout, state.plan.shards, spool)
    changes = diff.describe()
    if clips := replanning.changed_clips(state.plan.clips, spool.clips):
        changes.insert(0, f"reference clip changed: {listed(map(_short_path, clips))}")
    listing = "".join(f"  {change}\n" for change in changes)
    if (clips or diff.touches(checked.ledger.receipts())) and not job.redo_changed:
        raise InputError(
            f"{place(job.source)} no longer matches {job.output}:\n{listing}"
            "Nothing was changed. Add --redo-changed to update the changed rows and drop the "
            "removed ones: a row is spoken again only if its sound depends on the change. "
            "Or undo the change, or choose another folder with -o."
        )
    if diff.shards and live_runs(checked.layout):
        raise InputError(
            f"Another run is at work on {job.output}, and its rows differ:\n{listing}"
            "Stop that run first."
        )
    old, limits = state.plan.shards, _later_limits(checked, state)
    receipts = checked.ledger.receipts()
    for index in sorted(diff.shards.intersection(receipts, own_shards(job, state))):
        check_rows_can_change(receipts[index], job, checked.ledger)
    movable = range(len(old)) if cut_again else () if job.part else diff.shards
    to_cut = set(movable).difference(receipts)
    shards = replanning.write_spans(checked.layout, old, spool, diff, limits, to_cut)
    return _plan_of(checked, shards, state.format), changes


def _check_shards_may_be_cut(checked: CheckedJob) -> None:
    if checked.job.part:
        raise InputError(
            "A part cannot make its shards smaller, as the other parts would no longer agree with "
            "it. Nothing was changed. Merge the parts, and finish that corpus with the lower limit."
        )
    if live_runs(checked.layout):
        raise InputError(
            f"Another run is at work on {checked.job.output}, with larger shards. "
            "Stop that run first."
        )


def _later_limits(checked: CheckedJob, state: State) -> ShardLimits:
    """The limits on new shards. Earlier versions recorded even a default as a number of rows."""
    job = checked.job
    limits = ShardLimits.later(job, state.settings)
    if "shard_seconds" in state.settings or job.shard_size or job.shard_seconds or job.part:
        return limits
    return replace(
        ShardLimits.first(job, checked.setup.shard_seconds), shard_size=limits.shard_size
    )


def _plan_of(checked: CheckedJob, shards: tuple[PlanSpan, ...], version: int) -> Plan:
    spool = checked.source.read()
    skipped = write_skipped(checked.layout, spool.skipped(), checked.setup.sample_rate, version)
    return Plan(checked.source.key, shards, spool.expected_bytes, spool.clips, skipped)


def _with_revisions(state: State, job: Job, setup: Setup) -> State:
    """`state` with the revisions that were just found, and the names of weights that now join."""
    model = state.models[0]
    gained = setup.revisions.keys() - model.revisions.keys()
    joining = {key: getattr(job, key) for key in keys_with(LATE_REVISION) if key in gained}
    return replace(
        state,
        models=(replace(model, revisions=dict(setup.revisions)),),
        settings={**state.settings, **joining},
    )


def _device_settings(job: Job, setup: Setup, before: DeviceSettings | None) -> DeviceSettings:
    """How `job` will run.

    A default batch size that shapes the audio stands for as long as device and memory do.
    """
    given = job.batch_size is not None
    stands = before and (before.device, before.memory_gb) == (setup.device, job.memory_gb)
    if before and stands and not (given or setup.batch_invariant):
        return before
    return DeviceSettings(setup.device, setup.batch_size, given, job.memory_gb)


def _device_changes(before: DeviceSettings, after: DeviceSettings) -> list[str]:
    return [
        bound_settings.describe_change(key, getattr(before, key), value)
        for key, value in vars(after).items()
        if value != getattr(before, key) and key != "batch_size_given"
    ]


def _short_path(path: str) -> str:
    return str(Path(*Path(path).parts[-2:]))
