"""Decides a text manifest's format from its first lines and its name, and reads it."""

import re
from collections.abc import Iterator

from maya_batch.job import Job
from maya_batch.manifest import decoding, headers, lhotse, plain, subtitles
from maya_batch.manifest.columns import Columns
from maya_batch.manifest.documents.markdown import MARKDOWN_SUFFIXES, markdown_rows
from maya_batch.manifest.documents.prose import is_hard_wrapped, prose_rows
from maya_batch.manifest.headerless import id_lines, pipe_lists
from maya_batch.manifest.headerless.detection import headerless_format
from maya_batch.manifest.headerless.named_fields import named_rows
from maya_batch.manifest.json_rows import json_lines, json_values
from maya_batch.manifest.record import Record, SourceError, Warn
from maya_batch.manifest.sample import FileStart, most, take_sample
from maya_batch.manifest.table import table_rows
from maya_batch.script import BadRow

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_LINE = re.compile(r"""\s*\{\s*["'].*?["']\s*:""")
_ARRAY_LINE = re.compile(r'\s*\[\s*["{].*["}\d]\s*\]\s*')
_JSON_DOCUMENT = re.compile(r"""\s*(\[\s*(\{|"[^"\n]*"\s*[,\]]|\]\s*$)|\{[ \t]*\n)""")
_LINE_READERS = {
    "text": plain.text_rows,
    "prose": prose_rows,
    "srt": subtitles.srt_rows,
    "vtt": subtitles.vtt_rows,
    "festvox": id_lines.festvox_rows,
    "ljspeech": pipe_lists.ljspeech_rows,
    "seed-tts": pipe_lists.seed_tts_rows,
    # These have no --source-format. They are only ever detected.
    "id|text": pipe_lists.id_text_rows,
    "id|text|spoken text": pipe_lists.checked_ljspeech_rows,
    "id|speaker|text": pipe_lists.piper_rows,
    "path|text|speaker number": pipe_lists.speaker_number_rows,
    "id<TAB>text": id_lines.id_tab_rows,
}


def read_text(
    chunks: Iterator[str], name: str, job: Job, columns: Columns, warn: Warn, in_folder: bool
) -> Iterator[Record | BadRow]:
    """The rows of the decoded text of the file called `name`."""
    sample, chunks = take_sample(chunks, name)
    if job.columns:
        _check_is_headerless(sample, job, columns)
        return named_rows(decoding.lines(chunks), sample, job.columns, columns)
    asked = None if in_folder and sample.name.endswith(MARKDOWN_SUFFIXES) else job.source_format
    kind = asked or _marked_format(sample)
    if kind in (None, "csv"):
        is_table = kind == "csv" or sample.is_named_as_table
        header = headers.find_header(sample.head, columns, is_table)
        # A document may well open with the title "Transcript".
        if header and (is_table or not in_folder or len(header.names) > 1):
            headers.mention_titles(sample.head, header, warn)
            return table_rows(decoding.lines(chunks), header)
        kind = _unmarked_format(sample, columns, is_table, in_folder)
        _mention_reading(kind, sample, warn, in_folder)
    assert kind
    rows = _rows(kind, chunks, sample, columns, warn)
    if kind in ("srt", "vtt", "prose", "markdown") or (kind == "text" and not asked):
        return plain.mention_speaker_labels(rows, warn)
    return rows


def _rows(
    kind: str, chunks: Iterator[str], sample: FileStart, columns: Columns, warn: Warn
) -> Iterator[Record | BadRow]:
    if kind in ("json", "jsonl", "lhotse"):
        whole = (_json_format(sample) if kind == "lhotse" else kind) == "json"
        rows = json_values(chunks) if whole else json_lines(decoding.lines(chunks))
        return lhotse.cut_rows(rows) if kind == "lhotse" else lhotse.unpack_if_cuts(rows, columns)
    if kind == "markdown":
        return markdown_rows(decoding.lines(chunks), warn)
    if kind == "kaldi":
        return id_lines.kaldi_rows(decoding.lines(chunks), sample)
    return _LINE_READERS[kind](decoding.lines(chunks))


def _marked_format(sample: FileStart) -> str | None:
    """The format of a file whose syntax or suffix marks it as JSON, subtitles or Markdown."""
    if sample.name.endswith(MARKDOWN_SUFFIXES):
        return "markdown"
    return _json_format(sample) or subtitles.subtitle_format(sample.head)


def _json_format(sample: FileStart) -> str | None:
    start, head = sample.start, sample.head
    if len(head) > 1 and _ARRAY_LINE.fullmatch(head[0].text):
        return "jsonl"  # its rows are arrays, whose strings are not all texts
    is_array = sample.name.endswith(".json") and start.lstrip().startswith("[")
    if is_array or _JSON_DOCUMENT.match(start):
        return "json"
    if not head or not _JSON_LINE.match(head[0].text):
        return "jsonl" if most(_JSON_LINE.match(line.text) for line in head) else None
    wraps = len(head) > 1 and head[1].text.lstrip().startswith('"')
    return "json" if wraps and not head[0].text.rstrip().endswith("}") else "jsonl"


def _unmarked_format(sample: FileStart, columns: Columns, is_table: bool, in_folder: bool) -> str:
    """The format of a file in which no header names the text column."""
    if sample.name.endswith(_JSON_SUFFIXES):
        return "jsonl"
    names = headers.header_without_text(sample.head, columns, is_table)
    if names and not in_folder:
        raise columns.not_found(names)
    return headerless_format(sample, is_table, in_folder) or ("prose" if in_folder else "text")


def _mention_reading(kind: str, sample: FileStart, warn: Warn, in_folder: bool) -> None:
    if in_folder and kind != "prose":
        warn(f"some .txt files are in the layout {kind}, and are read as that, not as prose.")
    elif kind == "text" and is_hard_wrapped(sample.lines):
        warn(
            "many lines end in mid-sentence, and each is a row of its own. "
            "Pass --source-format prose to join them into paragraphs."
        )


def _check_is_headerless(sample: FileStart, job: Job, columns: Columns) -> None:
    """Refuse `--columns` for a file that names its own columns, or has none."""
    if kind := _marked_format(sample):
        raise SourceError(f"this is {kind.upper()}, not a table without a header. Drop --columns.")
    is_table = job.source_format == "csv" or sample.is_named_as_table
    header = headers.find_header(sample.head, columns, is_table)
    if header or headers.starts_with_usual_names(sample.head):
        line = header.line if header else sample.head[0].number
        raise SourceError("this file has a header of its own. Drop --columns.", line)
