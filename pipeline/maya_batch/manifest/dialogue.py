"""Reads the `turns` of a row that is a dialogue."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from maya_batch.manifest.columns import SPELLINGS, fold
from maya_batch.wording import listed, quoted

_FIELDS = {"speaker": "speaker", "voice": "voice"} | {
    fold(name): field for field in ("text", "lang") for name in SPELLINGS[field]
}
_OF_THE_ROW = {fold(field) for field in SPELLINGS.keys() - {*_FIELDS.values(), "id"}}
_SHAPE = (
    'turns must be a list such as [{"speaker": "Asha", "text": "Hello."}] in a row that has no '
    "text; in a CSV, as JSON with double quotes. If the text is in another column, name that "
    "with --text-column"
)


class TypedTurn(NamedTuple):
    """A turn as the manifest gives it."""

    speaker: str
    text: str
    lang: str | None
    voice: str | None
    others: dict[str, Any]
    """Its other keys, which go to `extra`."""


def read_turns(cell: Any, string: Callable[[str, Any], str]) -> tuple[TypedTurn, ...]:
    """The turns in a cell. `string` checks a field's value. Raises `ValueError` with the fix."""
    turns: list[TypedTurn] = []
    spellings: dict[str, str] = {}
    for number, keys in enumerate(_as_list(cell), 1):
        try:
            turn = _turn(keys, string)
        except ValueError as error:
            raise ValueError(f"turn {number}: {error}") from None
        speaker = spellings.setdefault(turn.speaker.casefold(), turn.speaker)
        turns.append(turn._replace(speaker=speaker))
    return tuple(turns)


def _as_list(cell: Any) -> list[dict[str, Any]]:
    """A list of objects, also from JSON in a table's cell, or from a list for each key."""
    try:
        if isinstance(cell, str):
            cell = json.loads(cell)
        if isinstance(cell, dict) and all(isinstance(column, list) for column in cell.values()):
            cell = [dict(zip(cell, row, strict=True)) for row in zip(*cell.values(), strict=True)]
    except ValueError:
        raise ValueError(_SHAPE) from None
    if not (isinstance(cell, list) and cell and all(isinstance(turn, dict) for turn in cell)):
        raise ValueError(_SHAPE)
    return cell


def _turn(keys: dict[str, Any], string: Callable[[str, Any], str]) -> TypedTurn:
    given: dict[str, str] = {}
    others: dict[str, Any] = {}
    for key, value in keys.items():
        if is_blank(value):
            continue
        field = _FIELDS.get(fold(str(key)))
        if fold(str(key)) in _OF_THE_ROW:
            raise ValueError(
                f"a turn cannot set {quoted(key)}. Set it for the whole row, or on a voice"
            )
        if field is None or field in given:
            others[key] = value
            continue
        try:
            given[field] = string(field, value)
        except ValueError as error:
            raise ValueError(f"{field} {error}") from None
    if missing := [field for field in ("speaker", "text") if field not in given]:
        has = f" It has {listed(map(str, others))}." if others else ""
        raise ValueError(f"there is no {' and no '.join(missing)}.{has} Give speaker and text")
    return TypedTurn(given["speaker"], given["text"], given.get("lang"), given.get("voice"), others)


def is_blank(value: Any) -> bool:
    """Whether a cell gives no value."""
    return value is None or value != value or (isinstance(value, str) and not value.strip())
