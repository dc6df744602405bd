"""Reads a TOML job file into checked settings."""

import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from maya_batch.engines.base import Voice
from maya_batch.errors import InputError
from maya_batch.settings import clones, values
from maya_batch.settings.files import locate, read_text
from maya_batch.settings.table import SETTINGS, Setting, lookup
from maya_batch.voice_lists import PIPER, join_voices, split_voices
from maya_batch.wording import did_you_mean, quoted

_PREFIXED = re.compile(r"([a-z][\w-]+:)?(.*)", re.DOTALL)


@dataclass
class JobFile:
    """The settings of a job file, with its paths resolved from its folder."""

    path: Path
    source: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    voices: list[Voice] = field(default_factory=list)
    origins: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, value: Any, origin: str) -> None:
        """Check and store one key. Raises `ValueError` with a phrase that follows `origin`."""
        if name == "source":
            source = values.string(value)
            prefixed = source == "-" or source.startswith("hf:")
            self.source = self._if_found(source) if prefixed else self._beside(source)
        elif name == "voices":
            self.voices = clones.from_tables(value, self.path.parent)
            self.origins[name] = origin
        elif found := lookup(name, value):
            setting, value = found
            if setting.key in self.settings:
                raise ValueError("is set twice, in two spellings. Keep one")
            self.settings[setting.key] = self._placed(setting, setting.check(value))
            self.origins[setting.key] = origin
        else:
            raise ValueError(f"is not a setting.{_advice(name, value)}")

    def _placed(self, setting: Setting, value: Any) -> Any:
        if setting.path is None:
            return value
        if isinstance(value, dict):
            return {lang: self._placed(setting, item) for lang, item in value.items()}
        return self._beside(value) if setting.path == "always" else self._if_found(value)

    def _beside(self, path: str) -> str:
        full = locate(path, self.path.parent)
        return str(full.relative_to(Path.cwd()) if full.is_relative_to(Path.cwd()) else full)

    def _if_found(self, name: str) -> str:
        """`[PREFIX:]NAME`, with NAME made absolute where it is a path and not a hub id."""
        if name.startswith(PIPER):
            voices = split_voices(name, self.path.parent)
            return join_voices([v._replace(source=self._absolute(v.source)) for v in voices])
        prefix, rest = _PREFIXED.findall(name)[0]
        return f"{prefix}{self._absolute(rest)}"

    def _absolute(self, name: str) -> str:
        full = locate(name, self.path.parent)
        is_path = name.startswith((".", "~")) or (name and full.exists())
        return str(full) if is_path else name


def read_job_file(path: Path) -> JobFile:
    """Read a job file. Raises `InputError` listing every bad key."""
    text = read_text(path, "job file")
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: this is not valid TOML: {error}") from error
    job_file, problems = JobFile(path), []
    for name, value in document.items():
        origin = f"{path}{_line_of(name, text)}: {quoted(name)}"
        try:
            job_file.add(name, value, origin)
        except (ValueError, OSError) as error:
            problems.append(f"{origin} {error}")
    if "source" not in document:
        problems.append(f'{path}: no source. Add a line such as: source = "manifest.jsonl"')
    if problems:
        raise InputError("\n".join(problems))
    return job_file


def _line_of(name: str, text: str) -> str:
    match = re.search(rf"""^[ \t\[]*["']?{re.escape(name)}["']?[ \t]*[=.\]]""", text, re.MULTILINE)
    if match is None:
        return ""
    line = text.count("\n", 0, match.start()) + 1
    return f", line {line}"


def _advice(name: str, value: Any) -> str:
    if isinstance(value, dict) and any(lookup(key, None) for key in value):
        return " Settings go at the top of the file, under no [heading]."
    return did_you_mean(name, [*SETTINGS, "source", "voices"]) or " See maya-batch run --help."
