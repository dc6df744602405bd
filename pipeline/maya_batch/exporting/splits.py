"""Assigns rows to train, validation and test by a hash of their text.

Rows that share any form of their text, or of a piece's, are one group and go the same way.
A group is placed by the least hash among its texts, so a text changes split only if a new row
ties it to another.

A turn goes where its dialogue does. Dialogues are tied only by their whole script, since turns
such as "Yes." would tie them all into one group.
"""

import unicodedata
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate

import numpy as np
import regex
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from maya_batch.corpus.turns import Turn, turn_of
from maya_batch.exporting.clip import Row
from maya_batch.exporting.options import SPLITS
from maya_batch.script import TextForms
from maya_batch.seeds import stable_hash
from maya_batch.text.patterns import TAG

COLUMNS = ["text", "spoken_text", "model_text", "pieces", "extra"]

_UNSPOKEN = regex.compile(rf"{TAG}|[^\p{{L}}\p{{M}}\p{{N}}]")  # marks are Indic vowels


class Splitter:
    """Knows the split of each of `rows`, which are read only if there are `percentages`."""

    def __init__(self, percentages: Sequence[float], rows: Iterable[Row]) -> None:
        self._bounds = list(accumulate(percentages[:-1]))
        self._linked, self._heads = _groups(_links(rows if percentages else ()))

    def split_of(self, row: Row) -> str:
        if not self._bounds:
            return SPLITS[0]
        turn = turn_of(row.get("extra"))
        head = _dialogue_hash(turn) if turn else _text_hash(row["text"])
        place = np.searchsorted(self._linked, head)
        if place < len(self._linked) and self._linked[place] == head:
            head = int(self._heads[place])
        # Hashed again, since the least of several hashes is not evenly spread.
        point = stable_hash("split", head) % 10**8 / 10**6
        return SPLITS[bisect_right(self._bounds, point)]


def _text_hash(text: str) -> int:
    """A hash that ignores case, spacing, punctuation, tags and Unicode form."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return stable_hash("text", unicodedata.normalize("NFKC", _UNSPOKEN.sub("", folded)))


def _dialogue_hash(turn: Turn) -> int:
    return stable_hash("dialogue", turn.dialogue)


def _links(rows: Iterable[Row]) -> NDArray[np.int64]:
    """[links, 2]: the hash of a row's text beside that of each different thing that it says."""
    links, turns = array("q"), array("q")
    for row in rows:
        if turn := turn_of(row.get("extra")):
            line = stable_hash(turn.number, _text_hash(row["spoken_text"]))
            turns.extend((_dialogue_hash(turn), line))
            continue
        parts = (row, *row["pieces"])
        forms = {part[form] for part in parts for form in TextForms._fields if part.get(form)}
        if said := forms - {row["text"]}:
            text = _text_hash(row["text"])
            for other in set(map(_text_hash, said)) - {text}:
                links.extend((text, other))
    return np.concatenate([_pairs(links), _scripts(_pairs(turns))])


def _pairs(hashes: "array[int]") -> NDArray[np.int64]:
    return np.frombuffer(hashes, np.int64).reshape(-1, 2)


def _scripts(turns: NDArray[np.int64]) -> NDArray[np.int64]:
    """[dialogues, 2]: the hash of each dialogue beside the sum of those of its turns."""
    dialogues, lines = np.unique(turns, axis=0).T  # takes repeat a turn
    hashes, firsts = np.unique(dialogues, return_index=True)
    return np.column_stack([hashes, np.add.reduceat(lines, firsts)])


def _groups(links: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Every linked hash, in order, and for each the least hash of a row's text in its group."""
    hashes, ends = np.unique(links, return_inverse=True)
    texts, others = ends.reshape(-1, 2).T
    graph = coo_array((np.ones(len(links), bool), (texts, others)), shape=(len(hashes),) * 2)
    count, group = connected_components(graph, directed=False)
    least = np.full(count, np.iinfo(np.int64).max)
    np.minimum.at(least, group[texts], hashes[texts])
    return hashes, least[group]
