"""`maya_batch.voices`: lists a model's voices."""

from dataclasses import dataclass
from functools import partial

from maya_batch import engines
from maya_batch.engines.base import Voice
from maya_batch.errors import InputError
from maya_batch.planning.voice_selection import VoiceSelector
from maya_batch.settings import load_job, values
from maya_batch.settings.keywords import AnyPath, as_path, checked


@dataclass(frozen=True)
class VoicesSummary:
    """The voices that are open to a job."""

    model: str
    voices: list[Voice]
    open_voices: bool
    """Whether the model also takes names that are not listed."""


def voices(
    job_file: AnyPath | None = None,
    *,
    model: AnyPath | None = None,
    clips: AnyPath | None = None,
    clone_mode: str | None = None,
    lang: str | None = None,
    progress: bool = True,
) -> VoicesSummary:
    """List a model's voices, with those that `job_file` or `clips` defines. It prints nothing.

    With `lang`, only those that `voice="auto"` uses for that language.
    """
    if job_file and not str(as_path("The job file", job_file)).lower().endswith(".toml"):
        raise InputError(f"{job_file}: this is not a .toml job file. Name a model with --model.")
    job = load_job(job_file or "-", model=model, clips=clips, clone_mode=clone_mode)
    info = engines.family(job.model).describe(job.model)
    selector = VoiceSelector(job, info)
    code = checked("--lang", lang or None, partial(values.language, spoken=info.langs))
    found = selector.auto(code) if code else selector.voices.values()
    return VoicesSummary(info.name, list(found), info.open_voices)
