"""Takes the rows that a program gives in place of a file, so that a job can read them again."""

import io
import sys
from collections.abc import Collection, Iterable, Mapping, Set
from itertools import islice
from typing import Any

from maya_batch.errors import InputError
from maya_batch.python_values import is_a, plain_row

IN_MEMORY = "<memory>"
"""The `source` of a job whose `rows` are given."""


def is_splits(source: object) -> bool:
    """Whether the source is a `datasets` dict of splits."""
    return is_a(source, "datasets", "DatasetDict", "IterableDatasetDict")


def is_dataset(source: object) -> bool:
    """Whether the source is one `datasets` split."""
    return is_a(source, "datasets", "Dataset", "IterableDataset")


def is_arrow_table(source: object) -> bool:
    """Whether the source is a table that hands its columns over to Arrow."""
    return hasattr(source, "__arrow_c_stream__") and hasattr(source, "columns")


def readable_again(source: Any, limit: int | None) -> Iterable[Any]:
    """A table as it is, or a copy of the first `limit` rows of anything else.

    A generator gives its rows once, and may change one dict to make each of them.
    """
    is_pandas = is_a(source, "pandas", "DataFrame", "Series")
    if is_pandas or is_splits(source) or is_dataset(source) or is_arrow_table(source):
        table: Iterable[Any] = source
        return table
    return [plain_row(row) for row in islice(_rows(source), limit and min(limit, sys.maxsize))]


def _rows(source: Any) -> Iterable[Any]:
    if isinstance(source, bytes | bytearray | memoryview):
        raise InputError("The source is bytes. Give a path as a string, or texts in a list.")
    if isinstance(source, io.IOBase):
        raise InputError("The source is an open file. Give its path, or its rows in a list.")
    if isinstance(source, Mapping):
        return _zipped(source) if _holds_columns(source) else [source]
    if isinstance(source, set | frozenset):
        return sorted(source, key=str)  # its own order differs from one process to the next
    try:
        rows: Iterable[Any] = iter(source)
    except TypeError:
        raise InputError(
            f"The source is of type {type(source).__name__}. Give a path, a list of texts or "
            "dicts, a DataFrame or a Dataset."
        ) from None
    return rows


def _holds_columns(source: Mapping[Any, Any]) -> bool:
    """Whether a dict is a table. One row has a text, or turns that are dicts."""
    for name, cells in source.items():
        is_column = hasattr(cells, "__len__") and isinstance(cells, Iterable)
        if not is_column or isinstance(cells, str | bytes | Mapping | Set):
            return False
        if str(name).casefold() == "turns" and isinstance(next(iter(cells), None), Mapping):
            return False
    return True


def _zipped(columns: Mapping[Any, Collection[Any]]) -> Iterable[dict[Any, Any]]:
    if len({len(cells) for cells in columns.values()}) > 1:
        lengths = ", ".join(f"{name!r} has {len(cells):,}" for name, cells in columns.items())
        raise InputError(
            f"The columns differ in length: {lengths}. Give each a value for each row."
        )
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
