"""Delimited tables with a header: CSV and TSV as spreadsheets and scripts write them."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import zip_longest

from maya_batch.manifest.decoding import Line, too_long
from maya_batch.manifest.record import MAX_LINE_CHARS, Record, SourceError
from maya_batch.script import BadRow

QUOTING = 'Put a text in "quotes" if it holds the separator, and double each quote inside it.'


@dataclass(frozen=True)
class Header:
    """A table's header line, and how it is split."""

    line: int
    delimiter: str
    names: tuple[str, ...]

    @property
    def quotes_are_text(self) -> bool:
        """Whether quotes are ordinary characters, as in Common Voice, which never quotes."""
        return self.delimiter == "\t" and {"client_id", "sentence"} <= set(self.names)

    @property
    def quotes_may_be_text(self) -> bool:
        """Whether quotes may be ordinary characters.

        Scripts write tab, pipe and one-column files with no quoting; spreadsheets quote them.
        """
        return self.delimiter in "\t|" or len(self.names) == 1


def split_line(text: str, delimiter: str) -> list[str]:
    """The cells of one line, however it is quoted. For finding the header."""
    return [cell.strip().strip("'") for cell in next(_reader([text], delimiter, strict=False))]


def table_rows(lines: Iterable[Line], header: Header) -> Iterator[Record | BadRow]:
    """The rows below `header`. One with too many fields, or with broken quoting, is a bad row."""
    names, width = unique_names(header.names), len(header.names)
    source = CellReader((line for line in lines if line.number > header.line), header)
    while line := source.next_line():
        try:
            cells = [cell.strip() for cell in source.cells(line)]
        except csv.Error:
            yield BadRow(line.number, f"a quote is stray or never closed. {QUOTING}")
            continue
        if not any(cells) or tuple(cells) == header.names:  # joined files repeat the header
            continue
        if len(cells) > width:
            counts = f"this row has {len(cells)} fields and the header has {width}."
            yield BadRow(line.number, f"{counts} {QUOTING}")
        elif len(cells) < width and not line.ended:
            counts = f"this last line has {len(cells)} of {width} fields, so it looks cut short."
            yield BadRow(line.number, f"{counts} If it is whole, add a line end.")
        else:
            yield Record(line.number, dict(zip_longest(names, (cell or None for cell in cells))))


def unique_names(names: tuple[str, ...]) -> list[str]:
    """A distinct name for every column."""
    unique: dict[str, None] = {}
    for index, name in enumerate(names, 1):
        name = name or f"column_{index}"
        unique[f"{name} ({index})" if name in unique else name] = None
    return list(unique)


def _reader(lines: Iterable[str], delimiter: str, *, strict: bool) -> Iterator[list[str]]:
    if csv.field_size_limit() < 2 * MAX_LINE_CHARS:  # the default is shorter than a chapter
        csv.field_size_limit(2 * MAX_LINE_CHARS)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


class CellReader:
    """Splits lines into cells. Lines that a stray quote would have swallowed are put back."""

    def __init__(self, lines: Iterator[Line], header: Header) -> None:
        self._lines, self._header = lines, header
        self._put_back: deque[Line] = deque()
        self._unclosed: int | None = None

    def next_line(self) -> Line | None:
        return self._put_back.popleft() if self._put_back else next(self._lines, None)

    def cells(self, line: Line) -> list[str]:
        """The row that starts at `line`. Raises `csv.Error` if its quoting is broken."""
        header = self._header
        if '"' not in line.text or header.quotes_are_text:
            return self._unquoted(line)
        taken: list[Line] = []
        try:
            cells = next(_reader(self._continued(line, taken), header.delimiter, strict=True))
            if len(cells) == len(header.names) or not self._stands_alone(line):
                return cells
        except csv.Error:
            if not self._stands_alone(line):
                self._put_back.extendleft(reversed(taken))
                raise
        self._put_back.extendleft(reversed(taken))
        return self._unquoted(line)

    def _unquoted(self, line: Line) -> list[str]:
        several = len(self._header.names) > 1
        return line.text.split(self._header.delimiter) if several else [line.text]

    def _stands_alone(self, line: Line) -> bool:
        header = self._header
        return header.quotes_may_be_text and len(self._unquoted(line)) == len(header.names)

    def _continued(self, first: Line, taken: list[Line]) -> Iterator[str]:
        """`first`, then further lines for as long as the reader finds a quote open."""
        yield first.text + "\n"
        size = len(first.text)
        may_be_unquoted = self._stands_alone(first) and len(self._header.names) > 1
        while line := self.next_line():
            taken.append(line)
            size += len(line.text) + 1
            if may_be_unquoted and self._stands_alone(line):
                return
            if size > MAX_LINE_CHARS:
                raise too_long(first.number)
            yield line.text + "\n"
        if self._unclosed is not None:  # reading to the end for every such row would take hours
            raise SourceError(f"a quote is never closed. {QUOTING}", self._unclosed)
        self._unclosed = first.number
