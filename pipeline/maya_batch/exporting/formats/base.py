"""What the formats share: their contract, and tar, JSON and plain-text output."""

import io
import json
import tarfile
from abc import ABC, abstractmethod
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import regex

from maya_batch.exporting.clip import slug
from maya_batch.exporting.options import ExportOptions
from maya_batch.exporting.sample import Sample
from maya_batch.seeds import stable_hash

SIDECAR = "clips.jsonl"
"""Holds each clip's whole record, for formats whose own files have no room for it."""

_BLANKS = regex.compile(r"[\s\p{Cc}]+")
_OPENING_QUOTE = regex.compile(r'(?<![^\s(\[])"')
_LINE_ENDS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}  # to `str.splitlines`


@dataclass(frozen=True)
class Target:
    """Where an export, or one split of it, goes."""

    folder: Path
    final_folder: Path
    """What `folder` will be called once the export is whole."""
    options: ExportOptions

    def of_split(self, split: str) -> "Target":
        """A subfolder for each split; an undivided export has none."""
        name = split if self.options.splits else ""
        return Target(self.folder / name, self.final_folder / name, self.options)


class Writer(ABC):
    """Takes a split's samples in order and holds none of them back.

    Subclasses open files on `files`, or on `shard_files` if they last for one shard.
    """

    def __init__(self, target: Target) -> None:
        self.folder = target.folder
        self.options = target.options
        self.files = ExitStack()
        self.shard_files = self.files.enter_context(ExitStack())
        self.shard = -1
        self._count = 0

    def add(self, sample: Sample) -> None:
        if self._count % self.options.shard_size == 0:
            self.shard_files.close()
            self.shard += 1
            self.start_shard()
        self.write(sample)
        self._count += 1

    def start_shard(self) -> None:  # noqa: B027 - most formats have no shards
        """Open the files of shard number `shard`."""

    @abstractmethod
    def write(self, sample: Sample) -> None:
        """Write one sample."""

    def finish(self) -> None:  # noqa: B027 - most formats have nothing left to write
        """Write whatever had to wait for the last sample."""

    def close(self) -> None:
        self.files.close()

    def audio_name(self, sample: Sample) -> str:
        return f"{sample.clip.key}.{self.options.audio_format}"

    def save_audio(self, sample: Sample, name: str | None = None) -> str:
        """Write a loose audio file, by default a shard of them to a folder. Returns its name."""
        name = name or f"audio/{self.shard:06d}/{self.audio_name(sample)}"
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (self.folder / name).open("xb") as file:
            file.write(sample.audio)
        return name

    def open_text(self, name: str) -> TextIO:
        (self.folder / name).parent.mkdir(exist_ok=True)
        return (self.folder / name).open("x", encoding="utf-8", newline="\n")

    def open_tar(self, name: str) -> tarfile.TarFile:
        return self.shard_files.enter_context(tarfile.open(self.folder / name, "x"))


def add_member(tar: tarfile.TarFile, name: str, data: bytes) -> None:
    """Append a file with no date or owner, so that the archive repeats byte for byte."""
    member = tarfile.TarInfo(name)
    member.size = len(data)
    tar.addfile(member, io.BytesIO(data))


def json_line(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False).translate(_LINE_ENDS) + "\n"


def one_line(text: str) -> str:
    """`text` with one plain space for each run of spaces, line ends and control characters."""
    return " ".join(filter(None, _BLANKS.split(text)))


def plain_field(text: str) -> str:
    """`text` in a form that reads the same to `str.split` and to a CSV parser."""
    return str(_OPENING_QUOTE.sub("“", one_line(text)).replace('"', "”"))


def speaker_label(voice: str) -> str:
    """A name of `[a-z0-9_]` for a voice: its own, and the same in every export."""
    return f"{slug(voice)}_{stable_hash('voice', voice) >> 15:012x}"
