"""Lhotse Shar: a file of cuts beside each tar of recordings, and nothing else in the folder."""

import gzip
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from maya_batch.exporting.formats.base import Writer, add_member, json_line
from maya_batch.exporting.sample import Sample

_SHAR_FILE = re.compile(r"cuts\.\d{6}\.jsonl\.gz|recording\.\d{6}\.tar")
_SIGNATURE = b"maya-batch\0"  # stands where gzip stores the name of the file that it packed
_SIGNATURE_OFFSET = 10


class Layout(Writer):
    """Writes one split as Lhotse Shar."""

    def start_shard(self) -> None:
        self._tar = self.open_tar(f"recording.{self.shard:06d}.tar")
        path = self.folder / f"cuts.{self.shard:06d}.jsonl.gz"
        file = self.shard_files.enter_context(path.open("xb"))
        packed = gzip.GzipFile(_SIGNATURE[:-1], "wb", fileobj=file, mtime=0)
        self._cuts = self.shard_files.enter_context(packed)

    def write(self, sample: Sample) -> None:
        recording = _recording(sample)
        add_member(self._tar, self.audio_name(sample), sample.audio)
        add_member(self._tar, f"{sample.clip.key}.json", json_line(recording).encode())
        self._cuts.write(json_line(_cut(sample.record, recording)).encode())


def is_bare_export(paths: Sequence[Path]) -> bool:
    """Whether a folder's entries are Shar files that were written here, and nothing else."""
    cuts = [path for path in paths if path.name.startswith("cuts.")]
    named = all(_SHAR_FILE.fullmatch(path.name) and path.is_file() for path in paths)
    return named and len(paths) == 2 * len(cuts) and all(map(_is_signed, cuts))


def _is_signed(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(_SIGNATURE_OFFSET)
        return file.read(len(_SIGNATURE)) == _SIGNATURE


def _recording(sample: Sample) -> dict[str, Any]:
    return {
        "id": sample.clip.key,
        "sources": [{"type": "shar", "channels": [0], "source": ""}],
        "sampling_rate": sample.record["sample_rate"],
        "num_samples": sample.frames,
        "duration": sample.record["duration_seconds"],
        "channel_ids": [0],
    }


def _cut(record: dict[str, Any], recording: dict[str, Any]) -> dict[str, Any]:
    """A cut with one supervision, or for a dialogue with one for each turn."""
    key = record["key"]
    extent = {"id": key, "start": 0.0, "duration": record["duration_seconds"], "channel": 0}
    supervisions = [_supervision(each, key) for each in record.get("turns", [record])]
    cut = {**extent, "supervisions": supervisions, "recording": recording, "type": "MonoCut"}
    if "turns" in record:
        cut["custom"] = {"dialogue": {k: v for k, v in record.items() if k != "turns"}}
    return cut


def _supervision(record: dict[str, Any], recording_id: str) -> dict[str, Any]:
    custom = dict(record)
    alignment = {"piece": _alignment(custom.pop("pieces"), "text")}
    if words := custom.pop("words"):
        alignment["word"] = _alignment(words, "word")
    custom.pop("end_seconds", None)
    return {
        "id": custom.pop("key"),
        "start": custom.pop("start_seconds", 0.0),
        "duration": custom.pop("duration_seconds"),
        "channel": 0,
        "recording_id": recording_id,
        "text": custom.pop("text"),
        "language": custom.pop("lang"),
        "speaker": custom.pop("voice"),
        "alignment": alignment,
        "custom": custom,
    }


def _alignment(spans: list[dict[str, Any]], label: str) -> list[list[Any]]:
    """Lhotse's rows of symbol, start and duration."""
    return [
        [span[label], span["start_seconds"], round(span["end_seconds"] - span["start_seconds"], 6)]
        for span in spans
    ]
