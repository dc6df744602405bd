"""Manifests with no header: one text a line, and LJSpeech's `id|text|spoken text`."""

from collections.abc import Iterable, Iterator

from maya_batch.manifest.decoding import Line
from maya_batch.manifest.record import Record
from maya_batch.script import BadRow


def text_rows(lines: Iterable[Line]) -> Iterator[Record]:
    """Each line that is not blank, whole."""
    for number, text, _ in lines:
        if text.strip():
            yield Record(number, {"text": text.strip()})


def ljspeech_rows(lines: Iterable[Line]) -> Iterator[Record | BadRow]:
    """The last field that is not empty is the text. Quotes are ordinary characters."""
    for number, line, _ in lines:
        row_id, *texts = (field.strip() for field in line.split("|"))
        if not row_id and not any(texts):
            continue
        if len(texts) not in (1, 2):
            layout = "LJSpeech lines are id|text or id|text|spoken text"
            yield BadRow(number, f"{layout}, and this one has {len(texts)} pipes.")
        elif len(texts) == 2 and all(texts) and texts[0] != texts[1]:
            yield Record(number, {"id": row_id, "text": texts[1], "raw_text": texts[0]})
        else:
            yield Record(number, {"id": row_id, "text": texts[-1] or texts[0]})
