"""Writes that appear whole or not at all, and last through a power cut."""

import errno
import fcntl
import json
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from maya_batch.errors import DiskError


def unique_name() -> str:
    """A name that no other process or machine will choose."""
    return secrets.token_hex(6)


def sync(path: Path) -> None:
    """Put a file's content, or a folder's entries, on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
        if sys.platform == "darwin":  # there, fsync stops short of the drive's own cache
            with suppress(OSError):
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some network disks have no sync
            raise
    finally:
        os.close(descriptor)


@contextmanager
def atomic_file(path: Path, staging: Path | None = None) -> Iterator[BinaryIO]:
    """A file that replaces `path` when the block ends, and vanishes if the block raises.

    It is written in `staging`, a folder on the same disk, or else beside `path`.
    """
    staged = (staging or path.parent) / f".{unique_name()}.tmp"
    try:
        with staged.open("wb") as file:
            yield file
        sync(staged)
        staged.replace(path)
        sync(path.parent)
    finally:
        staged.unlink(missing_ok=True)


def write_text(path: Path, text: str, staging: Path | None = None) -> None:
    """Replace `path` with `text`, atomically."""
    with atomic_file(path, staging) as file:
        file.write(text.encode())


def write_json(path: Path, value: Any, staging: Path | None = None) -> None:
    """Replace `path` with `value` as JSON, atomically."""
    write_text(path, json.dumps(value, indent=1) + "\n", staging)


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Turn the system's refusals inside the block into a message about `folder`."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskError(
                f"The disk holding {folder} is full. Every finished shard is whole. "
                "Free some space and run the command again."
            ) from error
        raise DiskError(
            f"Cannot write to {folder}: {error}. Every finished shard is whole. "
            "Check the disk and the folder's permissions, then run the command again."
        ) from error
