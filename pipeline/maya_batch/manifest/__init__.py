"""Reads a manifest or a `datasets` split as a stream of utterances."""

import hashlib
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import chain, islice
from pathlib import Path
from typing import IO

from maya_batch.job import Job
from maya_batch.manifest import columnar, decoding, formats
from maya_batch.manifest.columns import Columns, fold
from maya_batch.manifest.record import Record, SourceError, Warn
from maya_batch.manifest.utterance import Utterance, to_utterance
from maya_batch.script import BadRow
from maya_batch.settings import uncompressed_name
from maya_batch.wording import quoted

_HEAD_ROWS = 50
_JOB_ONLY = {fold(key) for key in ("max_frames", "piece_seconds", "gap_seconds")}


def read_manifest(job: Job, warn: Warn) -> Iterator[Utterance | BadRow]:
    """Every row of `job.source` up to `job.limit`, in order, from one pass over it.

    An unusable row is a `BadRow`. An error that spoils the whole source raises `InputError`.
    """
    columns = Columns(job)
    try:
        records = islice(_records(job, columns, warn), job.limit and min(job.limit, sys.maxsize))
        head = list(islice(records, _HEAD_ROWS))
        _check_columns(head, columns, warn)
        for record in chain(head, records):
            yield to_utterance(record, columns) if isinstance(record, Record) else record
    except SourceError as error:
        raise error.for_source(job.source) from error
    except OSError as error:
        raise SourceError(_cannot_read(error)).for_source(job.source) from error


def source_folder(source: str) -> Path:
    """The folder that paths in the source's rows start from."""
    if source.startswith("hf:"):
        return columnar.dataset_folder(source.removeprefix("hf:")) or Path()
    return Path(source).parent


def source_digest(source: str) -> str | None:
    """A digest that changes whenever the source does. None for a pipe or the hub.

    A file is hashed whole. A dataset's folder may hold terabytes of audio, so there each file's
    name, size and time of change stand for its content.
    """
    try:
        if source.startswith("hf:"):
            folder = columnar.dataset_folder(source.removeprefix("hf:"))
            return _folder_digest(folder) if folder else None
        if source == "-" or not Path(source).is_file():
            return None
        with Path(source).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None  # reading the rows will name the error


def _folder_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file():
            stat = path.stat()
            entry = (str(path.relative_to(folder)), stat.st_size, stat.st_mtime_ns)
            digest.update(ascii(entry).encode())
    return digest.hexdigest()


def _records(job: Job, columns: Columns, warn: Warn) -> Iterator[Record | BadRow]:
    if job.source.startswith("hf:"):
        name = job.source.removeprefix("hf:")
        yield from columnar.dataset_rows(name, job.config, job.split, columns, warn)
        return
    with _open(job.source) as file:
        blocks = decoding.blocks(file)
        head = next(blocks)
        if not head.startswith(b"PAR1\x15"):
            chunks = decoding.decode(head, blocks, job.encoding)
            suffix = uncompressed_name(job.source).suffix.lower()
            yield from formats.read_text(chunks, suffix, job.source_format, columns, warn)
        elif file.seekable() and uncompressed_name(job.source).name == Path(job.source).name:
            yield from columnar.parquet_rows(file, columns, warn)
        else:
            with tempfile.TemporaryFile() as copy:  # Parquet is read from its end
                copy.writelines(chain([head], blocks))
                yield from columnar.parquet_rows(copy, columns, warn)


def _open(source: str) -> AbstractContextManager[IO[bytes]]:
    return nullcontext(sys.stdin.buffer) if source == "-" else Path(source).open("rb")


def _cannot_read(error: OSError) -> str:
    if isinstance(error, IsADirectoryError):
        return "this is a folder. Name a manifest in it, or put hf: before a dataset's folder."
    if isinstance(error, FileNotFoundError):
        return "there is no such file. Check the path; a dataset on the hub is written hf:NAME."
    return f"cannot read this file: {error.strerror or error}."


def _check_columns(head: list[Record | BadRow], columns: Columns, warn: Warn) -> None:
    if not head:
        raise SourceError("there are no rows here. Add a line of text.")
    records = [record for record in head if isinstance(record, Record)]
    if not records:
        return
    names = dict.fromkeys(name for record in records for name in record.cells)
    if len(head) == 1 and _holds_a_table(records[0], columns):
        raise SourceError(
            "the rows are all inside one JSON object. Save them as an array of objects, or one "
            'object a line (in pandas, orient="records").'
        )
    columns.check(names)
    for field, used, other in columns.conflicts(records[0].cells):
        warn(f"the {field} comes from the column {quoted(used)}; {quoted(other)} goes to extra.")
    for name in names:
        if fold(name) in _JOB_ONLY:
            warn(f"the column {quoted(name)} only goes to extra: a row cannot change that setting.")


def _holds_a_table(record: Record, columns: Columns) -> bool:
    """Whether a record is a whole table: `{"text": [...]}` or `{"data": [{...}]}`."""
    if text := columns.fields(tuple(record.cells)).get("text"):
        return isinstance(record.cells[text], list | dict)
    lists = (cell for cell in record.cells.values() if isinstance(cell, list))
    return any(isinstance(item, dict | list) for cell in lists for item in cell[:1])
