"""Builds the output folder beside its final place, and replaces nothing but an old export."""

import errno
import glob
import json
import os
import shutil
import tempfile
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from maya_batch.corpus.files import sync
from maya_batch.errors import InputError
from maya_batch.exporting.formats.lhotse import is_bare_export
from maya_batch.seeds import stable_hash
from maya_batch.wording import printable

RECEIPT = ".export.json"

_FINDER_FILE = ".DS_Store"


def check_output(output: Path, overwrite: bool) -> None:
    """Refuse an absolute `output` that an export could not take without loss."""
    if problem := _problem(output, overwrite):
        raise InputError(f"{printable(str(output))}: {problem}")


@contextmanager
def staged(output: Path, overwrite: bool) -> Iterator[Path]:
    """A new folder that becomes `output` if the block ends well, and is removed if not."""
    output.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{output.name[:40]}.exporting-"
    _remove_abandoned(output.parent, prefix)
    work = Path(tempfile.mkdtemp(prefix=prefix, dir=output.parent))
    try:
        with FileLock(work / "lock"):
            (work / "new").mkdir()
            yield work / "new"
            _sync_tree(work / "new")
            check_output(output, overwrite)  # hours may have passed
            _swap(work / "new", output, aside=work / "old")
    finally:
        shutil.rmtree(work, ignore_errors=True)


def write_receipt(folder: Path, facts: Mapping[str, Any]) -> None:
    """Record `facts` and which files `folder` holds, so that it can be known again as ours."""
    receipt = json.dumps({**facts, "listing": _listing(folder)}, indent=2, default=str)
    (folder / RECEIPT).write_text(receipt + "\n", encoding="utf-8")


def _problem(output: Path, overwrite: bool) -> str | None:
    if any(unicodedata.category(char) in ("Cc", "Cs") for char in str(output)):
        return "readers cannot take a path that is not plain text on one line. Give -o another."
    if not output.exists():
        return None
    if not output.is_dir():
        return "this is a file. Give -o the name of a new folder."
    if output.is_mount() or Path.cwd().is_relative_to(output):
        return (
            "an export replaces its folder in one step, which cannot be done to a mount point or "
            "to the folder that you are in. Give -o a new folder inside it."
        )
    entries = [path for path in output.iterdir() if path.name != _FINDER_FILE]
    if not entries:
        return None
    if not (_is_as_exported(output) or is_bare_export(entries)):
        return (
            "this folder holds files that `export` did not write, or has changed since it did, "
            "so it is left alone. Give -o a new or empty folder."
        )
    return None if overwrite else "there is an export here already. Add --overwrite to replace it."


def _is_as_exported(folder: Path) -> bool:
    try:
        return bool(json.loads((folder / RECEIPT).read_bytes())["listing"] == _listing(folder))
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _listing(folder: Path) -> str:
    """A digest of the names and sizes of the files, in whatever order the disk lists them."""
    total = sum(
        stable_hash(path.relative_to(folder).as_posix(), path.lstat().st_size)
        for path in _entries(folder)
        if path.name not in (RECEIPT, _FINDER_FILE) and not path.is_dir()
    )
    return f"{total % 2**64:016x}"


def _entries(folder: Path) -> Iterator[Path]:
    """Everything below `folder`, then itself, without holding a list of a million files."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from _entries(Path(entry.path))
            else:
                yield Path(entry.path)
    yield folder


def _sync_tree(folder: Path) -> None:
    """Put every file and folder on the disk.

    On a Mac each `sync` empties the drive's cache, which is too slow to do for every clip.

    A folder comes after its files, so its turn covers theirs.
    """
    for path in _entries(folder):
        if path.is_dir():
            sync(path)
            continue
        try:
            with path.open("rb") as file:
                os.fsync(file.fileno())
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):
                raise


def _swap(new: Path, output: Path, aside: Path) -> None:
    try:
        with suppress(FileNotFoundError):
            output.rename(aside)
        new.rename(output)
    except BaseException:
        if aside.exists() and not output.exists():
            aside.rename(output)
        raise
    sync(output.parent)


def _remove_abandoned(parent: Path, prefix: str) -> None:
    """Clear away what killed exports left. One that is still going holds its lock."""
    for new in parent.glob(f"{glob.escape(prefix)}*/new"):
        with suppress(OSError), FileLock(new.parent / "lock", timeout=0):
            shutil.rmtree(new.parent)
