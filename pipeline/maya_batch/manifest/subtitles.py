"""SubRip and WebVTT subtitles: a row for each cue."""

import html
import re
from collections.abc import Iterable, Iterator
from typing import Any

from maya_batch.manifest.decoding import Line, too_long
from maya_batch.manifest.record import MAX_LINE_CHARS, Record
from maya_batch.script import BadRow
from maya_batch.text.html_tags import without_tags

_TIME = r"(?:\d{1,3}:)?\d\d?:\d\d?[,.]\d{1,3}"
_TIMING = re.compile(rf"({_TIME})\s*-->\s*({_TIME})(\s+\w+:\S+)*")
_LOOSE_TIMING = re.compile(r"\d+:\d\d[\d:,.]*\s*[-–—]+\s*>\s*\d+:\d\d[\d:,.]*")
_BROKEN_TIMING = re.compile(rf"{_LOOSE_TIMING.pattern}|^\d+:\d\d:\d\d[,.]\d*\W*(\d+:\d|$)")
_VTT_HEADER = re.compile(r"WEBVTT(\s|$)")
_NOT_A_CUE = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)(\s|$)")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s+([^<>]+)>")
_UNSPOKEN = re.compile(rf"\{{\\[^{{}}]*\}}|\{{/?[biu]\}}|<{_TIME}>|<rt>[^<]*(</rt>)?")
_ESCAPED_SPACE = re.compile(r"\\[Nh]")
_ENTITY = re.compile(r"&#?\w+;")
_NO_CUE = (
    "this is not a cue: it needs a line of times, such as 00:00:01{0}000 --> 00:00:03{0}500, "
    "with the text straight below. Correct the times, or remove a blank line inside the cue."
)


def subtitle_format(head: list[Line]) -> str | None:
    """`vtt` or `srt` if the first lines hold the mark WEBVTT or a cue's line of times."""
    if head and _VTT_HEADER.match(head[0].text.strip()):
        return "vtt"
    for text in (line.text.strip() for line in head):
        if _TIMING.fullmatch(text) or _LOOSE_TIMING.fullmatch(text):
            return "vtt" if "." in text.partition(">")[0] else "srt"
    return None


def srt_rows(lines: Iterable[Line]) -> Iterator[Record | BadRow]:
    """A row for each cue. A block that is not one is a bad row."""
    for block in _blocks(lines, has_cue_ids=False):
        yield _cue(block) or BadRow(block[0].number, _NO_CUE.format(","))


def vtt_rows(lines: Iterable[Line]) -> Iterator[Record | BadRow]:
    """A row for each cue. Any other block but a header, note, style or region is a bad row."""
    for block in _blocks(lines, has_cue_ids=True):
        if cue := _cue(block):
            yield cue
        elif not _NOT_A_CUE.match(block[0].text) or _has_broken_timing(block):
            yield BadRow(block[0].number, _NO_CUE.format("."))


def _blocks(lines: Iterable[Line], has_cue_ids: bool) -> Iterator[list[Line]]:
    """Runs of lines between blank ones. A line of times starts one even if the blank is missing."""
    block: list[Line] = []
    size = 0
    for number, typed, ended in lines:
        text = typed.strip()
        if not text and typed and block and _TIMING.fullmatch(block[-1].text):
            continue  # automatic captions open a cue with a line of one space
        if block and (not text or _starts_another_cue(text, block, has_cue_ids)):
            has_counter = bool(text) and block[-1].text.isdecimal()
            done, block = (block[:-1], block[-1:]) if has_counter else (block, [])
            size = 0
            if done:
                yield done
        if text:
            block.append(Line(number, text, ended))
            size += len(text)
            if size > MAX_LINE_CHARS:
                raise too_long(block[0].number)
    if block:
        yield block


def _starts_another_cue(text: str, block: list[Line], has_cue_ids: bool) -> bool:
    follows_its_id = has_cue_ids and len(block) == 1 and not _TIMING.fullmatch(block[0].text)
    return bool(_TIMING.fullmatch(text)) and not follows_its_id


def _has_broken_timing(block: list[Line]) -> bool:
    return block[0].text.startswith("WEBVTT") and any("-->" in line.text for line in block[1:])


def _cue(block: list[Line]) -> Record | None:
    """The block's cue, or None if it is not exactly one."""
    import webvtt
    from webvtt.errors import MalformedCaptionError

    for index, line in enumerate(block[:2]):
        if timing := _TIMING.fullmatch(line.text):
            payload = [each.text for each in block[index + 1 :]]
            break
    else:
        return None
    if any(map(_BROKEN_TIMING.search, payload)):
        return None
    try:
        cue = webvtt.Caption(timing[1].replace(",", "."), timing[2].replace(",", "."), payload)
    except MalformedCaptionError:
        return None
    cells: dict[str, Any] = {"text": _spoken(cue.raw_text), "start": cue.start, "end": cue.end}
    if names := dict.fromkeys(name.strip() for name in _VOICE.findall(cue.raw_text)):
        cells["speaker_name"] = html.unescape(", ".join(names))
    return Record(block[0].number, cells)


def _spoken(payload: str) -> str:
    """A cue's words on one line. `Caption.text` would also drop the middle of `a < b, c > d`."""
    text = _ESCAPED_SPACE.sub(" ", _UNSPOKEN.sub("", _VOICE.sub(" ", payload)))
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), without_tags(text))
    return " ".join(text.split())
