"""From a manifest's bytes to its lines, holding little more than one line at a time."""

import bz2
import codecs
import gzip
import io
import lzma
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, Any, NamedTuple

from maya_batch.manifest.record import MAX_LINE_CHARS, SourceError

CUT_CHARACTER = "\udcff"
"""Ends the text of a file that stops in the middle of a character. No decoder produces it."""

_BLOCK_BYTES = 1 << 17
_COMPRESSIONS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip,
    b"\xfd7zXZ\0": lzma,
    **{b"BZh%d1AY&SY" % level: bz2 for level in range(1, 10)},
}
_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16's, which it begins with
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or a workbook. Unpack it, or save the sheet as CSV UTF-8",
    b"\xd0\xcf\x11\xe0": "an old Office file. Save it as CSV UTF-8",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Pipe it in: zstd -dc FILE | maya-batch run -",
    b"%PDF-": "a PDF. Save its text as a plain UTF-8 file",
    b"{\\rtf": "rich text. Save it as plain text, in UTF-8",
}


class Line(NamedTuple):
    """A line's number and its text."""

    number: int
    text: str
    ended: bool
    """False for a last line with no line end, which may have been cut short."""


class _Rejoined(io.RawIOBase):
    """A stream with the bytes that were read from it put back, as a pipe cannot seek."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def read(self, size: int = -1) -> bytes:
        return self._head.read(size) or self._rest.read(size)


def blocks(file: IO[bytes]) -> Iterator[bytes]:
    """The file's bytes, uncompressed. The first block is full, or all that there is."""
    head = file.read(_BLOCK_BYTES)
    for magic, library in _COMPRESSIONS.items():
        if head.startswith(magic):
            file, head = library.open(_Rejoined(head, file)), b""
            break
    try:
        yield head or file.read(_BLOCK_BYTES)
        while block := file.read(_BLOCK_BYTES):
            yield block
    except (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError) as error:
        raise SourceError(f"the compressed data is cut short or damaged ({error}).") from error


def decode(head: bytes, rest: Iterable[bytes], encoding: str | None) -> Iterator[str]:
    """Text in chunks, with every kind of line end as `\\n`. A BOM wins over `encoding`."""
    for magic, kind in _NOT_TEXT.items():
        if head.startswith(magic):
            raise SourceError(f"this is {kind}.")
    marked = (name for bom, name in _BOMS.items() if head.startswith(bom))
    encoding = next(marked, encoding or "utf-8")
    decoder = codecs.getincrementaldecoder(encoding)()
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    line = 1
    for block in chain([head], rest):
        try:
            chunk = newlines.decode(decoder.decode(block))
        except UnicodeError as error:
            raise _undecodable(error, encoding, line) from error
        if "\0" in chunk:
            raise SourceError(
                "there are zero bytes here, so this is not text, or is UTF-16 with no BOM. "
                "Save it as UTF-8, or pass --encoding utf-16-le (or utf-16-be).",
                line + chunk.count("\n", 0, chunk.index("\0")),
            )
        line += chunk.count("\n")
        yield chunk
    yield newlines.decode(CUT_CHARACTER if decoder.getstate()[0] else "", final=True)


def _undecodable(error: UnicodeError, encoding: str, line: int) -> SourceError:
    if isinstance(error, UnicodeDecodeError):
        line += error.object[: error.start].count(b"\n")
    name = encoding.upper().removesuffix("-SIG")
    return SourceError(
        f"these bytes are not {name}. Save the file as UTF-8, "
        "or name its encoding, as in --encoding cp1252.",
        line,
    )


def lines(chunks: Iterable[str]) -> Iterator[Line]:
    """Split text into lines, at line feeds alone: U+2028 and its kin belong to the text."""
    number, pending = 1, ""
    for chunk in chunks:
        *whole, pending = (pending + chunk).split("\n")
        if len(whole[0] if whole else pending) > MAX_LINE_CHARS:
            raise too_long(number)
        for text in whole:
            yield Line(number, text.lstrip("\ufeff"), True)  # joined files keep their BOMs
            number += 1
    if last := pending.lstrip("\ufeff").rstrip("\x1a"):  # DOS tools end a file with Ctrl-Z
        yield Line(number, last, False)


def too_long(line: int) -> SourceError:
    """The refusal of a row that outgrows the limit."""
    return SourceError(
        f"this row is longer than the limit of {MAX_LINE_CHARS:,} characters. "
        "Look for a missing line end or closing quote, or divide the row.",
        line,
    )
