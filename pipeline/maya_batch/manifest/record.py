"""What every format is read into, and the limits that they share."""

from collections.abc import Callable
from typing import Any, NamedTuple

from maya_batch.errors import InputError
from maya_batch.settings.given_rows import IN_MEMORY
from maya_batch.wording import printable

MAX_LINE_CHARS = 8_000_000
MAX_TEXT_CHARS = 500_000
MAX_ID_CHARS = 1_000
MAX_NESTING = 64
_NAMES = {"-": "standard input", IN_MEMORY: "the data in memory"}

Warn = Callable[[str], None]
"""Told of a guess that a reader made, or of something in the source that is not a row."""


class Record(NamedTuple):
    """A row with its columns as the source names them."""

    line: int
    """The physical line it starts on, or its position where the source has no lines; from 1."""
    cells: dict[str, Any]
    file: str | None = None
    """Where the source is a folder: the file within it that `line` counts in."""
    in_document: bool = False
    """Whether this is a paragraph, which `--segment` may join to its neighbours."""


class UnsureLayoutError(InputError):
    """A file's lines seem to hold more than their text, in no layout that it surely has."""


class SourceError(Exception):
    """The source cannot be read any further. The message gives the cause and the fix."""

    kind: type[InputError] = InputError
    """What `for_source` makes of it."""

    def __init__(self, problem: str, line: int | None = None, file: str | None = None) -> None:
        super().__init__(problem)
        self.line, self.file = line, file

    @classmethod
    def unreadable(cls, error: OSError, file: str | None = None) -> "SourceError":
        """The refusal of a file that the system will not let us read."""
        return cls(f"cannot read this file: {error.strerror or error}.", file=file)

    def for_source(self, source: str) -> InputError:
        """The error for the user."""
        return self.kind(f"{place(source, self.line, self.file)}: {self}")


def place(source: str, line: int | None = None, file: str | None = None) -> str:
    """`manifest.csv, line 7`, to open a message. `file` is one in the folder `source`."""
    path = f"{source.rstrip('/')}/{file}" if file else source
    name = _NAMES.get(source) or printable(path)
    return f"{name}, {unit(source)} {line}" if line else name


def unit(source: str) -> str:
    """What the source's row numbers count: `line` or `row`."""
    is_table = source.startswith("hf:") or source.lower().endswith(".parquet")
    return "row" if is_table or source == IN_MEMORY else "line"
