"""Gives a record's cells their meaning, and checks each."""

import json
import math
import re
from dataclasses import dataclass
from typing import Any

from maya_batch.manifest.columns import Columns
from maya_batch.manifest.dialogue import TypedTurn, is_blank, read_turns
from maya_batch.manifest.record import MAX_ID_CHARS, MAX_TEXT_CHARS, Record
from maya_batch.script import BadRow
from maya_batch.settings import SAMPLING_KEYS
from maya_batch.settings.table import SETTINGS

_SURROGATE = re.compile("[\ud800-\udfff]")
SPEAKABLE = re.compile(r"[^\W_]")
_CHECKED = {key: SETTINGS[key].check for key in ("seed", "clone_mode", *SAMPLING_KEYS)}
_LONG = ("text", "spoken_text", "ref_text", "instruction")
_OR_EMPTY = " Correct it, or leave it empty for the default."
_BROKEN = "has half a character: the file is cut short, or is not UTF-8. Copy or save it again"


@dataclass
class Utterance:
    """A row as the manifest gives it, before defaults. None is a value that it does not give."""

    line: int
    text: str
    extra: str
    """The other columns, as a JSON object."""
    sampling: dict[str, Any]
    id: str | None = None
    lang: str | None = None
    voice: str | None = None
    seed: int | None = None
    ref_audio: str | None = None
    ref_text: str | None = None
    ref_lang: str | None = None
    clone_mode: str | None = None
    instruction: str | None = None
    spoken_text: str | None = None
    """From `--spoken-column`."""
    file: str | None = None
    in_document: bool = False
    turns: tuple[TypedTurn, ...] | None = None
    """Those of a dialogue, whose `text` is then its whole script."""


def to_utterance(record: Record, columns: Columns) -> Utterance | BadRow:
    """The record's fields, or all that is wrong with them."""
    cells = dict(record.cells)
    given: dict[str, Any] = {}
    problems = []
    for field, column in columns.fields(tuple(cells)).items():
        value = cells.pop(column)
        if is_blank(value):
            continue
        try:
            given[field] = _CHECKED[field](value) if field in _CHECKED else _string(field, value)
        except ValueError as error:
            problems.append(f"{field} {error}.{_OR_EMPTY if field in _CHECKED else ''}")
            given[field] = None
    if "text" not in given and (name := columns.turns(cells)) and not is_blank(cells[name]):
        try:
            given |= _dialogue(cells.pop(name), given)
        except ValueError as error:
            problems.insert(0, f"{error}.")
        except RecursionError:
            problems.insert(0, "turns is nested too deeply. Make it a list of flat objects.")
    elif "text" not in given:
        problems.insert(0, "the text is empty or missing. Fill it in or remove the row.")
    elif given["text"] and not SPEAKABLE.search(given["text"]):
        problems.insert(0, "the text has no letter or digit to speak. Remove the row.")
    extra = _as_json(cells)
    if _SURROGATE.search(extra):
        problems.append(f"a column {_BROKEN}.")
    if problems:
        return BadRow(
            record.line, " ".join(problems), given.get("id"), given.get("text"), record.file
        )
    sampling = {key: given.pop(key) for key in SAMPLING_KEYS if key in given}
    given |= {"file": record.file, "in_document": record.in_document}
    return Utterance(record.line, extra=extra, sampling=sampling, **given)


def _dialogue(cell: Any, given: dict[str, Any]) -> dict[str, Any]:
    """The fields that a row's `turns` give it."""
    if given.get("ref_audio") or given.get("ref_text") or given.get("ref_lang"):
        raise ValueError(
            "one reference clip cannot play every speaker. Remove it from the row, and clone the "
            "voices with --clips or in a job file"
        )
    if given.get("spoken_text"):
        raise ValueError("one spoken form cannot serve every turn. Leave it empty in a dialogue")
    turns = tuple(t._replace(others=_plain(t.others)) for t in read_turns(cell, _string))
    if _SURROGATE.search(json.dumps(turns, ensure_ascii=False)):
        raise ValueError(f"a turn {_BROKEN}")
    return {"turns": turns, "text": "\n".join(f"{turn.speaker}: {turn.text}" for turn in turns)}


def _string(field: str, value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError(f"must be a string, not a {type(value).__name__}")
    # A table library turns a column of integers into floats as soon as one is missing.
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    limit = MAX_TEXT_CHARS if field in _LONG else MAX_ID_CHARS
    if len(text) > limit:
        raise ValueError(f"is too long: {len(text):,} characters, and the limit is {limit:,}")
    if field == "ref_audio" and "\0" in text:
        raise ValueError("is not a path")
    if _SURROGATE.search(text):
        raise ValueError(_BROKEN)
    return text if field in ("id", "text", "ref_text") else text.strip()


def _as_json(cells: dict[str, Any]) -> str:
    return json.dumps(_plain(cells), ensure_ascii=False) if cells else "{}"


def _plain(value: Any) -> Any:
    """`value` in the types that strict JSON has. Dates and decimals become strings."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value)
