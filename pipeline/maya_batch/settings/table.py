"""Defines every setting once: its flag, its key in a job file, its check, and what it binds.

Defaults are those of `Job`. The order of the table is part of a corpus's stored source digest.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Literal

from maya_batch.settings import values
from maya_batch.settings.values import Check, Choice, Number, by_language, string, switch


class Binding(Enum):
    """What a later run of a corpus may do with a setting."""

    FREE = auto()
    """Change it."""
    ROWS = auto()
    """Change it. The source is then read again, and its rows compared with the frozen plan."""
    FIXED = auto()
    """Only repeat it."""
    FIXED_DEFAULT = auto()
    """Repeat it or leave it out: the device's default is recorded in the first run."""
    REVISION = auto()
    """Name the same weights in any way, so that their folder may move."""
    LATE_REVISION = auto()
    """As `REVISION`, from the first run that uses these weights."""


FREE, ROWS, FIXED, FIXED_DEFAULT, REVISION, LATE_REVISION = Binding

SOURCE_FORMATS = (
    *("jsonl", "json", "csv", "ljspeech", "text", "kaldi", "festvox"),
    *("srt", "vtt", "lhotse", "seed-tts", "prose", "markdown"),
)

ADDED_KEYS = frozenset(
    {"columns", "spoken_column", "segment", "lexicon", "shard_seconds", "hours", "voice_by_lang"}
)
"""Settings that the first release lacked. Left unset, they are in no stored state or digest."""

_SEED = Number(-values.INT64_MAX, values.INT64_MAX, whole=True)
_COUNT = Number(1, whole=True)
_POSITIVE = Number(0, above=True)
_TEMPERATURE = Number(0.05, 2)
_ERROR_RATE = Number(0, 1)


@dataclass(frozen=True)
class Setting:
    """One flag of `run` and `plan`, which is also a key of a job file."""

    key: str
    binding: Binding
    check: Check
    metavar: str | None
    """The flag's placeholder. None for a switch, and for a table, which has no flag."""
    help: str
    path: Literal["always", "if found"] | None = None
    """Whether a job file's value is a path from that file. `if found`: it may be a hub id."""

    @property
    def flag(self) -> str:
        return "--" + self.key.replace("_", "-")


def _switch(key: str, binding: Binding, help: str) -> Setting:
    return Setting(key, binding, switch, None, help)


def _model(key: str, binding: Binding, help: str) -> Setting:
    return Setting(key, binding, string, "MODEL", help, path="if found")


def _folder(key: str, binding: Binding, help: str) -> Setting:
    return Setting(key, binding, string, "DIR", help, path="always")


def _column(key: str, binding: Binding, holds: str) -> Setting:
    return Setting(key, binding, string, "NAME", f"The column that holds {holds}.")


def _name(key: str, binding: Binding, help: str) -> Setting:
    return Setting(key, binding, values.model_choice, "NAME", help)


def _number(key: str, binding: Binding, check: Number, help: str) -> Setting:
    return Setting(key, binding, check, "N" if check.whole else "X", help)


_GROUPS: dict[str, tuple[Setting, ...]] = {
    "Model": (
        _model(
            "model",
            REVISION,
            "A Maya hub id or folder, or FAMILY:NAME such as piper:VOICE. piper:A,B joins several "
            "voices, and +speakers after one takes each of its speakers.",
        ),
        _model("codec", REVISION, "The codec: a hub id or folder."),
        _model("speaker_encoder", LATE_REVISION, "The encoder for cloning: a hub id or folder."),
        _name("precision", FIXED_DEFAULT, "One that the model offers. Default: suits the device."),
    ),
    "Source": (
        Setting("split", FIXED, string, "NAME", "The split of an hf: source."),
        Setting("config", FIXED, string, "NAME", "The configuration of an hf: source."),
        Setting(
            "source_format",
            ROWS,
            Choice(SOURCE_FORMATS),
            "FORMAT",
            f"Read the manifest as one of: {', '.join(SOURCE_FORMATS)}.",
        ),
        Setting(
            "columns", ROWS, values.names, "NAMES", "Names the fields of a table with no header."
        ),
        Setting("encoding", ROWS, values.encoding, "NAME", "For a manifest that is not UTF-8."),
        _column("text_column", FIXED, "the text"),
        _column("id_column", FIXED, "the id"),
        _column("lang_column", FIXED, "the language"),
        _column("voice_column", FIXED, "the voice"),
        _column("spoken_column", FIXED, "the spoken form, in place of ours"),
        Setting(
            "pass_through", FIXED, values.names, "NAMES", "Columns to copy to `extra`, not obey."
        ),
        _number("limit", ROWS, _COUNT, "Read only the first N rows."),
        _switch("skip_bad_rows", ROWS, "Record bad rows and go on without them."),
    ),
    "Rows": (
        Setting(
            "lang",
            FIXED,
            values.language_or_locale,
            "LANG",
            "For rows that give none. Else: by script.",
        ),
        Setting(
            "voice", FIXED, values.pool, "POOL", "For rows that give none: A, A,B, A:3,B:1 or auto."
        ),
        Setting("voice_by_lang", ROWS, values.pools, None, "A pool for each language."),
        _folder("clips", ROWS, "Clone a voice from each clip here."),
        _name("clone_mode", FIXED, "One that the model offers, for clones that set none."),
        Setting(
            "instruction", FIXED, string, "TEXT", "Describes the voice, for models that take that."
        ),
        _number(
            "takes", FIXED, Number(1, values.MAX_TAKES, whole=True), "Rows to make of each text."
        ),
        Setting(
            "hours",
            ROWS,
            values.hours,
            "HOURS",
            "Choose rows and takes to reach 100, or hi:80,ta:20.",
        ),
        _switch("normalize", FIXED, "Spell out numbers, dates, money and the like."),
        Setting(
            "lexicon", ROWS, string, "FILE", "A table of written, spoken, say and lang.", "always"
        ),
        Setting(
            "segment",
            FIXED,
            values.seconds_range,
            "MIN,MAX",
            "Cut texts into rows of so many seconds.",
        ),
    ),
    "Sampling": (
        _number("seed", FIXED, _SEED, "With a row's id, decides its voice and its random draws."),
        _number("temperature", FIXED, _TEMPERATURE, "Of each frame's first code."),
        _number(
            "top_k", FIXED, Number(1, 2049, whole=True), "Candidates for a frame's first code."
        ),
        _number(
            "top_p", FIXED, Number(0, 1, above=True), "Probability mass kept for the first code."
        ),
        _number("repetition_penalty", FIXED, Number(0, 5), "Against first codes of recent frames."),
        _number("depth_temperature", FIXED, _TEMPERATURE, "Of each frame's other codes."),
        _number(
            "depth_top_k", FIXED, Number(1, 2048, whole=True), "Candidates for the other codes."
        ),
        _number("guidance", FIXED, Number(0, 10), "Classifier-free guidance; 0 is off."),
        _number(
            "max_frames",
            FIXED,
            Number(0, whole=True),
            "End each row after N frames; 0 is no limit.",
        ),
        _number(
            "piece_seconds", FIXED, Number(0, 120), "Cut texts into pieces this long; 0 is never."
        ),
        _number("gap_seconds", FIXED, Number(0, 10), "Silence between the pieces of a row."),
    ),
    "Work": (
        _number("batch_size", FREE, _COUNT, "Pieces spoken at once. The default suits the memory."),
        _number("memory_gb", FREE, _POSITIVE, "Device memory that each worker may use."),
        _switch("prefix_cache", FREE, "Keep each voice's prompt prefix between pieces."),
        _switch("proof", FREE, "Make doctor's checks before Maya first runs on a device."),
        _number("shard_size", FIXED_DEFAULT, _COUNT, "Rows in a shard, in place of the default."),
        _number(
            "shard_seconds",
            FIXED_DEFAULT,
            _COUNT,
            "Most seconds of speech in a shard. The default is some minutes of work.",
        ),
        _number("workers", FREE, _COUNT, "Local processes, one to a GPU where there are several."),
        Setting("part", FREE, values.part, "I/N", "Make only the Ith of N parts, counting from 1."),
        Setting("dask", FREE, string, "ADDRESS", "Run shards on this Dask scheduler."),
        _number("stall_seconds", FREE, _POSITIVE, "Replace a worker that is stuck this long."),
        _switch("redo_rejected", FREE, "Give rejected rows fresh attempts."),
        _switch("redo_changed", FREE, "Apply changes in the manifest to finished rows."),
        _switch("redo_missing", FREE, "Remake finished shards whose files are gone."),
    ),
    "Output": (
        _folder("output", FREE, "Default: outputs/<source name>."),
        _switch("keep_codes", FIXED, "Store the codec's codes beside the audio."),
        _number(
            "retries", FIXED, Number(0, 100, whole=True), "More attempts for a piece that fails."
        ),
        _switch("checks", FIXED, "Check the audio. Without checks, every first take is kept."),
        _switch("circuit_breaker", FREE, "Stop early when most rows are being rejected."),
        _model("asr", FIXED, "Also read each piece back with this recogniser, or auto."),
        _number("max_cer", FIXED, _ERROR_RATE, "Reject pieces above this character error rate."),
        Setting("asr_by_lang", FIXED, by_language(string), None, "Recognisers.", path="if found"),
        Setting("max_cer_by_lang", FIXED, by_language(_ERROR_RATE), None, "Error rate limits."),
        _switch("trust_remote_code", FREE, "Let a recogniser run code from its repository."),
    ),
}
SETTINGS = {setting.key: setting for group in _GROUPS.values() for setting in group}


def keys_with(*bindings: Binding) -> list[str]:
    """The keys of the settings that have each of `bindings` in turn, in the table's order."""
    return [key for binding in bindings for key in SETTINGS if SETTINGS[key].binding is binding]


def lookup(name: str, value: Any) -> tuple[Setting, Any] | None:
    """The setting called `name`, in either spelling. `no_checks = true` is `checks = false`."""
    key = name.replace("-", "_")
    if key in SETTINGS:
        return SETTINGS[key], value
    negated = SETTINGS.get(key.removeprefix("no_"))
    if negated and negated.check is switch:
        return negated, (not value if isinstance(value, bool) else value)
    return None
