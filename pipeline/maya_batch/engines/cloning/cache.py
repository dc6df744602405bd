"""Keeps small arrays that are slow to compute: the latest in memory, and all of them on disk."""

import contextlib
import hashlib
import io
import uuid
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_DIGEST_BYTES = hashlib.sha256().digest_size


class ArrayCache:
    """The disk only saves work: a damaged entry is made again, and a failed write is ignored."""

    def __init__(self, folder: Path | None, capacity: int = 1024) -> None:
        self._folder = folder
        self._capacity = capacity
        self._recent: OrderedDict[str, NDArray[Any]] = OrderedDict()

    def get(self, key: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        """The array for `key`. It is shared between callers, and so read-only."""
        array = self._recent.pop(key, None)
        if array is None:
            array = compute() if self._folder is None else _stored(self._folder, key, compute)
            array.setflags(write=False)
        self._recent[key] = array
        if len(self._recent) > self._capacity:
            self._recent.popitem(last=False)
        return array


def _stored(folder: Path, key: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
    path = folder / hashlib.sha256(key.encode()).hexdigest()
    array = _read(path)
    if array is None:
        array = compute()
        _write(path, array)
    return array


def _read(path: Path) -> NDArray[Any] | None:
    """An entry is a checksum followed by a `.npy` file."""
    try:
        data = path.read_bytes()
    except OSError:
        return None
    checksum, payload = data[:_DIGEST_BYTES], data[_DIGEST_BYTES:]
    if hashlib.sha256(payload).digest() != checksum:
        return None
    return np.asarray(np.load(io.BytesIO(payload), allow_pickle=False))


def _write(path: Path, array: NDArray[Any]) -> None:
    payload = io.BytesIO()
    np.save(payload, array)
    staged = path.with_suffix(f".{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # codes decode to a voice
        staged.write_bytes(hashlib.sha256(payload.getvalue()).digest() + payload.getvalue())
        staged.replace(path)
    except OSError:
        with contextlib.suppress(OSError):
            staged.unlink()
