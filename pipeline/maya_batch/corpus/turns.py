"""How a row says that it is a turn of a dialogue: by one key of its `extra`.

Each turn is a row of its own, so a corpus with dialogues has the same columns as any other.
"""

import json
from typing import NamedTuple

TURN_KEY = "dialogue_turn"


class Turn(NamedTuple):
    """A row's place in its dialogue. Stored corpora depend on these names."""

    dialogue: str
    """The id of the manifest's row, which all its takes share."""
    take: int
    """From 1. Each take is a whole performance, with its own cast."""
    number: int
    """From 1."""
    of: int
    """How many turns the dialogue has."""
    speaker: str
    """As the script names them. The row's `voice` plays them."""
    script: str
    """A digest of what all its turns say, which outlasts the loss of any of them."""


def with_turn(extra: str, turn: Turn) -> str:
    """A row's `extra`, marked as that of `turn`."""
    return json.dumps(json.loads(extra) | {TURN_KEY: turn._asdict()}, ensure_ascii=False)


def turn_of(extra: str | None) -> Turn | None:
    """The turn that a row's `extra` marks it as. None for any other row."""
    if not extra or TURN_KEY not in extra:
        return None
    mark = json.loads(extra).get(TURN_KEY)
    is_mark = isinstance(mark, dict) and {k: type(v) for k, v in mark.items()} == _TYPES
    return Turn(**mark) if is_mark else None


_TYPES = Turn.__annotations__
