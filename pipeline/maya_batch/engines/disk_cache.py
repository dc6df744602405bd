"""Keeps results that are slow to compute in the user's cache folder, between runs."""

import contextlib
import hashlib
import os
import uuid
from collections.abc import Callable
from pathlib import Path

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def cache_home() -> Path:
    """The folder for compiled kernels, encoded reference clips and the digests of weights."""
    shared = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("MAYA_BATCH_CACHE") or shared / "maya-batch")


def cached_bytes(folder: Path, key: str, compute: Callable[[], bytes]) -> bytes:
    """The entry for `key` in `folder`, computed and stored if it is missing or damaged.

    The disk only saves work, so a failed write is ignored.
    """
    path = folder / hashlib.sha256(key.encode()).hexdigest()
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if hashlib.sha256(payload).digest() == checksum:
            return payload
    payload = compute()
    _write(path, hashlib.sha256(payload).digest() + payload)
    return payload


def _write(path: Path, data: bytes) -> None:
    staged = path.with_suffix(f".{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # codes decode to a voice
        staged.write_bytes(data)
        staged.replace(path)
    except OSError:
        with contextlib.suppress(OSError):
            staged.unlink()
