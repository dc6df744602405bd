"""A user's own readings, from `--lexicon`: whole words and phrases, and what to put for them."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from maya_batch.text.lexicon import lexicon
from maya_batch.text.patterns import LETTER, TAG

ANY_LANG = ""

_TAG = regex.compile(TAG)
_TOKEN = regex.compile(
    r"https?://\S++"
    r"|\d++(?:[.,:]\d++)*+(?:(?:st|nd|rd|th)\b)?"  # a unit after it is a word of its own
    r"|[A-Za-z][A-Za-z0-9]*+(?:[.@][A-Za-z0-9]++)++"  # U.S, example.org
    rf"|{LETTER}(?:{LETTER}|\d|['’](?![sS]\b)(?={LETTER}))*+|['’][sS]\b|\X(?<=\S)"
)
_IGNORED = str.maketrans({"\u200c": None, "\u200d": None, "\ufe0f": None, "’": "'"})
_CURRENCY = regex.compile(r"(?r)(?:\p{Sc}|\bRs\.?|(?<!\w)(?:INR|USD|रु\.?)) ?")
_CAPITALISED = regex.compile(r"\s{1,2}([A-Z][a-z]*+)(?=[ ,'’])")
_NO_WORD = "\0"
_WORD_CHARACTER = regex.compile(rf"{LETTER}|\d")


class Entry(NamedTuple):
    """A line of a lexicon."""

    written: str
    spoken: str | None = None
    """Takes the place of `written` in the label."""
    say: str | None = None
    """Takes its place for the model alone."""
    lang: str = ANY_LANG


class Hit(NamedTuple):
    """A place in a text where an entry applies."""

    start: int
    end: int
    entry: Entry


class UserLexicon:
    """Entries by their words, so that finding them takes no longer in a large lexicon."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._entries: dict[str, tuple[Entry, ...]] = {}
        """By their tokens in lower case. Each start of a phrase is a key too, perhaps of none."""
        for entry in entries:
            key = spelling(entry.written).lower()
            self._entries[key] = (*self._entries.get(key, ()), entry)
            while key := key.rpartition(" ")[0]:
                self._entries.setdefault(key, ())

    def __bool__(self) -> bool:
        return bool(self._entries)

    def find(self, text: str, langs: Sequence[str]) -> list[Hit]:
        """Each place in `text`, which is in NFC. The earliest and then the longest phrase wins.

        `langs` are those whose entries apply, the one to prefer first.
        """
        if not self._entries:
            return []
        if "[" in text:
            text = _TAG.sub(lambda tag: _NO_WORD * len(tag[0]), text)
        words = text.split()
        tokens = [token for word in words for token in _tokenised(word).keys]
        starts = [at for at, token in enumerate(tokens) if token in self._entries]
        hits: list[Hit] = []
        spans: list[tuple[int, int]] = []
        for at in starts:
            for last, entries in reversed(self._phrases(tokens, at)):
                spans = spans or _spans(text, words)
                start, end = spans[at][0], spans[last][1]
                runs_on = text[end - 1].isdigit() and _WORD_CHARACTER.match(text, end)
                if runs_on or (hits and start < hits[-1].end) or _is_in_amount(text, start):
                    continue
                if entry := _choose(entries, text[start:end], (*langs, ANY_LANG)):
                    hits.append(Hit(start, end, entry))
        return hits

    def _phrases(self, tokens: list[str], at: int) -> list[tuple[int, tuple[Entry, ...]]]:
        """The last token and the entries of each phrase that starts at a token."""
        found, key = [], ""
        for last in range(at, len(tokens)):
            key = f"{key} {tokens[last]}" if key else tokens[last]
            if (entries := self._entries.get(key)) is None:
                break
            if entries:
                found.append((last, entries))
        return found


def nfc(text: str) -> str:
    """`text` in the one Unicode form that a lexicon is matched in."""
    return unicodedata.normalize("NFC", text)


def spelling(written: str) -> str:
    """`written` without what matching ignores. Entries that agree in it are the same entry."""
    if written.isascii() and written.replace(" ", "").isalpha():
        return " ".join(written.split())
    return " ".join(_TOKEN.findall(written.translate(_IGNORED)))


def substitute(text: str, changes: Iterable[tuple[Hit, str]]) -> str:
    """`text` with other words at each hit, which are in order."""
    parts, done = [], 0
    for (start, end, entry), words in changes:
        typed = text[start:end]
        if entry.written.islower() and typed.istitle():
            words = words[0].upper() + words[1:]
        if typed.endswith(".") and words[-1].isalnum() and _ends_a_sentence(text, end):
            words += "."
        before = " " * bool(start and _WORD_CHARACTER.match(text, start - 1))
        after = " " * bool(_WORD_CHARACTER.match(text, end))
        parts += [text[done:start], before, words, after]
        done = end
    return "".join([*parts, text[done:]])


def _is_in_amount(text: str, start: int) -> bool:
    """Tell the 3M of "$3M", which belongs to its sign, from that of "3M makes tape"."""
    return text[start].isdecimal() and bool(_CURRENCY.match(text, 0, start))


def _ends_a_sentence(text: str, end: int) -> bool:
    """Whether the dot before `end` is a full stop too, as in "Inc. They" but not "Dr. Rao"."""
    if word := _CAPITALISED.match(text, end):
        return word[1].lower() in lexicon("en").function_words
    return not text[end : end + 2].strip()


class _Tokens(NamedTuple):
    """Those of a run of text with no white space."""

    keys: tuple[str, ...]
    spans: tuple[tuple[int, int], ...]


@lru_cache(maxsize=1 << 16)  # most words of a text have come before
def _tokenised(word: str) -> _Tokens:
    matches = list(_TOKEN.finditer(word))
    keys = tuple(match[0].lower().translate(_IGNORED) for match in matches)
    return _Tokens(keys, tuple(match.span() for match in matches))


def _spans(text: str, words: list[str]) -> list[tuple[int, int]]:
    spans, at = [], 0
    for word in words:
        at = text.index(word, at)
        for start, end in _tokenised(word).spans:
            spans.append((at + start, at + end))
        at += len(word)
    return spans


@lru_cache(maxsize=1 << 14)
def _choose(entries: tuple[Entry, ...], typed: str, langs: tuple[str, ...]) -> Entry | None:
    """The entry for `typed`. One with a capital matches only itself, or itself in capitals."""
    typed = spelling(typed)
    fitting = [
        (langs.index(entry.lang), written != typed, entry.written, entry)
        for entry in entries
        if entry.lang in langs
        for written in [spelling(entry.written)]
        if written == written.lower() or typed in (written, written.upper())
    ]
    return min(fitting)[-1] if fitting else None
