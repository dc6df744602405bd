"""Brings together the turns of each take of a dialogue, wherever in the corpus they lie."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing

from maya_batch.corpus.turns import Turn, turn_of
from maya_batch.exporting.clip import Row
from maya_batch.seeds import stable_hash

Take = list[tuple[Turn, Row]]


def gathered(rows: Iterable[Row]) -> Iterator[Row | Take]:
    """Each ordinary row as it comes, and each take once its last turn has come, in order.

    Takes that lack a turn come at the end. Turns wait in a temporary database, which spills to
    disk, so memory does not grow with how far apart they lie.
    """
    # An error may leave this generator to be closed by whichever thread collects it.
    with closing(sqlite3.connect("", check_same_thread=False)) as waiting:
        waiting.executescript(
            "PRAGMA journal_mode = OFF;"
            "CREATE TABLE turns (take INTEGER, number INTEGER, turn BLOB);"
            "CREATE INDEX in_order ON turns (take, number)"
        )
        for row in rows:
            if (turn := turn_of(row["extra"])) is None:
                yield row
                continue
            take = stable_hash(turn.dialogue, turn.take)
            stored = (take, turn.number, pickle.dumps((turn, row)))
            waiting.execute("INSERT INTO turns VALUES (?, ?, ?)", stored)
            (count,) = waiting.execute(
                "SELECT count(*) FROM turns WHERE take = ?", [take]
            ).fetchone()
            if count == turn.of:
                yield _taken_out(waiting, take)
        while first := waiting.execute("SELECT take FROM turns LIMIT 1").fetchone():
            yield _taken_out(waiting, first[0])


def _taken_out(waiting: sqlite3.Connection, take: int) -> Take:
    found = waiting.execute("SELECT turn FROM turns WHERE take = ? ORDER BY number", [take])
    turns = [pickle.loads(turn) for (turn,) in found]
    waiting.execute("DELETE FROM turns WHERE take = ?", [take])
    return turns
