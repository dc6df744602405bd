"""Makes the rows of a source into rows of a few seconds each, for `--segment`.

Sizes come from the normaliser alone, so editing a lexicon never moves a cut.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import accumulate

from maya_batch.job import Job
from maya_batch.manifest.utterance import Utterance
from maya_batch.planning.identity import IdRegistry, segment_ids
from maya_batch.script import BadRow
from maya_batch.text.alignment import Alignment
from maya_batch.text.languages import detect_lang, parse_lang, parse_locale
from maya_batch.text.normalise import normalise
from maya_batch.text.segments import segment_spans
from maya_batch.text.split import character_limit

WarnOfRow = Callable[[str, int, str | None], None]
"""Told a warning, and the line and the file of its row."""

_BETWEEN_PARAGRAPHS = "\n\n"
_MAX_JOINED = 500
_TOO_SHORT = "this row is shorter than --segment asks, and has no neighbour that it can join."
_TOO_LONG = "this row is longer than --segment asks, and has no place where it can be cut."


def segment_rows(
    rows: Iterable[Utterance | BadRow], job: Job, ids: IdRegistry, warn: WarnOfRow
) -> Iterator[Utterance | BadRow]:
    """Each row's parts. In a document, a paragraph that is too short joins its neighbours."""
    segmenter = _Segmenter(job, ids, warn)
    joined: list[Utterance] = []
    after_short = False
    for row in rows:
        paragraph = row if isinstance(row, Utterance) and row.in_document else None
        is_short = paragraph is not None and segmenter.is_short(paragraph)
        goes_on = paragraph and joined and joined[-1].in_document and row.file == joined[-1].file
        if joined and not (goes_on and (is_short or (after_short and len(joined) < _MAX_JOINED))):
            yield from segmenter.cut(joined)
            joined = []
        if isinstance(row, BadRow) or row.turns:
            yield row
        else:
            joined.append(row)
        after_short = is_short
    if joined:
        yield from segmenter.cut(joined)


class _Segmenter:
    """Cuts texts to one job's limits."""

    def __init__(self, job: Job, ids: IdRegistry, warn: WarnOfRow) -> None:
        assert job.segment
        self._job, self._seconds, self._ids, self._warn = job, job.segment, ids, warn

    def is_short(self, row: Utterance) -> bool:
        """Whether a row is too short to stand alone."""
        lang, locale = self._language(row.lang, row.text)
        low, _ = self._limits(lang)
        return len(row.text) < 8 * low and self._size(row.text, locale) < low

    def cut(self, rows: list[Utterance]) -> Iterator[Utterance | BadRow]:
        """The parts of one row, or of several paragraphs that follow each other."""
        first, text = rows[0], _BETWEEN_PARAGRAPHS.join(row.text for row in rows).rstrip()
        lang, locale = self._language(first.lang, text)
        low, high = limits = self._limits(lang)
        given = Alignment(first.spoken_text, text) if first.spoken_text else None

        def size(start: int, end: int) -> int:
            if given:
                return len(given.typed_part(start, end) or "")
            return self._size(text[start:end], locale)

        spans = segment_spans(
            text, lang, limits, size, lambda cut: not given or given.typed_offset(cut) is not None
        )
        parts = [first]
        if len(rows) > 1 or len(spans) > 1:
            if duplicate := self._ids.duplicate_id(first):
                yield duplicate
                return
            parts = list(_parts(rows, text, spans, given))
        for part, span in zip(parts, spans, strict=True):
            if not low <= (length := size(*span)) <= high:
                self._warn(_TOO_SHORT if length < low else _TOO_LONG, part.line, part.file)
            yield part

    def _language(self, declared: str | None, text: str) -> tuple[str, str]:
        """A text's language, and the same with any region. Planning judges the row's spelling."""
        declared = declared or self._job.locale or self._job.lang
        lang = (parse_lang(declared) or declared) if declared else detect_lang(text).lang or ""
        return lang, parse_locale(declared or "") or lang

    def _limits(self, lang: str) -> tuple[int, int]:
        shortest, longest = self._seconds
        return character_limit(lang, shortest) + 1, character_limit(lang, longest)

    def _size(self, text: str, locale: str) -> int:
        return len(normalise(text, locale) if self._job.normalize else text.strip())


def _parts(
    rows: list[Utterance], text: str, spans: list[tuple[int, int]], given: Alignment | None
) -> Iterator[Utterance]:
    """A row for each span of the joined `text`, with the columns of the row that it starts in."""
    ends = list(accumulate(len(row.text) + len(_BETWEEN_PARAGRAPHS) for row in rows))
    texts = [text[start:end].strip() for start, end in spans]
    row_id = rows[0].id
    ids = [None] * len(texts) if row_id is None else segment_ids(row_id, texts)
    for (start, end), own, part_id in zip(spans, texts, ids, strict=True):
        row = rows[bisect_right(ends, end - len(text[start:end].lstrip()))]
        spoken = given and given.typed_part(start, end)
        yield replace(row, id=part_id, text=own, spoken_text=spoken or None)
