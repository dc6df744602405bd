"""Plain text, a row a line, and the warning about speakers' labels in any running text."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from maya_batch.manifest.decoding import Line
from maya_batch.manifest.record import Record, Warn
from maya_batch.manifest.sample import most
from maya_batch.script import BadRow

_LABEL = re.compile(r"[-–>\s\[]*[^\W\d][^\s:]{0,30}( [^\s:]{1,30}){0,2} ?:\s")
_JUDGED_ROWS = 200
LABELS_ARE_SPOKEN = (
    "most rows start with what looks like a speaker's label, as in 'NAME: ', and it will be "
    "spoken. If it should not be, remove it or give it a column of its own. For a dialogue, "
    "write JSON rows that have turns."
)


def text_rows(lines: Iterable[Line]) -> Iterator[Record]:
    """Each line that is not blank, whole."""
    for number, text, _ in lines:
        if text.strip():
            yield Record(number, {"text": text.strip()})


def mention_speaker_labels(
    rows: Iterator[Record | BadRow], warn: Warn
) -> Iterator[Record | BadRow]:
    """Pass the rows on, with a warning if most of the first ones start with `NAME: `."""
    head = list(islice(rows, _JUDGED_ROWS))
    texts = [row.cells["text"] for row in head if isinstance(row, Record)]
    if len(texts) > 1 and most(map(_LABEL.match, texts)):
        warn(LABELS_ARE_SPOKEN)
    yield from head
    yield from rows
