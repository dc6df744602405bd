"""Assigns rows to train, validation and test by a hash of their text.

Rows that share any form of their text, or of a piece's, are one group and go the same way.
A group is placed by the least hash among its texts, so a text changes split only if a new row
ties it to another.

A turn is placed by its dialogue's whole script, since turns such as "Yes." would tie all dialogues
into one group.
"""

from array import array
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from maya_batch.corpus.turns import turn_of
from maya_batch.exporting.clip import Row
from maya_batch.exporting.options import SPLITS
from maya_batch.script import TextForms
from maya_batch.seeds import stable_hash
from maya_batch.text.likeness import text_hash

COLUMNS = ["text", "spoken_text", "model_text", "pieces", "extra"]


class Splitter:
    """Knows the split of each of `rows`, which are read only if there are `percentages`."""

    def __init__(self, percentages: Sequence[float], rows: Iterable[Row]) -> None:
        self._bounds = list(accumulate(percentages[:-1]))
        self._linked, self._heads = _groups(_links(rows if percentages else ()))

    def split_of(self, row: Row) -> str:
        if not self._bounds:
            return SPLITS[0]
        turn = turn_of(row.get("extra"))
        head = stable_hash("script", turn.script) if turn else text_hash(row["text"])
        place = np.searchsorted(self._linked, head)
        if place < len(self._linked) and self._linked[place] == head:
            head = int(self._heads[place])
        # Hashed again, since the least of several hashes is not evenly spread.
        point = stable_hash("split", head) % 10**8 / 10**6
        return SPLITS[bisect_right(self._bounds, point)]


def _links(rows: Iterable[Row]) -> NDArray[np.int64]:
    """[links, 2]: the hash of a row's text beside that of each different thing that it says."""
    links = array("q")
    for row in rows:
        if turn_of(row.get("extra")):
            continue
        parts = (row, *row["pieces"])
        forms = {part[form] for part in parts for form in TextForms._fields if part.get(form)}
        if said := forms - {row["text"]}:
            text = text_hash(row["text"])
            for other in set(map(text_hash, said)) - {text}:
                links.extend((text, other))
    return np.frombuffer(links, np.int64).reshape(-1, 2)


def _groups(links: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Every linked hash, in order, and for each the least hash of a row's text in its group."""
    hashes, ends = np.unique(links, return_inverse=True)
    texts, others = ends.reshape(-1, 2).T
    graph = coo_array((np.ones(len(links), bool), (texts, others)), shape=(len(hashes),) * 2)
    count, group = connected_components(graph, directed=False)
    least = np.full(count, np.iinfo(np.int64).max)
    np.minimum.at(least, group[texts], hashes[texts])
    return hashes, least[group]
