"""Prose, a row for each paragraph, however its lines are wrapped."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from maya_batch.manifest.decoding import Line
from maya_batch.manifest.record import Record
from maya_batch.manifest.utterance import SPEAKABLE

MAX_PARAGRAPH_CHARS = 20_000

_END = r"[.!?…।॥|۔؟。！？][\"'”’»)\]_*]*"
_SENTENCE_END = re.compile(rf"{_END}$")
_SENTENCE_BREAK = re.compile(rf"{_END}\s")
_PARAGRAPH_END = re.compile(rf"({_END}|[:\"”—]|--)$")
_BROKEN_WORD = re.compile(r"[^\s-][-\u2010\u00ad]$")
_MIN_WRAP_WIDTH = 28
_MAX_SENTENCE_LINES = 25


def prose_rows(lines: Iterable[Line]) -> Iterator[Record]:
    """A row for each paragraph. A blank line, an ornament or a first-line indent starts one."""
    for block in _blocks(lines):
        starts = [0, *_indented_starts([line.text for line in block]), len(block)]
        for start, end in pairwise(starts):
            yield from paragraph_rows(block[start].number, _joined(block[start:end]))


def paragraph_rows(line: int, text: str) -> Iterator[Record]:
    """A paragraph as one row, or as several if it is endless. One with no word gives none."""
    start = 0
    while start < len(text):
        end = _cut(text, start)
        if SPEAKABLE.search(part := text[start:end].strip()):
            yield Record(line, {"text": part}, in_document=True)
        start = end


def is_hard_wrapped(lines: list[Line]) -> bool:
    """Whether many full lines stop in the middle of a sentence that a later line ends."""
    lengths = sorted(len(line.text) for line in lines)
    if not lengths:
        return False
    full = max(_MIN_WRAP_WIDTH, 0.7 * lengths[len(lengths) * 9 // 10])
    wrapped = run = 0
    for line, following in pairwise(lines):
        is_open = len(line.text) >= full and not _ends(_SENTENCE_END, line.text)
        if not is_open or following.number != line.number + 1:
            run = 0
            continue
        run += not following.text[:1].isupper()
        if _ends(_SENTENCE_END, following.text) or _SENTENCE_BREAK.search(following.text):
            wrapped, run = wrapped + (run if run <= _MAX_SENTENCE_LINES else 0), 0
    return wrapped >= max(1, len(lines) / 6)


def _ends(ending: re.Pattern[str], text: str) -> bool:
    return bool(ending.search(text.rstrip()[-12:]))


def _blocks(lines: Iterable[Line]) -> Iterator[list[Line]]:
    """Runs of lines between blank ones and ornaments. An endless one is let go in parts."""
    block: list[Line] = []
    size = 0
    for line in lines:
        is_break = not SPEAKABLE.search(line.text) and len(line.text.strip()) not in (1, 2)
        if not is_break:
            block.append(line)
            size += len(line.text) + 1
        if block and (is_break or _may_let_go(line.text, size)):
            yield block
            block, size = [], 0
    if block:
        yield block


def _may_let_go(last: str, size: int) -> bool:
    if size > 10 * MAX_PARAGRAPH_CHARS:
        return not _ends(_BROKEN_WORD, last)
    return size > MAX_PARAGRAPH_CHARS and _ends(_SENTENCE_END, last)


def _indented_starts(texts: list[str]) -> Iterator[int]:
    """The lines that an indent marks as a paragraph's first. A hanging indent marks none."""
    indents = [len(text) - len(text.lstrip()) for text in texts]
    ended = [_ends(_PARAGRAPH_END, text) for text in texts]
    margin = 0 if all(ended[:-1]) else min(indents)  # each line may be a paragraph
    for index in range(1, len(texts)):
        if indents[index] > margin:
            returns = index + 1 < len(texts) and indents[index + 1] == margin
            after_title = indents[index - 1] == margin and not texts[index].lstrip()[:1].islower()
            if ended[index - 1] or (returns and after_title):
                yield index


def _joined(lines: list[Line]) -> str:
    texts = (line.text.strip() for line in lines)
    return "".join(text if _ends(_BROKEN_WORD, text) else f"{text} " for text in texts).rstrip()


def _cut(text: str, start: int) -> int:
    """Where a row from `start` ends: at the text's end, else a sentence's, else a word's."""
    limit = start + MAX_PARAGRAPH_CHARS
    if len(text) <= limit + MAX_PARAGRAPH_CHARS // 2:
        return len(text)
    ends = [found.end() for found in _SENTENCE_BREAK.finditer(text, start, limit)]
    return ends[-1] if ends else text.rfind(" ", start, limit) + 1 or limit
