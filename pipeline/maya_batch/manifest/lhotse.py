"""Lhotse cuts, whose texts are inside their supervisions."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from maya_batch.manifest.columns import Columns
from maya_batch.manifest.record import Record
from maya_batch.script import BadRow

_KEPT = ("text", "language", "gender", "recording_id", "start", "duration", "custom")
_CUT_TYPES = ("MonoCut", "MultiCut", "MixedCut", "PaddingCut", "Cut")
_JUDGED_ROWS = 50


def unpack_if_cuts(rows: Iterator[Record | BadRow], columns: Columns) -> Iterator[Record | BadRow]:
    """JSON rows as they are, or their supervisions if the first is a cut with no text column."""
    head = []
    for row in rows:
        head.append(row)
        if isinstance(row, Record) or len(head) == _JUDGED_ROWS:
            break
    first = head[-1].cells if head and isinstance(head[-1], Record) else {}
    if _is_cut(first) and "text" not in columns.fields(tuple(first)):
        return cut_rows(chain(head, rows))
    return chain(head, rows)


def cut_rows(rows: Iterable[Record | BadRow]) -> Iterator[Record | BadRow]:
    """A row for each supervision. The only one of a cut has the cut's id."""
    for row in rows:
        if isinstance(row, BadRow):
            yield row
        elif _is_cut(row.cells):
            yield from _rows_of_cut(row)
        elif "recording_id" in row.cells:  # a manifest of supervisions alone
            yield Record(row.line, _cells(row.cells))
        else:
            yield BadRow(row.line, "this is not a Lhotse cut: it has no supervisions. Remove it.")


def _is_cut(cells: dict[str, Any]) -> bool:
    return isinstance(cells.get("supervisions"), list) or cells.get("type") in _CUT_TYPES


def _rows_of_cut(cut: Record) -> Iterator[Record | BadRow]:
    cut_id, supervisions = cut.cells.get("id"), list(_supervisions(cut.cells))
    if not supervisions or not all(isinstance(each, dict) for each in supervisions):
        problem = "this cut has no supervision with a text. Add one or remove the cut."
        yield BadRow(cut.line, problem, cut_id if isinstance(cut_id, str) else None)
    elif len(supervisions) == 1:
        yield Record(cut.line, _cells(supervisions[0]) | {"id": cut_id})
    else:
        yield from (Record(cut.line, _cells(each) | {"cut_id": cut_id}) for each in supervisions)


def _supervisions(cut: Any) -> Iterator[Any]:
    """A cut's own supervisions, and those of the tracks that it mixes."""
    if not isinstance(cut, dict):
        return
    if isinstance(cut.get("supervisions"), list):
        yield from cut["supervisions"]
    if isinstance(cut.get("tracks"), list):
        for track in cut["tracks"]:
            yield from _supervisions(track.get("cut") if isinstance(track, dict) else None)


def _cells(supervision: dict[str, Any]) -> dict[str, Any]:
    cells = {"id": supervision.get("id"), "text": None}
    cells |= {key: supervision[key] for key in _KEPT if key in supervision}
    if "speaker" in supervision:  # a column called speaker would choose the voice
        cells["speaker_id"] = supervision["speaker"]
    return cells
