"""Finds where a typed text and its spoken form can both be cut, so that the parts still agree."""

from bisect import bisect_left
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import regex

from maya_batch.text.nuktas import drop_nuktas

_ATOM = regex.compile(r"[\p{L}\p{M}\u200c\u200d]++|\p{N}++|[\p{S}&%@#]")
_TOKEN = regex.compile(r"\S++")
_PAUSE = regex.compile(r"[,.;:!?।॥…—\n]")
_OPENERS = '"“‘(['
_CONTEXTS = sorted(((back, ahead) for back in range(6) for ahead in range(1, 9)), key=sum)
"""How many tokens before a changed one, and from it on, to read together. The fewest first."""
_MAX_REREAD_CHARS = 4_000
_ANCHOR_ATOMS = 2
_DOUBTFUL_TOKENS = 3  # a reading may move a word this far: "Rs 3 lakh crore"


class _Break(NamedTuple):
    """The typed text's first `tokens` are said as the spoken text's first `atoms`."""

    tokens: int
    atoms: int
    doubtful: bool = False


class Alignment:
    """Matches `spoken` with the `typed` text that it was made from.

    The typed text is walked a token at a time. One that the spoken text does not repeat is given
    to `read`, with more and more of its neighbours, until the result is what was said there. If
    it never is, the walk goes on from where the two texts next agree, and near that stretch only
    a pause that both have is trusted.
    """

    def __init__(self, typed: str, spoken: str, read: Callable[[str], str] | None = None) -> None:
        self._typed, self._spoken, self._read = typed, spoken, read
        self._tokens = [match.span() for match in _TOKEN.finditer(typed)]
        self._token_keys = [_keys(typed[start:end]) for start, end in self._tokens]
        self._atoms = [match.span() for match in _ATOM.finditer(spoken)]
        self._atom_keys = [_key(spoken[start:end]) for start, end in self._atoms]
        self._breaks = [_Break(0, 0)]
        while self._breaks[-1].tokens < len(self._tokens):
            if not (self._repeat() or self._reread()):
                self._skip()
        # Remembered, since a text with very long tokens has many cuts to ask about in each.
        self._between_tokens = cache(self._choose_break)
        self._repeated_atoms = cache(self._find_repeated_atoms)

    def typed_offset(self, cut: int) -> int | None:
        """The place in the typed text that matches `cut` in the spoken one, if any does."""
        if cut in (0, len(self._spoken)):
            return cut and len(self._typed)
        atom = bisect_left(self._atoms, cut + 1, key=lambda span: span[1])
        if atom == len(self._atoms):
            return None
        inside = max(0, cut - self._atoms[atom][0])
        first = bisect_left(self._breaks, atom, key=lambda each: each.atoms)
        after = bisect_left(self._breaks, atom + 1, key=lambda each: each.atoms)
        if inside or first == after:
            return self._within_token(max(after - 1, 0), atom, inside)
        return self._between_tokens(first, after)

    def typed_part(self, start: int, end: int) -> str | None:
        """What was typed for `spoken[start:end]`, if both of its ends can be matched."""
        since, until = self.typed_offset(start), self.typed_offset(end)
        if since is None or until is None:
            return None
        return self._typed[since:until].strip() or None

    def _says(self, keys: list[str], atom: int) -> bool:
        return self._atom_keys[atom : atom + len(keys)] == keys

    def _repeat(self) -> bool:
        """Step over the next token if it is said as it was typed."""
        token, atom, _ = self._breaks[-1]
        keys = self._token_keys[token]
        if found := self._says(keys, atom):
            recent = self._breaks[-_DOUBTFUL_TOKENS:]
            after_skip = len(recent) < _DOUBTFUL_TOKENS or not all(b.doubtful for b in recent)
            doubtful = recent[-1].doubtful and after_skip
            self._breaks.append(_Break(token + 1, atom + len(keys), doubtful))
        return found

    def _reread(self) -> bool:
        """Step over the fewest tokens that, read alone, give the words that come next."""
        if self._read is None:
            return False
        token, reached, _ = self._breaks[-1]
        for back, ahead in _CONTEXTS:
            if back < len(self._breaks) and token + ahead <= len(self._tokens):
                first, atom, _ = self._breaks[-1 - back]
                span = slice(self._tokens[first][0], self._tokens[token + ahead - 1][1])
                if span.stop - span.start > _MAX_REREAD_CHARS:
                    continue
                keys = _keys(self._read(self._typed[span]))
                if atom + len(keys) >= reached and self._says(keys, atom):
                    del self._breaks[len(self._breaks) - back :]
                    self._breaks.append(_Break(token + ahead, atom + len(keys)))
                    return True
        return False

    def _skip(self) -> None:
        """Go on from the nearest place where the texts agree again."""
        token, atom, _ = self._breaks[-1]
        near = self._breaks[-_DOUBTFUL_TOKENS:]
        self._breaks[-len(near) :] = [each._replace(doubtful=True) for each in near]
        reach = 8
        while (anchor := self._anchor(token, atom, reach)) is None:
            reach *= 2
        if anchor.tokens == token:  # words were added, and nothing tells to which side they belong
            self._breaks.pop()
        self._breaks.append(anchor)

    def _anchor(self, token: int, atom: int, reach: int) -> _Break | None:
        """The nearest run of words that both texts have within `reach`. Their ends are one."""
        atoms = range(atom, min(atom + 4 * reach, len(self._atoms)) + 1)
        places = {tuple(self._atom_keys[at : at + _ANCHOR_ATOMS]): at for at in reversed(atoms)}
        found = []
        for at in range(token, min(token + reach, len(self._tokens)) + 1):
            following = self._token_keys[at : at + 2 * _ANCHOR_ATOMS]
            run = tuple(key for keys in following for key in keys)[:_ANCHOR_ATOMS]
            if following and not (following[0] and self._fits(following[0], places.get(run))):
                continue
            if run in places:
                found.append(_Break(at, places[run], doubtful=True))
        return min(found, key=lambda each: each.tokens + each.atoms, default=None)

    def _fits(self, keys: list[str], atom: int | None) -> bool:
        return atom is not None and self._says(keys, atom)

    def _is_trusted(self, found: _Break) -> bool:
        if not (0 < found.tokens < len(self._tokens) and found.atoms):
            return False
        if not found.doubtful:
            return True
        spoken_gap = self._spoken[self._atoms[found.atoms - 1][1] : self._atoms[found.atoms][0]]
        last_token = self._typed[slice(*self._tokens[found.tokens - 1])]
        typed_gap = _ATOM.split(last_token)[-1] + self._gap(found.tokens)
        return bool(_PAUSE.search(spoken_gap) and _PAUSE.search(typed_gap))

    def _gap(self, token: int) -> str:
        return self._typed[self._tokens[token - 1][1] : self._tokens[token][0]]

    def _choose_break(self, first: int, after: int) -> int | None:
        """The offset of one of these breaks, which have only unsaid tokens between them.

        Such a token, a dash for one, stays with the text before it on its line.
        """
        found = [each for each in self._breaks[first:after] if self._is_trusted(each)]
        chosen = next((each for each in found if "\n" in self._gap(each.tokens)), None)
        chosen = chosen or next(reversed(found), None)
        return self._tokens[chosen.tokens][0] if chosen else None

    def _within_token(self, index: int, atom: int, inside: int) -> int | None:
        """The place `inside` an atom, if the token that starts at that break is said as typed."""
        spans, number = self._repeated_atoms(index), atom - self._breaks[index].atoms
        if not 0 <= number < len(spans):
            return None
        start, end = spans[number]
        if not inside:
            return start - (self._typed[start - 1] in _OPENERS)
        said_start, said_end = self._atoms[atom]
        return start + inside if end - start == said_end - said_start else None

    def _find_repeated_atoms(self, index: int) -> list[tuple[int, int]]:
        """Where the atoms of the token at that break were typed. Empty unless it is said so."""
        token, atom, doubtful = self._breaks[index]
        if doubtful or token == len(self._tokens) or not self._says(self._token_keys[token], atom):
            return []
        return [match.span() for match in _ATOM.finditer(self._typed, *self._tokens[token])]


def _key(atom: str) -> str:
    return atom.lower() if atom.isascii() else drop_nuktas(atom.casefold())


def _keys(text: str) -> list[str]:
    return [_key(atom) for atom in _ATOM.findall(text)]
