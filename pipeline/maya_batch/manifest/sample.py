"""The start of a text file, from which its format is judged."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from maya_batch.manifest import decoding
from maya_batch.manifest.decoding import Line

DELIMITERS = "\t,;|"
HEAD_LINES = 30

_SAMPLE_LINES = 2_000
_TABLE_SUFFIXES = (".csv", ".tsv", ".psv", ".tab")


class FileStart(NamedTuple):
    """A file's name and first lines."""

    name: str
    """In lower case, without a suffix for compression."""
    start: str
    """The first chunk of text, as it is."""
    lines: list[Line]
    """Its first lines, stripped, but for those that are blank or hold only empty cells."""
    head: list[Line]
    """The first of those, not stripped: the ones among which a header may stand."""

    @property
    def texts(self) -> list[str]:
        """The text of each of `lines`."""
        return [line.text for line in self.lines]

    @property
    def is_named_as_table(self) -> bool:
        """Whether the suffix is that of a delimited table."""
        return self.name.endswith(_TABLE_SUFFIXES)


def take_sample(chunks: Iterator[str], name: str) -> tuple[FileStart, Iterator[str]]:
    """The sample of decoded text, and all of the text again."""
    start = next(chunks)
    filled = (line for line in decoding.lines([start]) if line.text.strip(DELIMITERS + ' "'))
    lines = list(islice(filled, _SAMPLE_LINES))
    if len(lines) > HEAD_LINES and not lines[-1].ended:
        lines.pop()  # the chunk may end in the middle of it
    stripped = [line._replace(text=text) for line in lines if (text := line.text.strip())]
    return FileStart(name.lower(), start, stripped, lines[:HEAD_LINES]), chain([start], chunks)


def most(signs: Iterable[object], share: float = 0.5) -> bool:
    """Whether more than `share` of `signs` are true. False if there are none."""
    found = [bool(sign) for sign in signs]
    return sum(found) > share * len(found)
