"""The audiofolder layout of `datasets`: loose audio files and a table of metadata.

The table is Parquet because `datasets` guesses the types of CSV and JSON, and refuses splits for
which it guessed differently, as when only one of them has word timings.
"""

from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from maya_batch.exporting.formats.base import Target, Writer
from maya_batch.exporting.record import RECORD
from maya_batch.exporting.sample import Sample

_SCHEMA = pa.schema([("file_name", pa.string()), *RECORD])
_ROW_GROUP = 500
_MAX_GROUP_CHARS = 4_000_000  # with their words' timings, about 100 MB in memory
_LONG_FIELDS = ("spoken_text", "source_text", "extra")


class Layout(Writer):
    """Writes one split as an audiofolder."""

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        table = pq.ParquetWriter(self.folder / "metadata.parquet", _SCHEMA)
        self._table = self.files.enter_context(table)
        self._rows: list[dict[str, Any]] = []
        self._chars = 0

    def write(self, sample: Sample) -> None:
        # Without the trace of the id: `datasets` takes "test" or "dev" in a name for a split.
        name = self.audio_name(sample).partition("-")[2]
        path = self.save_audio(sample, f"audio/{self.shard:06d}/{name}")
        if len(self._rows) == _ROW_GROUP or self._chars > _MAX_GROUP_CHARS:
            self._flush()
        self._rows.append({"file_name": path, **sample.record})
        self._chars += sum(len(sample.record[field] or "") for field in _LONG_FIELDS)

    def finish(self) -> None:
        self._flush()

    def _flush(self) -> None:
        self._table.write_table(pa.Table.from_pylist(self._rows, _SCHEMA))
        self._rows, self._chars = [], 0
