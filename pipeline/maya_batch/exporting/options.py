"""Every setting of an export, checked once where it enters."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from maya_batch.errors import InputError
from maya_batch.wording import did_you_mean, listed, quoted

FORMATS = {  # each with the kinds of audio that its readers take, the default first
    "webdataset": ("flac", "wav", "opus", "mp3"),
    "lhotse": ("flac", "wav", "opus", "mp3"),
    "nemo": ("wav", "flac", "opus", "mp3"),
    "kaldi": ("wav",),
    "ljspeech": ("wav",),
    "audiofolder": ("flac", "wav", "opus", "mp3"),
}
AUDIO_FORMATS = ("wav", "flac", "opus", "mp3")
SPLITS = ("train", "validation", "test")


@dataclass(frozen=True)
class ExportOptions:
    """Each field is a flag of `export`. Build one with `make_options`."""

    format: str
    audio_format: str
    tarred: bool = False
    shard_size: int = 1000
    spoken_text: bool = False
    splits: tuple[float, ...] = ()
    """Percentages for train, validation and test; empty for one undivided set."""

    # Audio
    sample_rate: int | None = None
    loudness: float | None = None
    trim_silence: bool = False
    per_piece: bool = False

    # Filters
    lang: tuple[str, ...] = ()
    voice: tuple[str, ...] = ()
    min_seconds: float | None = None
    max_seconds: float | None = None
    max_cer: float | None = None
    unchecked: str | None = None

    # Augmentation, of the training split alone
    speed: tuple[float, ...] = (1.0,)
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
    def split_names(self) -> list[str]:
        """The splits that are meant to get clips."""
        shares = self.splits or (100, 0, 0)
        return [name for name, share in zip(SPLITS, shares, strict=True) if share]


def make_options(**flags: Any) -> ExportOptions:
    """Options from values as typed or as Python gives them. None means not given."""
    for key in sorted(flags.keys() - _CHECKS.keys()):
        raise InputError(f"export has no option {quoted(key)}.{did_you_mean(key, _CHECKS)}")
    given = {
        key: _checked(key, value)
        for key, value in flags.items()
        if value is not None or key == "format"
    }
    options = ExportOptions(**{"audio_format": FORMATS[given["format"]][0], **given})
    for key, needed in _NEEDS.items():
        if key in given and needed not in given:
            raise InputError(f"{flag(key)} does nothing without {flag(needed)}. Give both.")
    _check_together(options)
    return options


def flag(key: str) -> str:
    """How an option is spelled on the command line."""
    return "--" + key.replace("_", "-")


def _checked(key: str, value: Any) -> Any:
    try:
        return _CHECKS[key](value)
    except ValueError as error:
        raise InputError(f"{flag(key)} {quoted(value)}: {error}") from None


def _check_together(options: ExportOptions) -> None:
    if options.audio_format not in FORMATS[options.format]:
        raise InputError(
            f"Readers of the {options.format} format take only {listed(FORMATS[options.format])} "
            f"audio. Leave out --audio-format {options.audio_format}, or choose another --format."
        )
    if options.tarred and options.format != "nemo":
        raise InputError("--tarred is for --format nemo. Leave it out.")
    if options.max_seconds is not None and (options.min_seconds or 0) > options.max_seconds:
        raise InputError("--min-seconds is above --max-seconds, so no clip could pass. Swap them.")


def _number(value: Any, low: float, high: float, kind: type = float) -> Any:
    try:
        if low <= (number := float(value)) <= high and number == kind(number):
            return kind(number)
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"give a {'whole ' * (kind is int)}number from {low:,} to {high:,}.")


def _choice(value: Any, choices: Iterable[str]) -> str:
    if str(value).lower() not in choices:
        raise ValueError(f"choose one of {listed(choices)}.{did_you_mean(str(value), choices)}")
    return str(value).lower()


def _switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError("give True or False.")
    return value


def _folder(value: Any) -> Path:
    if not isinstance(value, str | os.PathLike) or not value:
        raise ValueError("give a folder.")
    return Path(value).expanduser()


def _items(value: Any) -> list[Any]:
    if isinstance(value, str):
        items = [item.strip() for item in value.split(",") if item.strip()]
    else:
        items = list(value) if isinstance(value, Iterable) else [value]
    if not items:
        raise ValueError("give one or more values, with commas between them.")
    return items


def _names(value: Any) -> tuple[str, ...]:
    return tuple(map(str, _items(value)))


def _speeds(value: Any) -> tuple[float, ...]:
    return tuple(dict.fromkeys(round(_number(item, 0.5, 2), 3) for item in _items(value)))


def _snr_range(value: Any) -> tuple[float, float]:
    ends = [_number(item, -20, 80) for item in _items(value)]
    if len(ends) > 2:
        raise ValueError("give one ratio, or the two ends of a range such as 5,20.")
    return min(ends), max(ends)


def _percentages(value: Any) -> tuple[float, ...]:
    shares = [_number(item, 0, 100) for item in _items(value)]
    scale = {1: 100, 100: 1}.get(round(sum(shares), 6))  # fractions are as clear as percentages
    if len(shares) != len(SPLITS) or scale is None:
        raise ValueError(
            "give three shares, for train, validation and test, that add up to 100: "
            "90,5,5 or 95,5,0 for example."
        )
    return tuple(round(share * scale, 6) for share in shares)


_CHECKS: dict[str, Callable[[Any], Any]] = {
    "format": partial(_choice, choices=FORMATS),
    "audio_format": partial(_choice, choices=AUDIO_FORMATS),
    "tarred": _switch,
    "shard_size": partial(_number, low=1, high=1_000_000, kind=int),
    "spoken_text": _switch,
    "splits": _percentages,
    "sample_rate": partial(_number, low=8000, high=192_000, kind=int),
    "loudness": partial(_number, low=-60, high=-5),
    "trim_silence": _switch,
    "per_piece": _switch,
    "lang": _names,
    "voice": _names,
    "min_seconds": partial(_number, low=0, high=1_000_000),
    "max_seconds": partial(_number, low=0, high=1_000_000),
    "max_cer": partial(_number, low=0, high=1),
    "unchecked": partial(_choice, choices=("keep", "drop")),
    "speed": _speeds,
    "noise": _folder,
    "noise_share": partial(_number, low=0, high=1),
    "snr_db": _snr_range,
    "telephone": partial(_number, low=0, high=1),
    "seed": partial(_number, low=0, high=2**32 - 1, kind=int),
    "threads": partial(_number, low=1, high=256, kind=int),
    "overwrite": _switch,
    "progress": _switch,
}
_NEEDS = {"unchecked": "max_cer", "noise_share": "noise", "snr_db": "noise"}
