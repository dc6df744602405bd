"""Layouts with an id and a text on each line: Kaldi's, festvox's, and `id<TAB>text`."""

import re
from collections.abc import Iterable, Iterator

from maya_batch.manifest.decoding import Line
from maya_batch.manifest.headerless import line_marks, shapes
from maya_batch.manifest.headerless.named_fields import split_rows
from maya_batch.manifest.headerless.splitting import FieldSplitter
from maya_batch.manifest.record import MAX_ID_CHARS, Record
from maya_batch.manifest.sample import FileStart, most
from maya_batch.script import BadRow
from maya_batch.wording import quoted

_FESTVOX_LINE = re.compile(r'\(\s*([^\s"()]+)\s*"(.*)"\s*\)')
_NEXT_PROMPT = re.compile(r'(?<!\\)"\s*\)\s*\(\s*[^\s"()]+\s*"')
_ESCAPE = re.compile(r'\\(["\\])')
_TAB_ID = re.compile(r"(?=.*[\d_/])\w([\w./\\-]*\w)?")


def is_festvox(texts: list[str]) -> bool:
    """Whether most lines are `( id "text" )`."""
    return most(map(_FESTVOX_LINE.fullmatch, texts), 0.49)


def is_festvox_without_quotes(texts: list[str]) -> bool:
    """Whether most lines are `( id text )`."""
    found = (re.fullmatch(r"\(\s*([\w.-]+)\s.*\)", text) for text in texts)
    words = (each[1] if each else "" for each in found)
    return most(line_marks.is_machine_id(word) or line_marks.is_code(word) for word in words)


def festvox_rows(lines: Iterable[Line]) -> Iterator[Record | BadRow]:
    """A row for each `( id "text" )`. A backslash escapes a quote or itself."""
    for number, line, _ in lines:
        found = _FESTVOX_LINE.fullmatch(line.strip())
        if found and not _NEXT_PROMPT.search(line):
            yield Record(number, {"id": found[1], "text": _ESCAPE.sub(r"\1", found[2]).strip()})
        elif line.strip():
            yield BadRow(number, 'a festvox line is one ( id "text" ). Correct this one.')


def kaldi_rows(lines: Iterable[Line], sample: FileStart) -> Iterator[Record | BadRow]:
    """An id, white space, then the text. A line that starts unlike the others is a bad row."""
    splitter = FieldSplitter(" ", width=2, text_at=1)
    splitter.learn(sample.texts)
    return split_rows(lines, splitter, ("id", "text"))


def tab_cells(text: str) -> list[str]:
    """What stands between a line's tabs."""
    return [cell.strip() for cell in text.split("\t")]


def is_id_tab_text(texts: list[str]) -> bool:
    """Whether most lines are a distinct id, one tab, and words."""
    rows = [cells for cells in map(tab_cells, texts) if len(cells) == 2 and _is_tab_id(cells[0])]
    return (
        len(rows) > len(texts) / 2
        and shapes.distinct_share([row_id for row_id, _ in rows]) > line_marks.NEARLY_ALL
        and not most(shapes.is_never_text(text) or _is_tab_id(text) for _, text in rows)
    )


def id_tab_rows(lines: Iterable[Line]) -> Iterator[Record | BadRow]:
    """An id, a tab, then the text. Any other line is a bad row."""
    for row in split_rows(lines, FieldSplitter("\t", width=2, text_at=1), ("id", "text")):
        if isinstance(row, Record) and _is_words(row_id := row.cells["id"] or ""):
            yield BadRow(row.line, f"lines here are id<TAB>text, and {quoted(row_id)} is no id.")
        else:
            yield row


def _is_tab_id(field: str) -> bool:
    if len(field) > MAX_ID_CHARS or re.fullmatch(r"\d+\.\d+", field):
        return False
    return shapes.is_audio_path(field) or bool(_TAB_ID.fullmatch(field.strip('"')))


def _is_words(field: str) -> bool:
    return " " in field and not shapes.is_audio_path(field)
