"""Turns what a program holds in a cell into what a JSON file would have held."""

import os
import sys
from collections.abc import Mapping, Set
from dataclasses import dataclass, fields, is_dataclass
from enum import Enum
from typing import Any

_MAX_DEPTH = 64


@dataclass(frozen=True)
class Unstorable:
    """Stands for a value that JSON has no form for."""

    what: str
    """For messages, as in `bytes`."""


def is_a(value: object, library: str, *classes: str) -> bool:
    """`isinstance`, with no import: nothing can be of a library's class until that is loaded."""
    module = sys.modules.get(library)
    return isinstance(value, tuple(getattr(module, name, ()) for name in classes))


def plain_row(row: Any) -> Any:
    """A copy of `row` in Python's own types. A cell that has none becomes an `Unstorable`."""
    row = _as_mapping(row)
    if isinstance(row, Mapping):
        return {name: _plain_cell(cell) for name, cell in row.items()}
    return Unstorable("a path") if isinstance(row, os.PathLike) else _plain_cell(row)


class _NoPlainFormError(Exception):
    pass


def _as_mapping(value: Any) -> Any:
    """The fields of a dataclass. Any other value is handed back."""
    if not is_dataclass(value) or isinstance(value, type | Unstorable):
        return value
    return {field.name: getattr(value, field.name) for field in fields(value)}


def _plain_cell(cell: Any) -> Any:
    if isinstance(cell, Unstorable):
        return cell
    try:
        return _plain(cell, _MAX_DEPTH)
    except _NoPlainFormError as error:
        return Unstorable(str(error))


def _plain(value: Any, room: int) -> Any:
    if value is None or type(value) in (str, int, bool):
        return value
    if type(value) is float:
        return value if value == value else None
    if not room:
        raise _NoPlainFormError(f"data nested deeper than {_MAX_DEPTH} levels")
    if isinstance(value, bytes | bytearray | memoryview):
        raise _NoPlainFormError("bytes")
    if isinstance(value, Mapping):
        if "array" in value and "sampling_rate" in value:
            raise _NoPlainFormError("audio")
        return {str(key): _plain(item, room - 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, room - 1) for item in value]
    if (unwrapped := _unwrapped(value)) is not value:
        return _plain(unwrapped, room - 1)
    kind: Any = type(value)
    if kind.__str__ is object.__str__:  # it may print its address, which would be in an id
        raise _NoPlainFormError(f"an object of type {kind.__name__}")
    return value  # such as a date or a decimal, which a Parquet file gives too


def _unwrapped(value: Any) -> Any:
    """What is inside a library's own kind of value. Any other is handed back."""
    if (pandas := sys.modules.get("pandas")) and (value is pandas.NA or value is pandas.NaT):
        return None
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Set):
        return sorted(value, key=str)  # its own order differs from one process to the next
    if is_dataclass(value):
        return _as_mapping(value)
    if is_a(value, "numpy", "floating"):
        return float(str(value))  # a float32's 0.1 stays 0.1
    if is_a(value, "numpy", "datetime64", "timedelta64"):
        return value.astype(f"{value.dtype.kind}8[us]").item()
    if is_a(value, "numpy", "ndarray") and value.ndim:
        return list(value)
    if is_a(value, "pyarrow", "Scalar"):
        return value.as_py()
    if hasattr(value, "tolist"):
        return value.tolist()
    return next((kind(value) for kind in (str, int, float) if isinstance(value, kind)), value)
