"""Rows that a program holds: a list, a pandas or Arrow table, or a `datasets` split."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from typing import Any

from maya_batch.job import Job
from maya_batch.manifest import columnar
from maya_batch.manifest.columns import Columns
from maya_batch.manifest.record import Record, SourceError, Warn
from maya_batch.python_values import Unstorable, is_a, plain_row
from maya_batch.script import BadRow
from maya_batch.settings.given_rows import is_arrow_table, is_dataset, is_splits
from maya_batch.wording import listed, quoted

_EXAMPLE = 'Give each row as a string or a dict, such as {"text": "Hello."}.'
_EXACT_FLOATS = 2**53


class GivenColumns(Columns):
    """Columns whose refusals give no advice about files."""

    def not_found(self, names: Collection[str], field: str = "text") -> SourceError:
        if field in self.chosen:
            return super().not_found(names, field)
        return SourceError(
            "no column is called text, sentence or transcript. The columns are: "
            f'{listed(names) or "none"}. Name one with text_column="NAME".'
        )


def given_records(job: Job, columns: Columns, warn: Warn) -> Iterator[Record | BadRow]:
    """The rows of `job.rows`, numbered from 1."""
    warn_once, number = cache(warn), 0
    for number, row in enumerate(_plain_rows(job, columns, warn), 1):
        if number == 1 and isinstance(row, str) and _names_a_file(row):
            raise SourceError(
                f"{quoted(row)} is a file, and a list holds texts to speak. Give one path, not in "
                'a list; or to speak this name, write {"text": ...}.',
                number,
            )
        yield _record(number, row, columns, warn_once)
    if not number:
        raise SourceError("there are no rows. Give some; a generator is empty once it is read.")


def _plain_rows(job: Job, columns: Columns, warn: Warn) -> Iterable[Any]:
    source: Any = job.rows
    if is_splits(source):
        source = columnar.choose_split(source, job.split)
    if is_dataset(source):
        source = columnar.loaded_dataset_rows(source, columns, warn)
    elif is_a(source, "pandas", "Series"):
        source = _series_rows(source, columns)
    elif is_a(source, "pandas", "DataFrame"):
        source = _frame_rows(source)
    elif is_arrow_table(source):
        _check_names(getattr(source, "column_names", ()))
        source = columnar.arrow_rows(source, columns, warn)
    return map(plain_row, source)


def _record(number: int, row: Any, columns: Columns, warn: Warn) -> Record | BadRow:
    if isinstance(row, Unstorable):
        return BadRow(number, f"this row is {row.what}. {_EXAMPLE}")
    if isinstance(row, list):
        return BadRow(number, f"this row is a list of values with no names. {_EXAMPLE}")
    if not isinstance(row, dict):
        return Record(number, {_text_column(columns): row})
    cells = {str(name): cell for name, cell in row.items()}
    if len(cells) < len(row):
        return BadRow(number, "two keys are the same once they are strings. Rename one.")
    for name in [name for name, cell in cells.items() if isinstance(cell, Unstorable)]:
        holds = f"the column {quoted(name)} holds {cells[name].what}"
        if name in columns.fields(tuple(cells)).values():
            return BadRow(number, f"{holds}. Give a string, or name the column in pass_through.")
        if name == columns.turns(cells):
            return BadRow(number, f"{holds}. Give a list of dicts of strings.")
        warn(f"{holds}, which extra cannot store, and is left out.")
        del cells[name]
    return Record(number, cells)


def _text_column(columns: Columns) -> str:
    return columns.chosen.get("text", "text")


def _names_a_file(text: str) -> bool:
    return "." in text[:-1] and os.path.isfile(text)  # noqa: PTH113 (never raises)


def _series_rows(series: Any, columns: Columns) -> Iterable[Any]:
    """A column of texts or dicts, or one row of a DataFrame."""
    if levels := [name for name in series.index.names if name is not None]:
        name = columns.turns([str(series.name)]) or _text_column(columns)
        _check_names([name, *levels])
        rows = _frame_rows(series.to_frame(name))
        return ({**row.pop(name), **row} if isinstance(row[name], dict) else row for row in rows)
    labels = tuple(label for label in series.index if isinstance(label, str))
    if "text" in columns.fields(labels):
        raise SourceError("this Series is one row of a table. Give a table, as in frame.iloc[[0]].")
    return _cells(series)


def _frame_rows(frame: Any) -> Iterator[dict[str, Any]]:
    """An index that has a name counts as a column."""
    levels = [
        (name, frame.index.get_level_values(level).to_series())
        for level, name in enumerate(frame.index.names)
        if name is not None and name not in frame.columns
    ]
    named = [*levels, *frame.items()]
    names = [str(name) for name, _ in named]
    _check_names(names)
    for row in zip(*(_cells(column) for _, column in named), strict=True):
        yield dict(zip(names, row, strict=True))


def _cells(column: Any) -> Iterable[Any]:
    """A column's values. pandas turns integers into floats as soon as one is missing."""
    if column.dtype == "float64" and column.hasnans:
        present = column.dropna()
        if ((present % 1 == 0) & (present.abs() < _EXACT_FLOATS)).all():
            column = column.astype("Int64")
    cells: Iterable[Any] = column.array
    return cells


def _check_names(names: Iterable[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise SourceError(f"several columns are called {quoted(repeated[0])}. Rename or drop one.")
