"""A user's own readings, from `--lexicon`: whole words and phrases, and what to put for them."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import regex

from maya_batch.text.patterns import LETTER, TAG

ANY_LANG = ""

_TOKEN = regex.compile(
    rf"{TAG}|https?://\S++"
    r"|\d++(?:[.,:]\d++)*+(?:(?:st|nd|rd|th)\b)?"  # a unit after it is a word of its own
    r"|[A-Za-z][A-Za-z0-9]*+(?:[.@][A-Za-z0-9]++)++"  # U.S, example.org
    rf"|{LETTER}(?:{LETTER}|\d|['’](?![sS]\b)(?={LETTER}))*+|['’][sS]\b|\X(?<=\S)"
)
_IGNORED = str.maketrans({"\u200c": None, "\u200d": None, "\ufe0f": None, "’": "'"})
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
        self._entries: dict[str, list[Entry]] = {}
        self._longest: dict[str, int] = {}
        """The most tokens of any entry, by its first token."""
        for entry in entries:
            tokens = _folded(entry.written.lower())
            self._entries.setdefault(" ".join(tokens), []).append(entry)
            self._longest[tokens[0]] = max(len(tokens), self._longest.get(tokens[0], 0))

    def __bool__(self) -> bool:
        return bool(self._entries)

    def find(self, text: str, langs: Sequence[str]) -> list[Hit]:
        """Each place in `text`, which is in NFC. The earliest and then the longest phrase wins.

        `langs` are those whose entries apply, the one to prefer first.
        """
        if not self or self._longest.keys().isdisjoint(_folded(text.lower())):
            return []
        return list(self._hits(text, (*langs, ANY_LANG)))

    def _hits(self, text: str, langs: Sequence[str]) -> Iterator[Hit]:
        matches = list(_TOKEN.finditer(text))
        tokens = [match[0].lower().translate(_IGNORED) for match in matches]
        at = 0
        while at < len(tokens):
            for stop in range(min(at + self._longest.get(tokens[at], 0), len(tokens)), at, -1):
                if not (entries := self._entries.get(" ".join(tokens[at:stop]))):
                    continue
                start, end = matches[at].start(), matches[stop - 1].end()
                runs_on = text[end - 1].isdigit() and _WORD_CHARACTER.match(text, end)
                if not runs_on and (entry := _choose(entries, text[start:end], langs)):
                    yield Hit(start, end, entry)
                    at = stop - 1
                    break
            at += 1


def nfc(text: str) -> str:
    """`text` in the one Unicode form that a lexicon is matched in."""
    return unicodedata.normalize("NFC", text)


def spelling(written: str) -> str:
    """`written` without what matching ignores. Entries that agree in it are the same entry."""
    return " ".join(_folded(written))


def substitute(text: str, changes: Iterable[tuple[Hit, str]]) -> str:
    """`text` with other words at each hit, which are in order."""
    parts, done = [], 0
    for (start, end, entry), words in changes:
        typed = text[start:end]
        if entry.written.islower() and typed.istitle():
            words = words[0].upper() + words[1:]
        if typed.endswith(".") and not text[end : end + 2].strip() and words[-1].isalnum():
            words += "."  # the abbreviation's dot ended the text too
        before = " " * bool(start and _WORD_CHARACTER.match(text, start - 1))
        after = " " * bool(_WORD_CHARACTER.match(text, end))
        parts += [text[done:start], before, words, after]
        done = end
    return "".join([*parts, text[done:]])


def _folded(text: str) -> list[str]:
    if not text.isascii():
        return _TOKEN.findall(text.translate(_IGNORED))
    return text.split() if text.replace(" ", "").isalpha() else _TOKEN.findall(text)


def _choose(entries: list[Entry], typed: str, langs: Sequence[str]) -> Entry | None:
    """The entry for `typed`. One with a capital matches only itself, or itself in capitals."""
    typed = spelling(typed)
    fitting = [
        (written != typed, langs.index(entry.lang), entry.written, entry)
        for entry in entries
        if entry.lang in langs
        for written in [spelling(entry.written)]
        if written == written.lower() or typed in (written, written.upper())
    ]
    return min(fitting)[-1] if fitting else None
