"""Every setting, once. The flags of `run`, the keys of a job file and their checks come from here.

Defaults are those of `Job`.
"""

from dataclasses import dataclass
from typing import Any, Literal

from maya_batch.settings import values
from maya_batch.settings.values import Check, Choice, Number, by_language, string, switch

_SEED = Number(-values.INT64_MAX, values.INT64_MAX, whole=True)
_COUNT = Number(1, whole=True)
_TEMPERATURE = Number(0.05, 2)
_ERROR_RATE = Number(0, 1)


@dataclass(frozen=True)
class Setting:
    key: str
    check: Check
    metavar: str | None
    """The flag's placeholder. None for a switch, and for a table, which has no flag."""
    help: str
    path: Literal["always", "if found"] | None = None
    """Whether a job file's value is a path from that file. `if found`: it may be a hub id."""

    @property
    def flag(self) -> str:
        return "--" + self.key.replace("_", "-")


def _switch(key: str, help: str) -> Setting:
    return Setting(key, switch, None, help)


def _model(key: str, help: str) -> Setting:
    return Setting(key, string, "MODEL", help, path="if found")


def _column(key: str, holds: str) -> Setting:
    return Setting(key, string, "NAME", f"The column that holds {holds}.")


def _choice(key: str, words: str, help: str) -> Setting:
    return Setting(key, Choice(tuple(words.split("|"))), words, help)


def _number(key: str, check: Number, help: str) -> Setting:
    return Setting(key, check, "N" if check.whole else "X", help)


_GROUPS: dict[str, tuple[Setting, ...]] = {
    "Model": (
        _model("model", "A Maya hub id or folder, or FAMILY:NAME such as piper:VOICE."),
        _model("codec", "The Mimi codec: a hub id or folder."),
        _model("speaker_encoder", "The ECAPA encoder for cloning: a hub id or folder."),
        _choice("precision", "bf16|8bit|fp32", "Arithmetic. The default suits the device."),
    ),
    "Source": (
        Setting("split", string, "NAME", "The split of an hf: source."),
        Setting("config", string, "NAME", "The configuration of an hf: source."),
        _choice("source_format", "jsonl|json|csv|ljspeech|text", "Read the manifest as this."),
        Setting("encoding", values.encoding, "NAME", "For a manifest that is not UTF-8."),
        _column("text_column", "the text"),
        _column("id_column", "the id"),
        _column("lang_column", "the language"),
        _column("voice_column", "the voice"),
        Setting("pass_through", values.names, "NAMES", "Columns to copy to `extra`, not obey."),
        _number("limit", _COUNT, "Read only the first N rows."),
        _switch("skip_bad_rows", "Record bad rows and go on without them."),
    ),
    "Rows": (
        Setting("lang", values.language, "LANG", "For rows that give none. Else: by script."),
        Setting("voice", values.pool, "POOL", "For rows that give none: A, A,B, A:3,B:1 or auto."),
        Setting("clips", string, "DIR", "Clone a voice from each clip here.", path="always"),
        _choice("clone_mode", "icl_spk|icl|spk", "For clones that set no mode of their own."),
        Setting("instruction", string, "TEXT", "Describes the voice, for models that take that."),
        _number("takes", Number(1, 1000, whole=True), "Rows to make of each text."),
        _switch("normalize", "Spell out numbers, dates, money and the like."),
    ),
    "Sampling": (
        _number("seed", _SEED, "With a row's id, decides its voice and its random draws."),
        _number("temperature", _TEMPERATURE, "Of each frame's first code."),
        _number("top_k", Number(1, 2049, whole=True), "Candidates for each frame's first code."),
        _number("top_p", Number(0, 1, above=True), "Probability mass kept for the first code."),
        _number("repetition_penalty", Number(0, 5), "Against first codes of recent frames."),
        _number("depth_temperature", _TEMPERATURE, "Of each frame's other codes."),
        _number("depth_top_k", Number(1, 2048, whole=True), "Candidates for the other codes."),
        _number("guidance", Number(0, 10), "Classifier-free guidance; 0 is off."),
        _number("max_frames", Number(0, whole=True), "End each row after N frames; 0 is no limit."),
        _number("piece_seconds", Number(0, 120), "Cut texts into pieces this long; 0 is never."),
        _number("gap_seconds", Number(0, 10), "Silence between the pieces of a row."),
    ),
    "Work": (
        _number("batch_size", _COUNT, "Pieces spoken at once. The default suits the memory."),
        _number("memory_gb", Number(0, above=True), "Device memory that each worker may use."),
        _switch("prefix_cache", "Keep each voice's prompt prefix between pieces."),
        _number("shard_size", _COUNT, "Rows in a shard. The default is some minutes of work."),
        _number("workers", _COUNT, "Local processes, one to a GPU where there are several."),
        Setting("part", values.part, "I/N", "Make only the Ith of N parts, counting from 1."),
        Setting("dask", string, "ADDRESS", "Run shards on this Dask scheduler."),
        _number(
            "stall_seconds", Number(0, above=True), "Replace a worker that is stuck this long."
        ),
        _switch("redo_rejected", "Give rejected rows fresh attempts."),
        _switch("redo_changed", "Remake rows that the manifest has changed."),
        _switch("redo_missing", "Remake finished shards whose files are gone."),
    ),
    "Output": (
        Setting("output", string, "DIR", "Default: outputs/<source name>.", path="always"),
        _switch("keep_codes", "Store the codec's codes beside the audio."),
        _number("retries", Number(0, 100, whole=True), "More attempts for a piece that fails."),
        _switch("checks", "Check the audio. Without checks, every first take is kept."),
        _switch("circuit_breaker", "Stop early when most rows are being rejected."),
        _model("asr", "Also read each piece back with this recogniser."),
        _number("max_cer", _ERROR_RATE, "Reject pieces above this character error rate."),
        Setting("asr_by_lang", by_language(string), None, "Recognisers.", path="if found"),
        Setting("max_cer_by_lang", by_language(_ERROR_RATE), None, "Error rate limits."),
        _switch("trust_remote_code", "Let a recogniser run code from its repository."),
    ),
}
SETTINGS = {setting.key: setting for group in _GROUPS.values() for setting in group}


def lookup(name: str, value: Any) -> tuple[Setting, Any] | None:
    """The setting called `name`, in either spelling. `no_checks = true` is `checks = false`."""
    key = name.replace("-", "_")
    if key in SETTINGS:
        return SETTINGS[key], value
    negated = SETTINGS.get(key.removeprefix("no_"))
    if negated and negated.check is switch:
        return negated, (not value if isinstance(value, bool) else value)
    return None
