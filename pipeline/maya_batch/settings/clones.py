"""Voices that a job defines: `[voices.NAME]` tables, and a folder of clips with transcripts."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from maya_batch.engines.base import Reference, Voice
from maya_batch.errors import InputError
from maya_batch.settings import values
from maya_batch.settings.files import locate, read_text
from maya_batch.settings.table import SETTINGS
from maya_batch.text.languages import parse_lang
from maya_batch.wording import did_you_mean, listed, printable, quoted

DEFAULT_MODE = "clone"
"""Stands for `--clone-mode`, or else the model's default, until planning settles it."""

_AUDIO_SUFFIXES = {
    *(".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".aif", ".aiff", ".au", ".caf", ".w64"),
    *(".m4a", ".aac", ".wma", ".webm"),  # unreadable, but to be refused by name, not passed over
}
_TRANSCRIPT_SUFFIXES = (".txt", ".lab")
_KEYS: dict[str, values.Check] = {
    "ref_audio": values.string,
    "ref_text": values.string,
    "ref_lang": values.language,
    "mode": SETTINGS["clone_mode"].check,
    "langs": lambda value: tuple(map(values.language, values.names(value))),
    "instruction": values.string,
}


def reference(path: Path, text: str | None, lang: str | None) -> Reference:
    """The clip at `path`, pinned to its present content."""
    try:
        if not path.is_file():
            raise InputError(f"{printable(str(path))}: there is no such reference clip.")
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        problem = f"cannot read this reference clip: {error.strerror}"
        raise InputError(f"{printable(str(path))}: {problem}.") from error
    return Reference(str(path), digest, text, lang)


def from_tables(tables: Any, folder: Path) -> list[Voice]:
    """A voice for each table. Raises `ValueError` with a phrase that follows the word `voices`."""
    if not isinstance(tables, Mapping) or not all(isinstance(t, Mapping) for t in tables.values()):
        raise ValueError("must be tables headed [voices.NAME]. To choose voices, set voice")
    voices = []
    for name, table in tables.items():
        try:
            voices.append(_from_table(name, table, folder))
        except (ValueError, InputError) as error:
            raise ValueError(f"has an error in {quoted(name)}: {error}") from None
    return voices


def _from_table(name: str, table: Mapping[str, Any], folder: Path) -> Voice:
    given = {}
    for typed, value in table.items():
        key = typed.replace("-", "_")
        if key in SETTINGS and key not in _KEYS:
            raise ValueError(f"{key} is a setting of the job. Move it above the first [heading]")
        if key not in _KEYS:
            advice = did_you_mean(key, _KEYS) or f" The keys are {listed(_KEYS)}."
            raise ValueError(f"{quoted(typed)} is not a key of a voice.{advice}")
        try:
            given[key] = _KEYS[key](value)
        except ValueError as error:
            raise ValueError(f"{key} {error}") from None
    langs, instruction = given.get("langs", ()), given.get("instruction")
    if "ref_audio" in given:
        path = locate(given["ref_audio"], folder)
        clip = reference(path, given.get("ref_text"), given.get("ref_lang"))
        mode = given.get("mode", DEFAULT_MODE)
        return Voice(name, langs, mode=mode, reference=clip, instruction=instruction)
    if instruction is None or given.keys() - {"langs", "instruction"}:
        raise ValueError("it needs ref_audio, the clip to clone")
    return Voice(name, langs, mode="plain", instruction=instruction)


def from_folder(folder: Path) -> list[Voice]:
    """A voice for each clip: `NAME.wav`, or `NAME.LANG.wav`, with its transcript in a `.txt`."""
    try:
        files = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except OSError as error:
        raise InputError(f"--clips {folder}: cannot read this folder: {error.strerror}.") from error
    voices = [_from_clip(path) for path in files if path.suffix.lower() in _AUDIO_SUFFIXES]
    if not voices:
        raise InputError(f"--clips {folder}: no clips here. Add NAME.wav with NAME.txt beside it.")
    return voices


def _from_clip(path: Path) -> Voice:
    name, _, ending = path.stem.rpartition(".")
    lang = parse_lang(ending) if name else None
    clip = reference(path.absolute(), _transcript(path), lang)
    return Voice(name if lang else path.stem, mode=DEFAULT_MODE, reference=clip)


def _transcript(clip: Path) -> str | None:
    for path in map(clip.with_suffix, _TRANSCRIPT_SUFFIXES):
        if path.is_file():
            return " ".join(read_text(path, "transcript").split()) or None
    return None
