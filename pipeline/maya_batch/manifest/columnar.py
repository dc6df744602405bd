"""Parquet files, Arrow tables and `datasets` splits, read without their audio."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from maya_batch.manifest.columns import Columns
from maya_batch.manifest.record import Record, SourceError, Warn
from maya_batch.wording import did_you_mean, listed, printable, quoted

if TYPE_CHECKING:
    import pyarrow as pa

_BATCH_ROWS = 256
_SAVED_MARKS = ("state.json", "dataset_dict.json")


def parquet_rows(file: IO[bytes], columns: Columns, warn: Warn) -> Iterator[Record]:
    """The rows of a seekable Parquet file."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        parquet = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        names = _readable(parquet.schema_arrow, columns, warn)
        batches = parquet.iter_batches(_BATCH_ROWS, columns=names, use_threads=False)
        rows = (row for batch in batches for row in batch.to_pylist())
        yield from _records(rows, parquet.schema_arrow)
    except (pa.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        raise SourceError(f"this Parquet file is cut short or damaged: {_cause(error)}") from error


def dataset_rows(
    name: str, config: str | None, split: str | None, columns: Columns, warn: Warn
) -> Iterator[Record]:
    """The rows of a split on the hub, in a folder of data files, or from `save_to_disk`."""
    try:
        yield from _dataset_records(choose_split(_splits(name, config), split), columns, warn)
    except SourceError:
        raise
    except Exception as error:  # datasets passes on the errors of every library beneath it
        raise SourceError(
            f"cannot read this dataset: {_cause(error)} Give a hub name or a folder, with --config "
            "if it has several; for a private one, run hf auth login."
        ) from error


def loaded_dataset_rows(dataset: Any, columns: Columns, warn: Warn) -> Iterator[dict[str, Any]]:
    """The rows of a `Dataset` or an `IterableDataset`, whatever its format."""
    shown = getattr(dataset, "format", None)  # an IterableDataset has none to show
    try:
        if shown and shown["type"] == "custom":  # a transform, which may make the text
            yield from dataset
            return
        dataset = dataset.with_format(None)
        if shown and not shown["output_all_columns"]:
            dataset = dataset.select_columns(shown["columns"])
        yield from (record.cells for record in _dataset_records(dataset, columns, warn))
    except SourceError:
        raise
    except Exception as error:  # from the libraries beneath datasets, or from a mapped function
        raise SourceError(f"cannot read this dataset: {_cause(error)}") from error


def arrow_rows(source: Any, columns: Columns, warn: Warn) -> Iterator[dict[str, Any]]:
    """The rows of a table that Arrow can read."""
    import pyarrow as pa

    table = pa.table(source)
    batches = table.select(_readable(table.schema, columns, warn)).to_batches(_BATCH_ROWS)
    rows = (row for batch in batches for row in batch.to_pylist())
    return (record.cells for record in _records(rows, table.schema))


def dataset_folder(name: str) -> Path | None:
    """The folder that an `hf:` name means, or None if it means the hub."""
    path = os.path.expanduser(name)  # noqa: PTH111 (never raises)
    return Path(path) if os.path.isdir(path) else None  # noqa: PTH112


def _dataset_records(dataset: Any, columns: Columns, warn: Warn) -> Iterator[Record]:
    schema = dataset.features.arrow_schema if dataset.features else None
    if schema:  # unknown for a streamed CSV or JSON file, which holds no audio
        dataset = dataset.select_columns(_readable(schema, columns, warn))
    return _records(dataset, schema)


def _records(rows: Iterable[dict[str, Any]], schema: pa.Schema | None) -> Iterator[Record]:
    """Yield the records. A class label, which `datasets` stores as a number, gets its name."""
    stored = ((schema and schema.metadata) or {}).get(b"huggingface", "{}")
    features = json.loads(stored).get("info", {}).get("features", {})
    labels = {
        column: dict(enumerate(kind["names"]))
        for column, kind in features.items()
        if isinstance(kind, dict) and kind.get("_type") == "ClassLabel"
    }
    for number, cells in enumerate(rows, 1):
        for column in labels.keys() & cells.keys():
            cells[column] = labels[column].get(cells[column])
        yield Record(number, cells)


def _splits(name: str, config: str | None) -> Any:
    import datasets

    folder = dataset_folder(name)
    if folder is None and (not name or name.startswith((".", "/", "~")) or Path(name).is_file()):
        raise SourceError("there is no such folder. For a single file, leave out hf:.")
    if folder and any((folder / mark).exists() for mark in _SAVED_MARKS):
        if config:
            raise SourceError("a folder from save_to_disk has no configurations. Drop --config.")
        return datasets.load_from_disk(str(folder))
    return datasets.load_dataset(str(folder.resolve()) if folder else name, config, streaming=True)


def choose_split(splits: Any, split: str | None) -> Any:
    """The split of that name, or the only one."""
    if not isinstance(splits, Mapping):  # one split, saved alone; it may not know its name
        splits = {str(splits.split or split or "train"): splits}
    if split is None and len(splits) == 1:
        return next(iter(splits.values()))
    if split not in splits:
        problem = (
            f"there is no split {quoted(split)}.{did_you_mean(split, splits)}" if split else ""
        )
        advice = f"Choose one with --split: {listed(splits)}."
        raise SourceError(f"{problem or 'this dataset has several splits.'} {advice}")
    return splits[split]


def _readable(schema: pa.Schema, columns: Columns, warn: Warn) -> list[str]:
    """The columns that hold no bytes. Audio, images and video are never read, let alone decoded."""
    heavy = [field.name for field in schema if _holds_bytes(field.type)]
    for field, name in columns.fields(tuple(schema.names)).items():
        if name in heavy:
            raise SourceError(
                f"the column {quoted(name)} holds bytes, and {field} must be a string. "
                f"To go on without it, pass --pass-through {printable(name)}."
            )
    if heavy:
        warn(f"columns of audio or other bytes are left out: {listed(heavy)}.")
    names = [name for name in schema.names if name not in heavy]
    columns.check(names)
    return names


def _holds_bytes(kind: pa.DataType) -> bool:
    if kind.num_fields:
        return any(_holds_bytes(kind.field(index).type) for index in range(kind.num_fields))
    return "binary" in str(kind)


def _cause(error: Exception) -> str:
    return printable(" ".join(str(error).split())[:400].rstrip(".") or type(error).__name__) + "."
