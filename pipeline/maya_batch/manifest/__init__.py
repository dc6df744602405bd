"""Reads a manifest, documents, a `datasets` split or rows in memory as a stream of utterances."""

import hashlib
import sys
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import IO

from maya_batch.job import Job
from maya_batch.manifest import columnar, decoding, formats
from maya_batch.manifest.columns import Columns, fold
from maya_batch.manifest.documents import folder
from maya_batch.manifest.in_memory import GivenColumns, given_records
from maya_batch.manifest.record import Record, SourceError, Warn
from maya_batch.manifest.utterance import Utterance, to_utterance
from maya_batch.script import BadRow
from maya_batch.settings import is_folder, uncompressed_name
from maya_batch.settings.given_rows import IN_MEMORY
from maya_batch.wording import quoted

_HEAD_ROWS = 50
_JOB_ONLY = {fold(key) for key in ("max_frames", "piece_seconds", "gap_seconds")}
_ONE_OBJECT = (
    "the rows are all inside one JSON object. Save them as an array of objects, or one "
    'object a line (in pandas, orient="records").'
)
_ONE_DICT = "the rows are all inside one dict. Give a list of dicts, or a list for every column."


def read_manifest(job: Job, warn: Warn) -> Iterator[Utterance | BadRow]:
    """Every row of the job's source up to `job.limit`, in order, from one pass over it.

    An unusable row is a `BadRow`. An error that spoils the whole source raises `InputError`.
    """
    columns = Columns(job) if job.rows is None else GivenColumns(job)
    try:
        records = islice(_records(job, columns, warn), job.limit and min(job.limit, sys.maxsize))
        head = list(islice(records, _HEAD_ROWS))
        _check_columns(head, job, columns, warn)
        for record in chain(head, records):
            yield to_utterance(record, columns) if isinstance(record, Record) else record
    except SourceError as error:
        raise error.for_source(job.source) from error
    except OSError as error:
        raise _cannot_read(error).for_source(job.source) from error


def source_folder(source: str) -> Path:
    """The folder that paths in the source's rows start from."""
    if source.startswith("hf:"):
        return columnar.dataset_folder(source.removeprefix("hf:")) or Path()
    return Path(source) if is_folder(source) else Path(source).parent


def source_digest(source: str) -> str | None:
    """A digest that changes whenever the source does. None for a pipe, the hub or memory.

    A file is hashed whole, as is each document in a folder. A dataset's folder may hold terabytes
    of audio, so there each file's name, size and time of change stand for its content.
    """
    try:
        if source.startswith("hf:"):
            dataset = columnar.dataset_folder(source.removeprefix("hf:"))
            return _dataset_digest(dataset) if dataset else None
        if is_folder(source):
            return folder.documents_digest(Path(source))
        if source in ("-", IN_MEMORY) or not Path(source).is_file():
            return None
        with Path(source).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except (OSError, SourceError):
        return None  # reading the rows will name the error


def _dataset_digest(root: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(root.rglob("*")):
        if path.is_file():
            stat = path.stat()
            entry = (str(path.relative_to(root)), stat.st_size, stat.st_mtime_ns)
            digest.update(ascii(entry).encode())
    return digest.hexdigest()


def _records(job: Job, columns: Columns, warn: Warn) -> Iterator[Record | BadRow]:
    if job.rows is not None:
        return given_records(job, columns, warn)
    if job.source.startswith("hf:"):
        name = job.source.removeprefix("hf:")
        return columnar.dataset_rows(name, job.config, job.split, columns, warn)
    if not is_folder(job.source):
        return _file_records(job.source, job, columns, warn, in_folder=False)
    warn_once = cache(warn)  # many files may give the same warning
    read = partial(_file_records, job=job, columns=columns, warn=warn_once, in_folder=True)
    return folder.folder_rows(Path(job.source), read, columns, warn)


def _file_records(
    path: str, job: Job, columns: Columns, warn: Warn, in_folder: bool
) -> Iterator[Record | BadRow]:
    name = uncompressed_name(path).name
    with _open(path) as file:
        blocks = decoding.blocks(file)
        head = next(blocks)
        if not head.startswith(b"PAR1\x15"):
            chunks = decoding.decode(head, blocks, job.encoding)
            yield from formats.read_text(chunks, name, job, columns, warn, in_folder)
        elif job.columns:
            raise SourceError("this is Parquet, which names its own columns. Drop --columns.")
        elif file.seekable() and name == Path(path).name:
            yield from columnar.parquet_rows(file, columns, warn)
        else:
            with tempfile.TemporaryFile() as copy:  # Parquet is read from its end
                copy.writelines(chain([head], blocks))
                yield from columnar.parquet_rows(copy, columns, warn)


def _open(source: str) -> AbstractContextManager[IO[bytes]]:
    return nullcontext(sys.stdin.buffer) if source == "-" else Path(source).open("rb")


def _cannot_read(error: OSError) -> SourceError:
    if isinstance(error, FileNotFoundError):
        return SourceError(
            "there is no such file. Check the path; a dataset on the hub is written hf:NAME."
        )
    return SourceError.unreadable(error)


def _check_columns(head: list[Record | BadRow], job: Job, columns: Columns, warn: Warn) -> None:
    if not head:
        raise SourceError("there are no rows here. Add a line of text.")
    records = [record for record in head if isinstance(record, Record)]
    if not records:
        return
    names = dict.fromkeys(name for record in records for name in record.cells)
    if len(head) == 1 and _holds_a_table(records[0], columns):
        raise SourceError(_ONE_OBJECT if job.rows is None else _ONE_DICT)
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
    if columns.turns(record.cells):
        return False
    lists = (cell for cell in record.cells.values() if isinstance(cell, list))
    return any(isinstance(item, dict | list) for cell in lists for item in cell[:1])
