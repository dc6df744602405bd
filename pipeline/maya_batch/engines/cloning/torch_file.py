"""Reads a state dict saved by `torch.save`, without torch and without running anything it names."""

import io
import math
import pickle
import zipfile
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from maya_batch.errors import ModelError

_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
_DTYPES = {
    "HalfStorage": "<f2",
    "FloatStorage": "<f4",
    "DoubleStorage": "<f8",
    "IntStorage": "<i4",
    "LongStorage": "<i8",
}

StateDict = dict[str, NDArray[Any]]


def read_state_dict(path: Path) -> StateDict:
    """The tensors of a checkpoint, in torch's zip format or the one before it."""
    try:
        data = path.read_bytes()
        read = _read_zip if data.startswith(b"PK") else _read_legacy
        return read(io.BytesIO(data))
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise ModelError(
            f"{path}: cannot read this checkpoint ({error}). "
            "Download it again, or name another folder."
        ) from error


@dataclass(frozen=True)
class _Tensor:
    """Where a tensor's values lie. Offsets and strides count values, not bytes."""

    key: str
    dtype: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def view(self, storage: bytes) -> NDArray[Any]:
        size = np.dtype(self.dtype).itemsize
        if math.prod(self.shape) * size > len(storage):
            raise ValueError("a tensor is larger than its storage")
        strides = [stride * size for stride in self.strides]
        return np.ndarray(self.shape, self.dtype, storage, self.offset * size, strides)


class _Unpickler(pickle.Unpickler):
    """Answers the few names that a state dict uses with inert stand-ins. It imports nothing."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.dtypes: dict[str, str] = {}

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda storage, *layout: _Tensor(*storage, *layout[:3])
        if module == "torch" and name in _DTYPES:
            return _DTYPES[name]
        raise pickle.UnpicklingError(f"it names {f'{module}.{name}'!r}, which is not plain weights")

    def persistent_load(self, pid: Any) -> tuple[str, str]:
        _, dtype, key, *_ = pid
        if dtype not in _DTYPES.values():
            raise pickle.UnpicklingError("a storage has an unknown type")
        self.dtypes[key] = dtype
        return key, dtype


def _read_zip(file: IO[bytes]) -> StateDict:
    with zipfile.ZipFile(file) as archive:
        root = archive.namelist()[0].partition("/")[0]
        state = _Unpickler(io.BytesIO(archive.read(f"{root}/data.pkl"))).load()
        return _views(state, lambda key: archive.read(f"{root}/data/{key}"))


def _read_legacy(file: IO[bytes]) -> StateDict:
    """Read the older format: five pickles, then each storage after a count of its values."""
    magic, _version, _platform = (_Unpickler(file).load() for _ in range(3))
    if magic != _LEGACY_MAGIC:
        raise ValueError("it was not written by torch.save")
    unpickler = _Unpickler(file)
    state = unpickler.load()
    storages = {}
    for key in _Unpickler(file).load():
        count = int.from_bytes(file.read(8), "little")
        storages[key] = file.read(count * np.dtype(unpickler.dtypes[key]).itemsize)
    return _views(state, storages.__getitem__)


def _views(state: object, storage: Callable[[str], bytes]) -> StateDict:
    if not isinstance(state, dict) or any(type(v) is not _Tensor for v in state.values()):
        raise ValueError("it is not a plain table of tensors")
    return {str(name): tensor.view(storage(tensor.key)) for name, tensor in state.items()}
