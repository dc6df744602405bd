"""Reads a table with no header, by the names that `--columns` gives its fields."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence

from maya_batch.manifest.columns import Columns, fold
from maya_batch.manifest.decoding import Line
from maya_batch.manifest.headerless import shapes
from maya_batch.manifest.headerless.splitting import SEPARATOR_NAMES, FieldSplitter
from maya_batch.manifest.record import Record, SourceError
from maya_batch.manifest.sample import FileStart, most
from maya_batch.manifest.table import QUOTING, CellReader, Header, unique_names
from maya_batch.script import BadRow
from maya_batch.wording import counted, listed, quoted


def named_rows(
    lines: Iterable[Line], sample: FileStart, given: Sequence[str], columns: Columns
) -> Iterator[Record | BadRow]:
    """The rows of a table whose fields `given` names. Refuses names that do not fit the sample."""
    names = unique_names(tuple("" if name == "-" else name for name in given))
    _check_names(given, columns)
    fields = columns.fields(tuple(names))
    splitter = FieldSplitter.for_sample(sample, len(names), names.index(fields["text"]))
    if sample.lines:
        _check_fit(sample, splitter, names)
        if splitter.separator == " ":
            _check_takes_no_word(sample, splitter, names, {*fields.values()} - {fields.get("id")})
    return split_rows(lines, splitter, names)


def split_rows(
    lines: Iterable[Line], splitter: FieldSplitter, names: Sequence[str]
) -> Iterator[Record | BadRow]:
    """A row for each line that has a field for each name, and a bad row for any other."""
    separator = splitter.separator
    reader = CellReader(iter(lines), Header(0, separator, tuple(names)))
    while line := reader.next_line():
        try:
            cells = _cells(line, reader, splitter)
        except csv.Error:
            yield BadRow(line.number, f"a quote is stray or never closed. {QUOTING}")
            continue
        if not any(cells):
            continue
        if len(cells) != len(names):
            counts = f"this row has {counted(len(cells), 'field')}, not {len(names)}"
            fix = QUOTING if len(cells) > len(names) else "Complete the row or remove it."
            yield BadRow(line.number, f"{counts}, between {SEPARATOR_NAMES[separator]}. {fix}")
        elif (word := splitter.stray_word(cells)) is not None:
            problem = f"{quoted(word)} stands where other lines have an id, a counter or a time."
            yield BadRow(line.number, f"{problem} Give this line one too, or remove it.")
        else:
            yield Record(line.number, {n: c or None for n, c in zip(names, cells, strict=True)})


def _cells(line: Line, reader: CellReader, splitter: FieldSplitter) -> list[str]:
    separator = splitter.separator
    if separator == " " or not re.search(r'(^|[\t|,;]) *"', line.text):
        return splitter.split(line.text)
    if separator == "," and not splitter.has_quoted_field(line.text):
        return splitter.split(line.text)
    return splitter.trimmed(reader.cells(line))


def _check_names(given: Sequence[str], columns: Columns) -> None:
    names = [name for name in given if name != "-"]
    folded = [fold(name) for name in names]
    for index, name in enumerate(names):
        if folded[index] in folded[:index]:
            raise SourceError(
                f"--columns has {quoted(name)} twice. Name each field once, or write - for it."
            )
    try:
        columns.check(names)
    except SourceError as error:
        if "text" in columns.fields(tuple(names)) or "text" in columns.chosen:
            raise
        raise SourceError(
            "--columns names no text column. Call the field to speak text, as in id,text,-"
        ) from error
    for field, used, other in columns.conflicts(names):
        raise SourceError(
            f"in --columns, both {quoted(used)} and {quoted(other)} mean the {field}. "
            "Write - for one."
        )


def _check_fit(sample: FileStart, splitter: FieldSplitter, names: list[str]) -> None:
    first = sample.lines[0]
    cells = splitter.split(first.text)
    pairs = zip(cells, names, strict=False)
    if most(fold(cell.strip('"')) == fold(name) for cell, name in pairs) and len(cells) > 1:
        raise SourceError("this file has a header of its own. Drop --columns.", first.number)
    rows = split_rows(sample.lines, splitter, names)
    is_whole = most((isinstance(row, Record) for row in rows), 0.49)
    if is_whole and not splitter.hides_a_field(sample.texts):
        return
    line = next((n for n in sample.lines if len(splitter.fields(n.text)) != len(names)), first)
    fields = splitter.fields(line.text)
    raise SourceError(
        f"--columns names {counted(len(names), 'field')}, and this row has {len(fields)}, between "
        f"{SEPARATOR_NAMES[splitter.separator]}: {listed((quoted(f, 40) for f in fields), 8)}. "
        "Name each, with - for one that goes to extra.",
        line.number,
    )


def _check_takes_no_word(
    sample: FileStart, splitter: FieldSplitter, names: list[str], meant: set[str]
) -> None:
    """Refuse names that would take the sentence's own first or last word for an id or extra."""
    at = splitter.text_at
    rows = [cells for cells in map(splitter.split, sample.texts) if len(cells) == len(names)]
    for beside in (at - 1, at + 1):
        if beside not in range(len(names)) or names[beside] in meant:
            continue
        words = [cells[beside] for cells in rows]
        if most(re.search(r"[\d_/]|:$|^[-–]$", word) for word in words):
            continue
        if beside < at:
            is_apart = most(cells[at][:1].isupper() and not cells[at].isupper() for cells in rows)
        else:
            is_apart = most(shapes.is_punctuated(cells[at]) for cells in rows)
        if not is_apart and (shapes.distinct_share(words) > 0.1 or len(rows) < 10):
            raise SourceError(
                f"--columns names {counted(len(names), 'field')}, but only white space divides "
                f"these lines, and {quoted(words[0])} looks like a word of the text. Name fewer "
                "fields, or put tabs between them.",
                sample.lines[0].number,
            )
