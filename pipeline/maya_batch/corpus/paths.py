"""Keeps this machine's paths out of a corpus, and refuses a folder that readers could not open."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from maya_batch.errors import InputError
from maya_batch.voice_lists import PIPER, join_voices, split_voices
from maya_batch.wording import printable

_NAMING_WEIGHTS = ("model", "codec", "speaker_encoder", "asr", "asr_by_lang")
_FAMILY = re.compile(r"([\w-]+:)?(.*)", re.DOTALL)
_FOLDERS = re.compile(r"""(?<![^\s'"(=,:])(?:~|\.\.?)?/(?!/)(?:[^/\s'"]+/)+""")
_PATTERN = re.compile(r"\[.+\]|\*\*|::")


def public_name(model: str) -> str:
    """A model's name with no folders: `piper:amy.onnx` for `piper:/voices/amy.onnx`."""
    if model.startswith(PIPER):
        return join_voices([v._replace(source=Path(v.source).name) for v in split_voices(model)])
    family, name = _FAMILY.fullmatch(model).groups("")  # type: ignore[union-attr]
    is_path = name.startswith(("/", ".", "~")) or name.count("/") > 1 or os.path.lexists(name)
    return family + (Path(name).name or name) if is_path else model


def public_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """`settings`, with the `public_name` of each model."""

    def public(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {key: public(name) for key, name in value.items()}
        return public_name(value) if isinstance(value, str) else value

    return {k: public(value) if k in _NAMING_WEIGHTS else value for k, value in settings.items()}


def without_folders(message: str) -> str:
    """`message`, with each path in it cut down to its last name."""
    return _FOLDERS.sub("", message)


def check_new_folder(folder: Path) -> None:
    """Refuse a name for a new corpus under which it could not be written or loaded."""
    shown = printable(str(folder))
    if re.search("[\ud800-\udfff]", str(folder)):
        raise InputError(
            f"{shown}: this name is not UTF-8, which parquet readers need. Give -o another."
        )
    if pattern := _PATTERN.search(folder.name):
        raise InputError(
            f"{shown}: `datasets.load_dataset` takes {printable(pattern[0])} in a path for a "
            "pattern, and would not find this corpus. Give -o a name without it."
        )


def loading_notice(folder: Path) -> str | None:
    """A warning for a folder that lies where `datasets` cannot find it."""
    if pattern := _PATTERN.search(str(folder.resolve())):
        return (
            f"`datasets.load_dataset` takes {printable(pattern[0])} in a path for a pattern. "
            "To load this folder, move it to a path without that once it is written."
        )
    return None
