"""Keeps a row's long `source_text` or `extra` from being repeated with each of its pieces.

The field stays in a record, and not in a file of its own, since a folder of Lhotse Shar may hold
no other file.
"""

from collections.abc import Iterator
from dataclasses import replace

from maya_batch.exporting.dialogue import Dialogue
from maya_batch.exporting.sample import Sample
from maya_batch.wording import counted

MAX_REPEATED_CHARS = 30_000  # no row that is cut from a document is longer

_ROW_FIELDS = ("source_text", "extra")


class LongFields:
    """Leaves a long field in the first piece of its row to be written, and null in the others."""

    def __init__(self) -> None:
        self._row_key: str | None = None
        self._shortened_clips = 0

    def written_once(self, sample: Sample) -> Sample:
        """`sample` as it is to be written. Give it each sample that will be, in order."""
        if isinstance(sample.clip, Dialogue):
            return sample
        is_first = sample.clip.row_key != self._row_key
        self._row_key = sample.clip.row_key
        long = [name for name in _ROW_FIELDS if len(sample.record[name]) > MAX_REPEATED_CHARS]
        if is_first or sample.clip.piece is None or not long:
            return sample
        self._shortened_clips += 1
        return replace(sample, record=sample.record | dict.fromkeys(long))

    def warnings(self) -> Iterator[str]:
        """Where to find what was not repeated, if anything."""
        if self._shortened_clips:
            yield (
                f"A source_text or extra of over {MAX_REPEATED_CHARS:,} characters is written "
                f"once for its row, so it is null in {counted(self._shortened_clips, 'clip')}. "
                "Read it from the first clip of the same id, which has it whole."
            )
