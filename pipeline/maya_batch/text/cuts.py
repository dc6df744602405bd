"""The places where the next piece of a text could end, from the best to the worst."""

from collections.abc import Iterator
from functools import cache
from itertools import chain, islice

import regex
from sentencex import get_sentence_boundaries

from maya_batch.text.languages import LANGS
from maya_batch.text.lexicon import Lexicon, lexicon
from maya_batch.text.number_words import cardinal, year
from maya_batch.text.patterns import LETTER, TAG

_LOOKAHEAD = 128  # past the limit: room for a tag, or for the few words that would be left over
_CLOSERS = r"""["'”’»)\]}」』]*+"""
_STOP = regex.compile(
    rf"(?<![.!?|])[.!?|]++{_CLOSERS}(?=\s)|[।॥。！？]++[.!?]*+{_CLOSERS}|\S(?=[^\S\n]*+\n)"
)
_SEMICOLON = regex.compile(rf"[;；]{_CLOSERS}(?=\s)")
_COMMA = regex.compile(rf"[,:…—–]{_CLOSERS}(?=\s)|[，、]|(?<=\p{{L}})—(?=\p{{L}})")
_SPACE = regex.compile(r"\S(?=\s)")
_TAG = regex.compile(rf"{TAG}[\s,]*+")
_WORD = regex.compile(rf"{TAG}(*SKIP)(*FAIL)|[\p{{L}}\p{{N}}]\S*+")
_LAST_TOKEN = regex.compile(r"(?r)\S+")
_NEXT_TOKEN = regex.compile(r"\s*+(\S*+)")
_CLINGS_TO_PREVIOUS = regex.compile(r"""[\p{M}\u200c\u200d।॥|,;:!?%”»)\]}]|[.'’"]++(?!\w)""")
_INITIAL = regex.compile(
    r"(?:\p{Latin}{1,2}\.)*\p{Latin}|(?:\p{Latin}{1,2}\.)+\p{Latin}{2}"
    rf"|(?:{LETTER}++\.)*(?:[\p{{L}}--\p{{Latin}}][\p{{M}}\u200c\u200d]*+){{1,2}}",
    regex.V1,
)
_SYLLABLE_EDGE = regex.compile(r"(?<![\p{ccc=Virama}\u200dੱ])(?![\p{M}\u200c\u200d])")
_INSIDE_NUMBER = regex.compile(r"(?<=\d)[.,:]?\d|(?<=\d[.,:])\d")
_EDGE_PUNCTUATION = "\"'“”‘’()[].,;:!?।॥"


class Cuts:
    """Where the piece that begins at `start` may end. A cut is the length of that piece."""

    def __init__(self, text: str, start: int, limit: int, lang: str) -> None:
        self._text = text[start : start + limit + _LOOKAHEAD]
        self._is_last = len(text) - start <= len(self._text)
        self._limit = limit
        self._lang = lang
        self._words = lexicon(lang if lang in LANGS else "en")
        self._tags = [match.span() for match in _TAG.finditer(self._text)]

    def clean(self) -> Iterator[int]:
        """Ends of sentences, then other stops and line ends, semicolons, commas and spaces."""
        stops = self._after(_STOP)
        sentences = self._sentence_ends() if stops else set()
        yield from filter(self._is_clean, sorted(stops, key=lambda cut: cut not in sentences))
        for mark in (_SEMICOLON, _COMMA, _SPACE):
            yield from filter(self._is_clean, self._after(mark))

    def awkward(self) -> Iterator[int]:
        """Spaces that part what belongs together, which still beats cutting a word."""
        return (cut for cut in self._after(_SPACE) if not self._is_inside_tag(cut))

    def forced(self) -> int:
        """The edge of a syllable, for a run with no space in it."""
        rest_fits = self._is_last and len(self._text) < 2 * self._limit
        reach = (len(self._text) + 1) // 2 if rest_fits else self._limit  # leave no scrap
        earlier, later = range(reach, 0, -1), range(reach + 1, len(self._text))
        within, beyond = later[: self._limit - reach], later[self._limit - reach :]
        edges = [cut for cut in (*earlier, *within) if self._is_edge(cut)]
        best = (cut for cut in edges if not self._splits_unit(cut))
        return next(chain(best, edges, filter(self._is_edge, beyond)), len(self._text))

    def leaves_words(self, cut: int, fewest: int) -> bool:
        """Whether the piece, and the last piece if it is next, would have `fewest` words."""
        tail_is_long = not self._is_last or _has_words(self._text[cut:], fewest)
        return tail_is_long and _has_words(self._text[:cut], fewest)

    def _after(self, mark: regex.Pattern[str]) -> list[int]:
        cuts = [match.end() for match in mark.finditer(self._text)]
        return [cut for cut in reversed(cuts) if cut <= self._limit]

    def _sentence_ends(self) -> set[int]:
        encodable = self._text.encode(errors="replace").decode()
        return {
            sentence["start_index"] + len(sentence["text"].rstrip())
            for sentence in get_sentence_boundaries(self._lang, encodable)
        }

    def _is_clean(self, cut: int) -> bool:
        if any(start < cut <= end for start, end in self._tags):
            return False
        last, following = _LAST_TOKEN.match(self._text, 0, cut), _NEXT_TOKEN.match(self._text, cut)
        before, after = last[0] if last else "", following[1] if following else ""
        return not (
            _CLINGS_TO_PREVIOUS.match(after)
            or (
                _is_title(before, self._words) and not self._text.endswith(("a m.", "p m."), 0, cut)
            )
            or _is_one_number(before, after, self._words)
        )

    def _is_inside_tag(self, cut: int) -> bool:
        return any(start < cut <= self._text.index("]", start) for start, _ in self._tags)

    def _is_edge(self, cut: int) -> bool:
        return bool(_SYLLABLE_EDGE.match(self._text, cut)) and not self._is_inside_tag(cut)

    def _splits_unit(self, cut: int) -> bool:
        patterns = (_CLINGS_TO_PREVIOUS, _INSIDE_NUMBER)
        return any(pattern.match(self._text, cut) for pattern in patterns)


def _has_words(text: str, count: int) -> bool:
    return len(list(islice(_WORD.finditer(text), count))) == count


def _is_title(token: str, words: Lexicon) -> bool:
    """Whether `token` is a title or an initial, and so belongs with the name after it."""
    word = token.lstrip(_EDGE_PUNCTUATION)
    if not word.endswith("."):
        return word in words.abbreviations.values() or word in words.currency_signs
    word = word[:-1]
    if word in words.sentence_enders or word == "no":
        return False
    known = word.lower() in words.titles or word in words.abbreviations or word in words.letters
    return known or bool(_INITIAL.fullmatch(word))


def _is_one_number(before: str, after: str, words: Lexicon) -> bool:
    """Whether two tokens are parts of one number, in digits or in words."""
    parts = _number_parts(words)
    first = before.lstrip(_EDGE_PUNCTUATION).removesuffix(",")
    second = after.rstrip(_EDGE_PUNCTUATION)
    if first[-1:].isdigit():
        return first == before and (
            second[:1].isdigit() or second in parts or second in words.units
        )
    return first in parts and second in parts


@cache
def _number_parts(words: Lexicon) -> frozenset[str]:
    """The words of which spoken numbers, amounts, dates and codes are made."""
    counts = [*range(1000), *(n * 1000 + rest for n in range(1, 100) for rest in (0, 1))]
    counts += [n * size + rest for n in (1, 2) for size in (10**5, 10**7) for rest in (0, 1)]
    phrases = [
        *(cardinal(count, words) for count in counts),
        *(year(count, words) for count in range(1100, 2000, 100)),
        *words.amount_words,
        *words.units.values(),
        *words.letters,
        *words.months,
        words.links.point,
        words.signs["−"],
        words.signs["+"],
    ]
    return frozenset(" ".join(phrases).split())
