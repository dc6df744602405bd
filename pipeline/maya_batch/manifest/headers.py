"""Finds a table's header among its first lines."""

import re
from collections.abc import Callable, Iterable

from maya_batch.manifest.columns import Columns
from maya_batch.manifest.decoding import Line
from maya_batch.manifest.record import Warn
from maya_batch.manifest.sample import DELIMITERS
from maya_batch.manifest.table import Header, split_line
from maya_batch.wording import quoted

_SENTENCE = re.compile(r"\w{4}[.!?]$|[।॥]|\s\S+[.!?\"”]$|(\S+\s+){5}")
_COLUMN_NAME = re.compile(r"[A-Za-z_ ]{0,40}")
_USUAL_NAME = re.compile(
    r"([a-z]+_)*(text|transcript|sentence|caption|prompt|utterance|content|path|file(name)?)(_\w+)?",
    re.IGNORECASE,
)


def find_header(head: list[Line], columns: Columns, is_table: bool) -> Header | None:
    """The first line that names the text column, split the way that names the most columns.

    A table of dialogues alone may name `turns` instead.
    """

    def first(names_it: Callable[[tuple[str, ...]], object]) -> Header | None:
        for index, line in enumerate(head):
            options = [Header(line.number, d, tuple(split_line(line.text, d))) for d in DELIMITERS]
            named = [header for header in options if names_it(header.names)]
            for header in sorted(named, key=lambda header: -len(header.names)):
                if _is_header(header, head[:index], head[index + 1 :], columns, is_table):
                    return header
        return None

    with_text = first(lambda names: "text" in columns.fields(names))
    return with_text or (first(columns.turns) if is_table else None)


def header_without_text(head: list[Line], columns: Columns, is_table: bool) -> list[str] | None:
    """The names in a header that has no text column, if the file starts with one."""
    for index, line in enumerate(head[: 5 if is_table else 1]):
        for cells in (split_line(line.text, delimiter) for delimiter in DELIMITERS):
            if len(cells) < 2 or has_prose(cells):
                continue
            if columns.fields(tuple(cells)) or (index == 0 and _are_usual_names(cells, head[1:])):
                return cells
    return None


def starts_with_usual_names(head: list[Line]) -> bool:
    """Whether the first line is a header of names that tables often have, such as `caption`."""
    splits = (split_line(line.text, delimiter) for line in head[:1] for delimiter in DELIMITERS)
    return any(len(cells) > 1 and _are_usual_names(cells, head[1:]) for cells in splits)


def mention_titles(head: list[Line], header: Header, warn: Warn) -> None:
    """Warn that the lines above the header are not read."""
    titles = [line.text for line in head if line.number < header.line]
    if titles:
        above = f"what is above it is not read, starting with {quoted(titles[0], 40)}"
        warn(f"line {header.line} is the header; {above}.")


def has_prose(cells: Iterable[str]) -> bool:
    """Whether any cell reads as a sentence, and so is no column's name."""
    return any(_SENTENCE.search(cell[-200:]) for cell in cells)


def _is_header(
    header: Header, above: list[Line], below: list[Line], columns: Columns, is_table: bool
) -> bool:
    """Whether a line is a header, and not prose or a row that holds the word `text`."""
    width = len(header.names)
    if width == 1:
        return not above or (is_table and len(above) <= 3)
    several = len(columns.fields(header.names)) > 1
    titled = all(sum(map(bool, split_line(line.text, header.delimiter))) < width for line in above)
    if is_table or header.delimiter == "\t":
        return several or titled
    fitting = sum(len(split_line(line.text, header.delimiter)) == width for line in below)
    signs = [several, 2 * fitting > len(below), not has_prose(header.names)]
    return (several or titled) and sum(signs) >= 2


def _are_usual_names(cells: list[str], below: list[Line]) -> bool:
    """Whether cells are names such as `key` and `caption`, above rows that start with an id."""
    return (
        all(map(_COLUMN_NAME.fullmatch, cells))
        and any(map(_USUAL_NAME.fullmatch, cells))
        and bool(below)
        and all(re.match(r"[^\s,;|]*\d", line.text) for line in below)
    )
