"""The places where the next piece of a text could end, from the best to the worst."""

from bisect import bisect_left
from collections.abc import Iterator
from enum import Enum, auto
from itertools import chain, filterfalse, islice

import regex
from sentencex import get_sentence_boundaries

from maya_batch.text.languages import LANGS
from maya_batch.text.lexicon import lexicon
from maya_batch.text.no_break import must_stay_together
from maya_batch.text.patterns import TAG

_LOOKAHEAD = 128  # past the limit: room for a tag, or for the few words that would be left over
_CLOSERS = r"""["'”’»)\]}」』_*]*+(?:\[[0-9]{1,3}\])*+"""  # and the marks of a footnote
_FULL_STOP = regex.compile(rf"(?<![.!?|])[.!?|]++{_CLOSERS}(?=\s)|[।॥。！？]++[.!?]*+{_CLOSERS}")
_LINE_END = regex.compile(r"\S(?=[^\S\n]*+\n)")
_STOP = regex.compile(f"{_FULL_STOP.pattern}|{_LINE_END.pattern}")
_PARAGRAPH = regex.compile(r"\S(?=[^\S\n]*+\n[^\S\n]*+\n)")
_TYPED_DASH = regex.compile(
    rf"(?<=\p{{L}}[,;]? ?)(?:--++|—++){_CLOSERS}(?= ?\p{{L}})| -(?= \p{{L}})"
)
_SEMICOLON = regex.compile(rf"[;；]{_CLOSERS}(?=\s)")
_COMMA = regex.compile(rf"[,:…—–]{_CLOSERS}(?=\s)|[，、]|(?<=\p{{L}})—(?=\p{{L}})")
_SPACE = regex.compile(r"\S(?=\s)")
_TAG = regex.compile(rf"{TAG}[\s,]*+")
_WORD = regex.compile(rf"{TAG}(*SKIP)(*FAIL)|[\p{{L}}\p{{N}}]\S*+")
_CLINGS_TO_PREVIOUS = regex.compile(r"""[\p{M}\u200c\u200d।॥|,;:!?%”»)\]}]|[.'’"]++(?!\w)""")
_SYLLABLE_EDGE = regex.compile(r"(?<![\p{ccc=Virama}\u200dੱ])(?![\p{M}\u200c\u200d])")
_INSIDE_NUMBER = regex.compile(r"(?<=\d)[.,:]?\d|(?<=\d[.,:])\d")


class Pause(Enum):
    """What a cut falls at."""

    PARAGRAPH = auto()
    SENTENCE = auto()
    STOP = auto()
    """One that may not end a sentence, as inside a quotation."""
    SEMICOLON = auto()
    COMMA = auto()
    SPACE = auto()
    NONE = auto()
    """A space between words that belong together."""


_PAUSE_MARKS = (
    (Pause.COMMA, _LINE_END),
    (Pause.COMMA, _COMMA),
    (Pause.COMMA, _TYPED_DASH),
    (Pause.SEMICOLON, _SEMICOLON),
    (Pause.STOP, _FULL_STOP),
)


class Cuts:
    """Where the piece that begins at `start` may end. A cut is the length of that piece."""

    def __init__(self, text: str, start: int, limit: int, lang: str) -> None:
        self._text = text[start : start + limit + _LOOKAHEAD]
        self._is_last = len(text) - start <= len(self._text)
        self._limit = limit
        self._lang = lang
        self._words = lexicon(lang if lang in LANGS else "en")
        self._tags = [match.span() for match in _TAG.finditer(self._text)]
        # Kept because each attempt at a cut goes over the same ground.
        self._found: dict[regex.Pattern[str], list[int]] = {}
        self._found_unclean: set[int] = set()

    def clean(self) -> Iterator[int]:
        """Ends of sentences, then other stops and line ends, semicolons, commas and spaces."""
        stops = self._after(_STOP)
        sentences = self._sentence_ends() if stops else set()
        yield from filter(self._is_clean, sorted(stops, key=lambda cut: cut not in sentences))
        for mark in (_SEMICOLON, _COMMA, _SPACE):
            yield from filter(self._is_clean, self._after(mark))

    def pauses(self) -> dict[int, Pause]:
        """Every clean cut at a mark, with the longest pause that it stands for."""
        found = {cut: kind for kind, mark in _PAUSE_MARKS for cut in self._after(mark)}
        sentences = self._sentence_ends().intersection(self._after(_FULL_STOP)) if found else set()
        found |= dict.fromkeys(sentences, Pause.SENTENCE)
        clean = {cut: kind for cut, kind in found.items() if self._is_clean(cut)}
        return clean | dict.fromkeys(self._after(_PARAGRAPH), Pause.PARAGRAPH)

    def spaces(self, start: int, end: int) -> dict[int, Pause]:
        """Every cut at a space between two offsets, outside any tag."""
        return {
            cut: Pause.SPACE if self._is_clean(cut) else Pause.NONE
            for match in _SPACE.finditer(self._text, start, end)
            if not self._is_inside_tag(cut := match.end())
        }

    def awkward(self) -> Iterator[int]:
        """Commas and spaces that part what belongs together, which still beats cutting a word."""
        return filterfalse(self._is_inside_tag, self._after(_COMMA) + self._after(_SPACE))

    def forced(self) -> int:
        """The edge of a syllable, for a run with no space in it."""
        rest_fits = self._is_last and len(self._text) < 2 * self._limit
        reach = (len(self._text) + 1) // 2 if rest_fits else self._limit  # leave no scrap
        within = [*range(reach, 0, -1), *range(reach + 1, self._limit + 1)]
        beyond = range(self._limit + 1, len(self._text))
        candidates = chain(filterfalse(self._splits_unit, within), within, beyond)
        return next(filter(self._is_edge, candidates), len(self._text))

    def leaves_words(self, cut: int, before: int, after: int) -> bool:
        """Whether the piece, and the last piece if it is next, would have so many words."""
        tail_is_long = not self._is_last or _has_words(self._text[cut:], after)
        return tail_is_long and _has_words(self._text[:cut], before)

    def _after(self, mark: regex.Pattern[str]) -> list[int]:
        if mark not in self._found:
            cuts = [match.end() for match in mark.finditer(self._text)]
            self._found[mark] = [cut for cut in reversed(cuts) if cut <= self._limit]
        return self._found[mark]

    def _sentence_ends(self) -> set[int]:
        encodable = self._text.encode(errors="replace").decode()
        return {
            sentence["start_index"] + len(sentence["text"].rstrip())
            for sentence in get_sentence_boundaries(self._lang, encodable)
        }

    def _is_clean(self, cut: int) -> bool:
        tags_before = bisect_left(self._tags, (cut,))
        if cut in self._found_unclean or (tags_before and cut <= self._tags[tags_before - 1][1]):
            return False
        before = self._text[max(0, cut - _LOOKAHEAD) : cut]
        after = self._text[cut : cut + _LOOKAHEAD].lstrip()
        if _CLINGS_TO_PREVIOUS.match(after) or must_stay_together(before, after, self._words):
            self._found_unclean.add(cut)
        return cut not in self._found_unclean

    def _is_inside_tag(self, cut: int) -> bool:
        before = bisect_left(self._tags, (cut,))
        return before > 0 and cut <= self._text.index("]", self._tags[before - 1][0])

    def _is_edge(self, cut: int) -> bool:
        return bool(_SYLLABLE_EDGE.match(self._text, cut)) and not self._is_inside_tag(cut)

    def _splits_unit(self, cut: int) -> bool:
        patterns = (_CLINGS_TO_PREVIOUS, _INSIDE_NUMBER)
        return any(pattern.match(self._text, cut) for pattern in patterns)


def _has_words(text: str, count: int) -> bool:
    return len(list(islice(_WORD.finditer(text), count))) == count
