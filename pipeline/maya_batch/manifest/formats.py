"""Decides a text manifest's format from its first lines and its name, and reads it."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from maya_batch.manifest import decoding
from maya_batch.manifest.columns import Columns
from maya_batch.manifest.decoding import Line
from maya_batch.manifest.json_rows import json_lines, json_values
from maya_batch.manifest.plain import ljspeech_rows, text_rows
from maya_batch.manifest.record import Record, Warn
from maya_batch.manifest.table import Header, split_line, table_rows
from maya_batch.script import BadRow
from maya_batch.wording import quoted

_HEAD_LINES = 30
_DELIMITERS = "\t,;|"
_TABLE_SUFFIXES = (".csv", ".tsv", ".psv", ".tab")
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_LINE = re.compile(r"""\s*\{\s*["'].*?["']\s*:""")
_ARRAY_LINE = re.compile(r'\s*\[\s*["{].*["}\d]\s*\]\s*')
_JSON_DOCUMENT = re.compile(r"""\s*(\[\s*(\{|"[^"\n]*"\s*[,\]]|\]\s*$)|\{[ \t]*\n)""")
_LJSPEECH_LINE = re.compile(  # an id, then a pipe that is not standing in for a danda
    r"\s*([^\s|,;]{1,200}\|(?!\s)|[A-Za-z_./ -]{0,99}\d[\w./-]{0,99}\s*\|).*\w"
)
_SENTENCE = re.compile(r"\w{4}[.!?]$|[।॥]|\s\S+[.!?\"”]$|(\S+\s+){5}")


def read_text(
    chunks: Iterator[str], suffix: str, asked: str | None, columns: Columns, warn: Warn
) -> Iterator[Record | BadRow]:
    """The rows of decoded text. `asked` is the user's `--source-format`."""
    start = next(chunks)
    chunks = chain([start], chunks)
    filled = (line for line in decoding.lines([start]) if line.text.strip(_DELIMITERS + ' "'))
    head = list(islice(filled, _HEAD_LINES))
    kind = asked or _json_kind(start, head, suffix)
    if kind == "json":
        return json_values(chunks)
    if kind in (None, "csv"):
        is_table = kind == "csv" or suffix in _TABLE_SUFFIXES
        if header := _find_header(head, columns, is_table):
            _mention_titles(head, header, warn)
            return table_rows(decoding.lines(chunks), header)
        kind = _headless_kind(head, suffix, columns, is_table)
    if kind == "jsonl":
        return json_lines(decoding.lines(chunks))
    return (ljspeech_rows if kind == "ljspeech" else text_rows)(decoding.lines(chunks))


def _json_kind(start: str, head: list[Line], suffix: str) -> str | None:
    if len(head) > 1 and _ARRAY_LINE.fullmatch(head[0].text):
        return "jsonl"  # its rows are arrays, whose strings are not all texts
    if _JSON_DOCUMENT.match(start) or (suffix == ".json" and start.lstrip().startswith("[")):
        return "json"
    if not head or not _JSON_LINE.match(head[0].text):
        objects = sum(bool(_JSON_LINE.match(line.text)) for line in head)
        return "jsonl" if 2 * objects > len(head) else None
    wraps = len(head) > 1 and head[1].text.lstrip().startswith('"')
    return "json" if wraps and not head[0].text.rstrip().endswith("}") else "jsonl"


def _find_header(head: list[Line], columns: Columns, is_table: bool) -> Header | None:
    """The first line that names the text column, split the way that names the most columns."""
    for index, line in enumerate(head):
        options = [Header(line.number, d, tuple(split_line(line.text, d))) for d in _DELIMITERS]
        named = [header for header in options if "text" in columns.fields(header.names)]
        for header in sorted(named, key=lambda header: -len(header.names)):
            if _is_header(header, head[:index], head[index + 1 :], columns, is_table):
                return header
    return None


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
    signs = [several, 2 * fitting > len(below), not _has_prose(header.names)]
    return (several or titled) and sum(signs) >= 2


def _mention_titles(head: list[Line], header: Header, warn: Warn) -> None:
    titles = [line.text for line in head if line.number < header.line]
    if titles:
        above = f"what is above it is not read, starting with {quoted(titles[0], 40)}"
        warn(f"line {header.line} is the header; {above}.")


def _headless_kind(head: list[Line], suffix: str, columns: Columns, is_table: bool) -> str:
    """The format of a file with no header. It is plain text only when nothing says table."""
    if suffix in _JSON_SUFFIXES:
        return "jsonl"
    if not head:
        return "text"
    splits = [split_line(line.text, d) for line in head[:5] for d in _DELIMITERS]
    for cells in splits if is_table else splits[: len(_DELIMITERS)]:
        if len(cells) > 1 and columns.fields(tuple(cells)) and not _has_prose(cells):
            raise columns.not_found(cells)
    if 2 * sum(bool(_LJSPEECH_LINE.match(line.text)) for line in head) > len(head):
        return "ljspeech"
    first = max(splits[: len(_DELIMITERS)], key=len)
    tabbed = all("\t" in line.text.strip() for line in head)
    if tabbed or (is_table and not (len(first) == 1 and _has_prose(first))):
        raise columns.not_found(split_line(head[0].text, "\t") if tabbed else first)
    return "text"


def _has_prose(cells: Iterable[str]) -> bool:
    return any(_SENTENCE.search(cell[-200:]) for cell in cells)
