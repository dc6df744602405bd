"""WebDataset: tar shards in which each clip is an audio file, a transcript and a record."""

from maya_batch.exporting.formats.base import Writer, add_member, json_line
from maya_batch.exporting.sample import Sample


class Layout(Writer):
    """Writes one split as WebDataset shards."""

    def start_shard(self) -> None:
        self._tar = self.open_tar(f"shard-{self.shard:06d}.tar")

    def write(self, sample: Sample) -> None:
        add_member(self._tar, self.audio_name(sample), sample.audio)
        add_member(self._tar, f"{sample.clip.key}.txt", sample.record["text"].encode())
        add_member(self._tar, f"{sample.clip.key}.json", json_line(sample.record).encode())
