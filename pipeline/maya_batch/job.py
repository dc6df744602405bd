"""Every setting of a run, frozen."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from maya_batch.engines import DEFAULT_MODEL
from maya_batch.engines.base import EngineOptions, Sampling, Voice

ALL_LANGS = "*"
"""The name of a target of `--hours` for all languages together."""

_RECOGNISER_GB = 3.0  # for an engine that a program loads itself; a worker measures the recognisers


@dataclass(frozen=True)
class Job:
    """A run's settings. Each field without a note is a flag of `run` or a key of a job file."""

    source: str
    output: str | None = None

    # Model
    model: str = DEFAULT_MODEL
    codec: str | None = None
    speaker_encoder: str | None = None
    precision: str | None = None

    # Rows
    split: str | None = None
    config: str | None = None
    source_format: str | None = None
    encoding: str | None = None
    text_column: str | None = None
    id_column: str | None = None
    lang_column: str | None = None
    voice_column: str | None = None
    pass_through: tuple[str, ...] = ()
    lang: str | None = None
    voice: str = "auto"
    voices: tuple[Voice, ...] = ()
    """Voices that the job defines: clones from its file or from a folder of clips."""
    clone_mode: str | None = None
    instruction: str | None = None
    takes: int = 1
    limit: int | None = None
    normalize: bool = True
    skip_bad_rows: bool = False

    # Sampling
    seed: int = 0
    sampling: Sampling = field(default_factory=Sampling)
    max_frames: int | None = None
    piece_seconds: float = 20.0
    gap_seconds: float = 0.15

    # Work
    batch_size: int | None = None
    memory_gb: float | None = None
    prefix_cache: bool = True
    shard_size: int | None = None
    workers: int = 1
    part: tuple[int, int] | None = None
    dask: str | None = None
    stall_seconds: float = 600.0
    redo_rejected: bool = False
    redo_changed: bool = False
    redo_missing: bool = False

    # Output
    keep_codes: bool = False
    retries: int = 2
    checks: bool = True
    circuit_breaker: bool = True
    asr: str | None = None
    max_cer: float | None = None
    asr_by_lang: Mapping[str, str] = field(default_factory=dict)
    max_cer_by_lang: Mapping[str, float] = field(default_factory=dict)
    trust_remote_code: bool = False

    components: tuple[str, ...] = ()
    """The model's optional weights that the rows need, once they have been read."""
    origins: Mapping[str, str] = field(default_factory=dict, compare=False)
    """The file and line of each setting that a job file gave, for messages."""

    # Rows, continued. These come last so that a `Job` built by position keeps its meaning.
    columns: tuple[str, ...] = ()
    spoken_column: str | None = None
    segment: tuple[float, float] | None = None
    lexicon: str | None = None
    locale: str | None = None
    """The kind of English that `--lang` names, such as `en-US`. `lang` is then `en`."""
    shard_seconds: int | None = None
    hours: Mapping[str, float] = field(default_factory=dict)
    """By language, or one total under `ALL_LANGS`."""
    voice_by_lang: Mapping[str, str] = field(default_factory=dict)
    rows: Iterable[Any] | None = field(default=None, compare=False, repr=False)
    """Rows that a program gave in memory. `source` then only names them."""
    recorded_revisions: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    """Those of the corpus's weights, by name, once it has some."""
    proof: bool = True

    def where(self, key: str) -> str:
        """Name a setting as the user gave it: `--top-k`, or `job.toml, line 3: 'top_k'`."""
        return self.origins.get(key) or "--" + key.replace("_", "-")

    @property
    def has_recogniser(self) -> bool:
        """Whether it names a recogniser for any language."""
        return bool(self.asr or self.asr_by_lang)

    @property
    def engine_options(self) -> EngineOptions:
        """The part of the job that an engine is loaded with."""
        return EngineOptions(
            model=self.model,
            codec=self.codec,
            speaker_encoder=self.speaker_encoder,
            precision=self.precision,
            batch_size=self.batch_size,
            memory_gb=self.memory_gb,
            prefix_cache=self.prefix_cache,
            spare_gb=_RECOGNISER_GB if self.has_recogniser else 0.0,
            components=self.components,
        )


def seconds_towards(target: str, by_lang: Mapping[str, float]) -> float:
    """The seconds that count towards the target of that name."""
    return sum(by_lang.values()) if target == ALL_LANGS else by_lang.get(target, 0.0)
