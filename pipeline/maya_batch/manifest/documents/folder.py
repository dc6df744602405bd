"""A folder of `.txt` and `.md` files as one source."""

import hashlib
import os
import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from maya_batch.corpus.layout import CorpusLayout
from maya_batch.manifest.columns import Columns
from maya_batch.manifest.documents.markdown import MARKDOWN_SUFFIXES
from maya_batch.manifest.record import Record, SourceError, Warn
from maya_batch.script import BadRow
from maya_batch.settings import uncompressed_name
from maya_batch.wording import counted, listed

_SUFFIXES = (".txt", *MARKDOWN_SUFFIXES)
_DATASET_MARKS = ("dataset_dict.json", "dataset_info.json")
_ABOUT_THE_FOLDER = re.compile(r"(.*/)?(readme|licen[cs]e|notice|changelog)[^/]*", re.IGNORECASE)
_DATA_FILE = re.compile(r"\.(parquet|arrow|csv|tsv|jsonl?|tar)(\.\w+)?$", re.IGNORECASE)


def folder_rows(
    root: Path, read: Callable[[str], Iterator[Record | BadRow]], columns: Columns, warn: Warn
) -> Iterator[Record | BadRow]:
    """The rows that `read` gives for each document's path, marked with the document's name."""
    documents, others = _list_files(root)
    _check_holds_documents(root, documents, others)
    if others:
        passed = f"{counted(len(others), 'other file')} passed over: {listed(others, 5)}"
        warn(f"only .txt and .md files are read; {passed}.")
    for path in documents:
        name = os.fsencode(path).decode(errors="backslashreplace")
        try:
            for row in read(str(root.absolute() / path)):
                yield _in_file(row, name, columns)
        except SourceError as error:
            raise SourceError(str(error), error.line, name) from error
        except OSError as error:
            raise SourceError.unreadable(error, name) from error


def documents_digest(root: Path) -> str:
    """A digest of the name and content of each document."""
    digest = hashlib.sha256()
    for name in _list_files(root)[0]:
        with (root / name).open("rb") as file:
            digest.update(ascii((name, hashlib.file_digest(file, "sha256").hexdigest())).encode())
    return digest.hexdigest()


def _list_files(root: Path) -> tuple[list[str], list[str]]:
    """The relative names of the documents, and of the other files."""
    documents: list[str] = []
    others: list[str] = []
    for path in _walk(root, root, set()):
        is_document = uncompressed_name(path.name).suffix.lower() in _SUFFIXES
        is_special = path.exists() and not path.is_file()  # a pipe would never end
        (documents if is_document and not is_special else others).append(_name(path, root))
    return documents, others


def _walk(folder: Path, root: Path, seen: set[Path]) -> Iterator[Path]:
    """The files below `folder` in natural order, but for hidden ones and those of a corpus."""
    seen.add(folder.resolve())
    try:
        for path in sorted(folder.iterdir(), key=_natural_order):
            if path.name.startswith("."):
                continue
            if not path.is_dir():
                yield path
            elif path.resolve() not in seen and not _is_corpus(path):
                yield from _walk(path, root, seen)
    except OSError as error:
        name = None if folder == root else _name(folder, root)
        raise SourceError(f"cannot read this folder: {error.strerror}.", file=name) from error


def _is_corpus(folder: Path) -> bool:
    return os.path.exists(CorpusLayout(folder).state)  # noqa: PTH110 (never raises)


def _name(path: Path, root: Path) -> str:
    return path.relative_to(root).as_posix()


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    """`part2` before `part10`, and `part` before both, whatever the case."""
    stem = path.name if path.is_dir() else uncompressed_name(path.name).stem
    parts = re.split(r"(\d+)", stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name


def _check_holds_documents(root: Path, documents: list[str], others: list[str]) -> None:
    if CorpusLayout(root).state.exists():
        raise SourceError("this folder is a corpus, not a source. Name the manifest or documents.")
    data = list(filter(_DATA_FILE.search, others))
    has_only_notes = all(map(_ABOUT_THE_FOLDER.fullmatch, documents))
    if (data and has_only_notes) or any(mark in others for mark in _DATASET_MARKS):
        raise SourceError(
            f"this folder holds data files ({listed(data, 3)}), not documents. "
            "Name a manifest in it, or put hf: before a dataset's folder."
        )
    if not documents:
        found = f"It holds {listed(others, 3)}: name one file" if others else "Add some"
        raise SourceError(f"this folder has no .txt or .md files. {found}, or check the path.")


def _in_file(row: Record | BadRow, name: str, columns: Columns) -> Record | BadRow:
    if isinstance(row, BadRow):
        return replace(row, file=name)
    cells = dict(row.cells)
    if "file" in cells:
        cells["file (2)"] = cells["file"]
    clip = columns.fields(tuple(cells)).get("ref_audio")
    if clip and isinstance(cells[clip], str) and cells[clip][:1] not in ("", "~"):
        cells[clip] = posixpath.join(posixpath.dirname(name), cells[clip])  # beside its list
    return row._replace(cells=cells | {"file": name}, file=name)
