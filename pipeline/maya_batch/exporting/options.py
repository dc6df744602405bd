"""Every setting of an export, checked once where it enters."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from maya_batch.errors import InputError
from maya_batch.settings.keywords import required
from maya_batch.settings.values import INT64_MAX, Check, Choice, Number, string, switch
from maya_batch.wording import did_you_mean, listed, quoted

FORMATS = {  # each with the kinds of audio that its readers take, the default first
    "webdataset": ("flac", "wav", "opus", "mp3"),
    "lhotse": ("flac", "wav", "opus", "mp3"),
    "nemo": ("wav", "flac", "opus", "mp3"),
    "kaldi": ("wav",),
    "ljspeech": ("wav",),
    "audiofolder": ("flac", "wav", "opus", "mp3"),
    "rttm": ("wav", "flac"),
    "moshi": ("wav",),
}
DIALOGUE_FORMATS = ("rttm", "moshi")
"""Those that hold nothing but dialogues."""
AUDIO_FORMATS = ("wav", "flac", "opus", "mp3")
SPLITS = ("train", "validation", "test")


@dataclass(frozen=True)
class ExportOptions:
    """The settings of an export, one field to a flag. Build one with `make_options`."""

    format: str
    audio_format: str
    tarred: bool = False
    speaker_column: bool = False
    shard_size: int = 1000
    spoken_text: bool = False
    labels: str | None = None
    splits: tuple[float, ...] = ()
    """Percentages for train, validation and test; empty for one undivided set."""

    # Audio
    sample_rate: int | None = None
    loudness: float | None = None
    trim_silence: bool = False
    per_piece: bool = False

    # Dialogues
    overlap: float = 0.0
    main_speaker: str | None = None

    # Filters
    lang: tuple[str, ...] = ()
    voice: tuple[str, ...] = ()
    min_seconds: float | None = None
    max_seconds: float | None = None
    max_cer: float | None = None
    unchecked: str | None = None

    # Augmentation, of the training split alone
    speed: tuple[float, ...] = (1.0,)
    reverb: float = 0.0
    rirs: Path | None = None
    noise: Path | None = None
    noise_share: float = 1.0
    snr_db: tuple[float, ...] = (5.0, 20.0)
    telephone: float = 0.0
    seed: int = 0

    # Work
    threads: int | None = None
    overwrite: bool = False
    progress: bool = True

    @property
    def joins_turns(self) -> bool:
        """Whether a dialogue is one clip, and not a clip for each turn."""
        return self.format in _JOINING_FORMATS and not self.per_piece

    @property
    def split_names(self) -> list[str]:
        """The splits that are meant to get clips."""
        shares = self.splits or (100, 0, 0)
        return [name for name, share in zip(SPLITS, shares, strict=True) if share]


def make_options(**flags: Any) -> ExportOptions:
    """Options from values as typed or as Python gives them. None means not given."""
    if unknown := flags.keys() - _CHECKS.keys():
        key = min(unknown)
        raise InputError(f"export has no option {quoted(key)}.{did_you_mean(key, _CHECKS)}")
    given = {
        key: required(flag(key), value, _CHECKS[key])
        for key, value in flags.items()
        if value is not None or key == "format"
    }
    implied = {"audio_format": FORMATS[given["format"]][0], "reverb": float("rirs" in given)}
    settings: dict[str, Any] = implied | given
    options = ExportOptions(**settings)
    for key, needed in _NEEDS.items():
        if key in given and needed not in given:
            raise InputError(f"{flag(key)} does nothing without {flag(needed)}. Give both.")
    _check_together(options)
    return options


def flag(key: str) -> str:
    """How an option is spelled on the command line."""
    return "--" + key.replace("_", "-")


def _check_together(options: ExportOptions) -> None:
    if options.audio_format not in FORMATS[options.format]:
        raise InputError(
            f"Readers of the {options.format} format take only {listed(FORMATS[options.format])} "
            f"audio. Leave out --audio-format {options.audio_format}, or choose another --format."
        )
    for key, formats in _ONLY_FOR.items():
        if getattr(options, key) and options.format not in formats:
            raise InputError(f"{flag(key)} is for --format {listed(formats)}. Leave it out.")
    if options.per_piece and (options.format in DIALOGUE_FORMATS or options.overlap):
        other = "--overlap" if options.overlap else f"--format {options.format}"
        raise InputError(f"{other} is for whole dialogues, which --per-piece cuts up. Give one.")
    if options.rirs and not options.reverb:
        raise InputError("--rirs does nothing with --reverb 0. Leave out one of them.")
    if options.max_seconds is not None and (options.min_seconds or 0) > options.max_seconds:
        raise InputError("--min-seconds is above --max-seconds, so no clip could pass. Swap them.")


def _items(value: Any, check: Check) -> list[Any]:
    """A list, or one string with commas, with each item checked."""
    if isinstance(value, str):
        value = [item.strip() for item in value.split(",") if item.strip()]
    items = list(value) if isinstance(value, Iterable) else [value]
    if not items:
        raise ValueError("must be one or more values, with commas between them")
    return list(map(check, items))


def _names(value: Any) -> tuple[str, ...]:
    return tuple(_items(value, string))


def _folder(value: Any) -> Path:
    return Path(string(value)).expanduser()


def _speeds(value: Any) -> tuple[float, ...]:
    return tuple(dict.fromkeys(round(speed, 3) for speed in _items(value, Number(0.5, 2))))


def _snr_range(value: Any) -> tuple[float, float]:
    ends = _items(value, Number(-20, 80))
    if len(ends) > 2:
        raise ValueError(f"must be one ratio or a range such as 5,20, not {quoted(value)}")
    return min(ends), max(ends)


def _percentages(value: Any) -> tuple[float, ...]:
    shares = _items(value, Number(0, 100))
    scale = {1: 100, 100: 1}.get(round(sum(shares), 6))  # fractions are as clear as percentages
    if len(shares) != len(SPLITS) or scale is None:
        raise ValueError(
            "must be three shares, for train, validation and test, that add up to 100, "
            f"such as 90,5,5 or 95,5,0, not {quoted(value)}"
        )
    return tuple(round(share * scale, 6) for share in shares)


_CHECKS: dict[str, Check] = {
    "format": Choice(tuple(FORMATS)),
    "audio_format": Choice(AUDIO_FORMATS),
    "tarred": switch,
    "speaker_column": switch,
    "shard_size": Number(1, whole=True),
    "spoken_text": switch,
    "labels": Choice(("lower", "upper")),
    "splits": _percentages,
    "sample_rate": Number(8000, 192_000, whole=True),
    "loudness": Number(-60, -5),
    "trim_silence": switch,
    "per_piece": switch,
    "overlap": Number(0, 1),
    "main_speaker": lambda value: string(str(value) if isinstance(value, int) else value).strip(),
    "lang": _names,
    "voice": _names,
    "min_seconds": Number(0),
    "max_seconds": Number(0, above=True),
    "max_cer": Number(0, 1),
    "unchecked": Choice(("keep", "drop")),
    "speed": _speeds,
    "reverb": Number(0, 1),
    "rirs": _folder,
    "noise": _folder,
    "noise_share": Number(0, 1),
    "snr_db": _snr_range,
    "telephone": Number(0, 1),
    "seed": Number(-INT64_MAX, INT64_MAX, whole=True),
    "threads": Number(1, 256, whole=True),
    "overwrite": switch,
    "progress": switch,
}
_JOINING_FORMATS = (*DIALOGUE_FORMATS, "lhotse")
_ONLY_FOR = {
    "tarred": ("nemo",),
    "speaker_column": ("ljspeech",),
    "overlap": _JOINING_FORMATS,
    "main_speaker": ("moshi",),
}
_NEEDS = {"unchecked": "max_cer", "noise_share": "noise", "snr_db": "noise"}
