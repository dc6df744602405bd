"""Which settings a corpus is bound to, and what a later run of it may change."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from maya_batch.corpus.frozen import digest_of, voice_identity
from maya_batch.corpus.state import (
    SPEAKER_ENCODER,
    DeviceSettings,
    State,
)
from maya_batch.engines.base import Sampling, Setup
from maya_batch.engines.cloning import DEFAULT_SPEAKER_ENCODER
from maya_batch.errors import InputError
from maya_batch.job import Job
from maya_batch.settings import SAMPLING_KEYS
from maya_batch.settings.table import FIXED, FIXED_DEFAULT, LATE_REVISION, REVISION, ROWS, keys_with
from maya_batch.wording import printable


def settings_of(job: Job) -> dict[str, Any]:
    """The settings that decide a corpus's rows and audio, as they are stored."""
    values = vars(job) | vars(job.sampling)
    settings = {
        key: values[key] for key in keys_with(REVISION, LATE_REVISION, FIXED_DEFAULT, FIXED)
    }
    stored: dict[str, Any] = json.loads(json.dumps(settings, default=dict))
    return stored


def job_of(state: State, output: str) -> Job:
    """A job that speaks the frozen plan as the corpus's own runs did."""
    settings = dict(state.settings)
    sampling = Sampling(**{key: settings.pop(key, None) for key in SAMPLING_KEYS})
    memory_gb = state.work.memory_gb if state.work else None
    job = Job("", output, sampling=sampling, memory_gb=memory_gb, **settings)
    return with_speaker_encoder(job, uses_speaker_encoder(state))


def uses_speaker_encoder(state: State) -> bool:
    """Whether the corpus is bound to one."""
    return SPEAKER_ENCODER in state.models[0].revisions


def with_speaker_encoder(job: Job, needed: bool) -> Job:
    """`job` naming its speaker encoder if that is `needed`, so that preparing it fetches one."""
    default = DEFAULT_SPEAKER_ENCODER if needed else None
    return replace(job, speaker_encoder=job.speaker_encoder or default)


def source_key(job: Job, source_digest: str | None) -> str | None:
    """A digest of all that planning reads, apart from the clips that rows name."""
    if source_digest is None:
        return None
    unread = keys_with(FIXED_DEFAULT)
    settings = {key: value for key, value in settings_of(job).items() if key not in unread}
    reading = [getattr(job, key) for key in keys_with(ROWS) if key != "clips"]  # now in `voices`
    voices = [(voice_identity(voice), voice.langs) for voice in job.voices]
    return digest_of([source_digest, json.dumps([settings, reading, voices])])


def check_settings(job: Job, state: State) -> None:
    """Refuse `job` if it would make rows unlike those that the corpus has."""
    if state.work is None:
        raise InputError(
            f"{job.output} was joined from several corpora, and a run cannot add to it. "
            "Choose another folder with -o."
        )
    asked, stored = settings_of(job), settings_of(Job("")) | dict(state.settings)
    bound = [
        *keys_with(FIXED),
        *(key for key in keys_with(FIXED_DEFAULT) if asked[key] is not None),
    ]
    if changed := [_change(k, stored[k], asked[k]) for k in bound if asked[k] != stored[k]]:
        raise refusal(job, changed)


def check_model(job: Job, state: State, setup: Setup) -> None:
    """Refuse weights other than those that the corpus was made with."""
    stored, found = state.models[0].revisions, setup.revisions
    bound = {*stored, *(found.keys() - {SPEAKER_ENCODER})}
    parts = sorted(part for part in bound if stored.get(part) != found.get(part))
    if parts:
        revised = [
            f"{part}: revision was {stored.get(part)}, now {found.get(part)}" for part in parts
        ]
        raise refusal(job, renamed_parts(job, state) + revised)


def renamed_parts(job: Job, state: State) -> list[str]:
    """A line for each part of the model that `job` calls by another name."""
    asked = settings_of(job)
    return [
        _change(key, state.settings.get(key), asked[key])
        for key in keys_with(REVISION, LATE_REVISION)
        if asked[key] != state.settings.get(key)
    ]


def refusal(job: Job, changes: list[str]) -> InputError:
    """The error for a run that differs from its corpus in these ways."""
    lines = "".join(f"  {printable(change)}\n" for change in changes)
    return InputError(
        f"{job.output} was made differently:\n{lines}"
        "Nothing was changed. Put these back to resume it, or choose another folder with -o."
    )


def resumed(job: Job, state: State) -> Job:
    """`job` with the recorded value of each setting that it leaves out.

    A batch size that was only the device's default is left for `Workers.prepare` to settle.
    """
    assert state.work
    kept = state.work.batch_size_given and job.memory_gb in (None, state.work.memory_gb)
    return replace(
        with_speaker_encoder(job, uses_speaker_encoder(state)),
        precision=state.settings["precision"],
        shard_size=state.settings["shard_size"],
        batch_size=job.batch_size or (state.work.batch_size if kept else None),
        memory_gb=job.memory_gb or state.work.memory_gb,
    )


def work_of(job: Job, setup: Setup, before: DeviceSettings | None) -> DeviceSettings:
    """How `job` will run. A default batch size stands for as long as device and memory do."""
    given = job.batch_size is not None
    same_room = before and (before.device, before.memory_gb) == (setup.device, job.memory_gb)
    if before and same_room and not given:
        return before
    return DeviceSettings(setup.device, setup.batch_size, given, job.memory_gb)


def work_changes(before: DeviceSettings, after: DeviceSettings) -> list[str]:
    """A line for each difference."""
    old: Mapping[str, Any] = vars(before)
    return [
        _change(key, old[key], value)
        for key, value in vars(after).items()
        if value != old[key] and key != "batch_size_given"
    ]


def _change(key: str, was: Any, now: Any) -> str:
    name = key if key == "device" or key.endswith("_by_lang") else f"--{key.replace('_', '-')}"
    return f"{name}: was {_shown(was)}, now {_shown(now)}"


def _shown(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return "not set" if value in (None, [], {}) else str(value)
