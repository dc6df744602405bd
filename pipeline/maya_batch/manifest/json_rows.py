"""JSON Lines, and JSON arrays read one element at a time."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from maya_batch.manifest.decoding import Line, too_long
from maya_batch.manifest.record import MAX_LINE_CHARS, MAX_NESTING, Record, SourceError
from maya_batch.script import BadRow
from maya_batch.wording import quoted

_TOO_DEEP = f"the JSON is nested deeper than the limit of {MAX_NESTING} levels."
_EXAMPLE = 'Write each row as an object, such as {"text": "Hello."}.'
_SPACE = re.compile(r"[\s\ufeff]*")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    cells = dict(pairs)
    if len(cells) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"the key {quoted(key)} appears twice")
            seen.add(key)
    return cells


# Python writes NaN for a missing value, and people leave tabs unescaped: both mean what they say.
_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_constant=lambda _: None, strict=False)


def json_lines(lines: Iterable[Line]) -> Iterator[Record | BadRow]:
    """One object a line. A faulty line is a bad row, and the next is read."""
    for number, text, ended in lines:
        if not text.strip():
            continue
        try:
            yield _record(number, _DECODER.decode(text.strip().removesuffix(",")), text)
        except RecursionError:
            yield BadRow(number, _TOO_DEEP)
        except ValueError as error:
            fix = _EXAMPLE if ended else "This last line looks cut short: copy the file again."
            yield BadRow(number, f"this is not valid JSON ({_cause(error)}). {fix}")


def json_values(chunks: Iterable[str]) -> Iterator[Record | BadRow]:
    """An array, or indented objects one after another. A string in an array is a text."""
    stream = _Stream(iter(chunks))
    while stream.peek():
        if not stream.take("["):
            yield _record(*stream.value())
            continue
        while not stream.take("]"):
            line, value, typed = stream.value()
            yield _record(line, {"text": value} if isinstance(value, str) else value, typed)
            if not stream.take(",") and stream.peek() != "]":
                problem = "the JSON array is cut short here, or lacks a comma or its closing ]."
                raise SourceError(problem, stream.line)


def _record(line: int, value: Any, typed: str) -> Record | BadRow:
    if not isinstance(value, dict):
        return BadRow(line, f"this JSON value is not an object. {_EXAMPLE}")
    if typed.count("[") + typed.count("{") > MAX_NESTING and _too_deep(value):
        return BadRow(line, _TOO_DEEP)
    return Record(line, value)


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        children = (item.values() if isinstance(item, dict) else item for item in level)
        level = [child for some in children for child in some if isinstance(child, dict | list)]
    return bool(level)


def _cause(error: ValueError) -> str:
    if isinstance(error, json.JSONDecodeError):
        return error.msg.removesuffix(" at").removesuffix(" starting")
    return str(error).partition(":")[0]


class _Stream:
    """A cursor over text that arrives in chunks."""

    def __init__(self, chunks: Iterator[str]) -> None:
        self._chunks, self._text, self._at = chunks, "", 0
        self.line = 1

    def peek(self) -> str:
        """The next character that is not white space; empty at the end."""
        while True:
            space = _SPACE.match(self._text, self._at)
            assert space
            self._move_to(space.end())
            if self._at < len(self._text) or not self._read_more():
                return self._text[self._at : self._at + 1]

    def take(self, char: str) -> bool:
        """Step over `char` if it comes next."""
        found = self.peek() == char
        self._at += found
        return found

    def value(self) -> tuple[int, Any, str]:
        """The next value, with the line it starts on and its text."""
        self.peek()
        line = self.line
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except RecursionError:
                raise SourceError(_TOO_DEEP, line) from None
            except ValueError as error:
                self._read_past(error)
                continue
            typed = self._text[self._at : end]
            self._move_to(end)
            return line, value, typed

    def _read_past(self, error: ValueError) -> None:
        """Read on if the error may be only the end of a chunk; else refuse the file."""
        at = getattr(error, "pos", self._at)
        line = self.line + self._text.count("\n", self._at, at)
        at_end = "Unterminated" in str(error) or len(self._text) - at <= len("\\ud83d\\ude00")
        if at_end and len(self._text) - self._at > MAX_LINE_CHARS:
            raise too_long(self.line)
        if not (at_end and self._read_more()):
            fix = "The file may be cut short." if at_end else "Correct it."
            raise SourceError(f"this is not valid JSON ({_cause(error)}). {fix}", line) from error

    def _move_to(self, end: int) -> None:
        self.line += self._text.count("\n", self._at, end)
        self._at = end

    def _read_more(self) -> bool:
        chunk = next(self._chunks, None)
        if chunk is not None:
            self._text, self._at = self._text[self._at :] + chunk, 0
        return chunk is not None
