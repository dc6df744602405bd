"""Finds and reads the small files that settings name."""

import codecs
import os
from pathlib import Path

from maya_batch.errors import InputError
from maya_batch.wording import printable


def locate(path: str, folder: Path) -> Path:
    """The absolute form of a path that was written in a file in `folder`."""
    return Path(os.path.realpath(folder / os.path.expanduser(path)))  # noqa: PTH111 (never raises)


def read_text(path: Path, kind: str) -> str:
    """A text file as Notepad may have saved it: UTF-8 with or without a BOM, or UTF-16."""
    name = printable(str(path))
    try:
        data = path.read_bytes()
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return data.decode("utf-16" if wide else "utf-8-sig")
    except OSError as error:
        raise InputError(f"{name}: cannot read this {kind}: {error.strerror}.") from error
    except UnicodeError as error:
        raise InputError(f"{name}: this {kind} is not UTF-8. Save it as UTF-8.") from error
