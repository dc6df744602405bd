"""Finds one page of the chosen rows.

Pages go by id, which `curate` and a redo leave alone, and not by a row's file or its place there.
"""

import heapq
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import quote, unquote

from maya_batch.corpus.reader import Corpus, Row, ShardFile, read_rows
from maya_batch.corpus.scores import scored_shard
from maya_batch.errors import InputError
from maya_batch.quality.report.choice import RowChoice, RowFilter
from maya_batch.quality.report.survey import COLUMNS, Pick, Survey, is_bad_row
from maya_batch.wording import counted, quoted

_NUMBER = re.compile(r"[0-9]+")
_AFTER_EVERY_ID = "\U0010ffff"


@dataclass(frozen=True)
class PageRequest:
    """A page of a choice of rows: by its number, or else the one after an earlier page's end."""

    choice: RowChoice
    number: int
    size: int
    after: str | None
    """An id, percent-encoded."""


@dataclass(frozen=True)
class RowPage:
    """The rows of one page, and the figures of all the rows that were chosen."""

    request: PageRequest
    picks: list[Pick]
    survey: Survey
    rows_before: int
    total_rows: int

    @property
    def position(self) -> str:
        """`Page 2 of 3: rows 51 to 100 of 120`."""
        earlier = math.ceil(self.rows_before / self.request.size)
        left = math.ceil((self.total_rows - self.rows_before) / self.request.size)
        return (
            f"Page {earlier + 1:,} of {earlier + left:,}: rows {self.rows_before + 1:,} to "
            f"{self.rows_before + len(self.picks):,} of {self.total_rows:,}"
        )

    @property
    def next_after(self) -> str | None:
        """What the next page starts after. None on the last."""
        if self.rows_before + len(self.picks) == self.total_rows:
            return None
        name = _name(self.picks[-1].row, self.picks[-1].index)
        return "".join(c if c.isprintable() and c != "%" else quote(c) for c in name)

    def next_flags(self) -> list[str] | None:
        """The arguments that give the next page, whatever is curated first. None on the last."""
        if (after := self.next_after) is None:
            return None
        size = str(self.request.size)
        return [*self.request.choice.flags(), "--page-size", size, "--after", after]


def find_page(corpus: Corpus, request: PageRequest) -> RowPage:
    """The page asked for. Raises `InputError` rather than give an empty one."""
    chosen = RowFilter(request.choice, corpus)
    shards = [*corpus.shards(), *corpus.shards(rejected=True)]
    scan = _KeyScan(shards, chosen, request.after)
    skipped = (request.number - 1) * request.size
    keys = heapq.nsmallest(skipped + request.size, scan.later_keys())[skipped:]
    if not keys:
        raise InputError(_why_empty(request, scan.total_rows))
    survey, wanted, picks = Survey(), set(keys), {}
    for shard in scan.shards_with_rows:
        for index, row in enumerate(scored_shard(corpus, shard, COLUMNS)):
            if chosen.matches(row):
                survey.add(pick := Pick(row, shard, index))
                if (key := _sort_key(_name(row, index))) in wanted:
                    picks[key] = pick
    in_order = [picks[key] for key in keys]
    return RowPage(request, in_order, survey, scan.earlier_rows + skipped, scan.total_rows)


class _KeyScan:
    """One pass over the chosen rows that counts them, and reads only the columns that choose."""

    def __init__(self, shards: Sequence[ShardFile], chosen: RowFilter, after: str | None) -> None:
        self._shards, self._chosen = shards, chosen
        self._after = "" if after is None else _sort_key(unquote(after))
        self.total_rows = self.earlier_rows = 0
        self.shards_with_rows: list[ShardFile] = []

    def later_keys(self) -> Iterator[str]:
        """The sort key of each chosen row that comes after `after`."""
        for shard in self._shards:
            before = self.total_rows
            for index, row in enumerate(read_rows(shard, self._chosen.columns)):
                if self._chosen.matches(row):
                    self.total_rows += 1
                    if (key := _sort_key(_name(row, index))) > self._after:
                        yield key
                    else:
                        self.earlier_rows += 1
            if self.total_rows > before:
                self.shards_with_rows.append(shard)


def _name(row: Row, index: int) -> str:
    """The row's id. A source's bad rows may lack one or share one, so they go last, by number."""
    return f"{_AFTER_EVERY_ID}{index}" if is_bad_row(row) else str(row["id"])


def _sort_key(name: str) -> str:
    """Puts `line-9` before `line-10`. No two names have the same key."""
    return _NUMBER.sub(lambda digits: digits[0].zfill(20), name) + "\0" + name


def _why_empty(request: PageRequest, total_rows: int) -> str:
    if not total_rows:
        return f"No row of the corpus matches {quoted(' '.join(request.choice.flags()), 200)}."
    rows = counted(total_rows, "chosen row")
    if request.after is not None:
        return f"--after {quoted(request.after)}: of the {rows}, none comes after it."
    pages = counted(math.ceil(total_rows / request.size), "page")
    return f"--page {request.number} is past the end: {pages}, with {rows}."
