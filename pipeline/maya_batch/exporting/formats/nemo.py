"""NeMo: a manifest of loose audio files or, tarred, of the members of numbered tar shards."""

from typing import Any

from maya_batch.exporting.formats.base import Target, Writer, add_member, json_line
from maya_batch.exporting.sample import Sample


class Layout(Writer):
    """Writes one split for NeMo."""

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        name = "tarred_audio_manifest.json" if self.options.tarred else "manifest.json"
        self._manifest = self.files.enter_context(self.open_text(name))

    def start_shard(self) -> None:
        if self.options.tarred:
            self._tar = self.open_tar(f"audio_{self.shard}.tar")
            manifest = self.open_text(f"sharded_manifests/manifest_{self.shard}.json")
            self._shard_manifest = self.shard_files.enter_context(manifest)

    def write(self, sample: Sample) -> None:
        if self.options.tarred:
            name = self.audio_name(sample)
            add_member(self._tar, name, sample.audio)
            line = json_line({**_entry(sample, name), "shard_id": self.shard})
            self._shard_manifest.write(line)
        else:
            line = json_line(_entry(sample, self.save_audio(sample)))
        self._manifest.write(line)


def _entry(sample: Sample, audio_path: str) -> dict[str, Any]:
    record = dict(sample.record)
    return {"audio_filepath": audio_path, "duration": record.pop("duration_seconds"), **record}
