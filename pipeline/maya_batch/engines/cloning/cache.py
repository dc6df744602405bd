"""Keeps small arrays that are slow to compute: the latest in memory, and all of them on disk."""

import io
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maya_batch.engines.disk_cache import cached_bytes


class ArrayCache:
    """Holds the last `capacity` arrays in memory and, given a `folder`, all of them on disk."""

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
    def as_npy() -> bytes:
        np.save(file := io.BytesIO(), compute())
        return file.getvalue()

    return np.asarray(np.load(io.BytesIO(cached_bytes(folder, key, as_npy)), allow_pickle=False))
