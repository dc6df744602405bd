"""Deals voices to rows by their ids, so that no row's voice depends on any other row."""

import math
from collections.abc import Iterable

from maya_batch.engines.base import Voice
from maya_batch.seeds import stable_hash

_LARGEST_DECK = 10_000
_COUNTER_DIGITS = 18


class Pool:
    """A deck with each voice in it as often as its weight says, evenly spread.

    Stored corpora depend on how it deals: never change that.
    """

    def __init__(self, weighted: Iterable[tuple[Voice, float]]) -> None:
        entries = sorted(weighted, key=lambda entry: entry[0].name)
        copies = _whole_ratio([weight for _, weight in entries])
        cards = (((k + 0.5) / n, index) for index, n in enumerate(copies) for k in range(n))
        self._voices = [voice for voice, _ in entries]
        self._deck = [index for _, index in sorted(cards)]

    def deal(self, seed: int, row_id: str, takes: int) -> list[Voice]:
        """A voice for each take. None comes twice until all have come once."""
        at = self._start(seed, row_id) if len(self._voices) > 1 else 0
        dealt: list[Voice] = []
        used: set[int] = set()
        while len(dealt) < takes:
            card = self._deck[at % len(self._deck)]
            at += 1
            if card not in used:
                dealt.append(self._voices[card])
                used.add(card)
            if len(used) == len(self._voices):
                used.clear()
        return dealt

    def _start(self, seed: int, row_id: str) -> int:
        """Ids that end in consecutive numbers go once through the deck, from a random card.

        That balances them exactly. Any other id gets a random card, which balances on average.
        """
        counter = row_id[len(row_id.rstrip("0123456789")) :][-_COUNTER_DIGITS:]
        turn, step = divmod(int(counter or 0), len(self._deck))
        return stable_hash("voice", seed, row_id.removesuffix(counter), turn) + step


def _whole_ratio(weights: list[float]) -> list[int]:
    """The smallest whole numbers in the ratio of `weights`, or near it if those are large."""
    whole = [max(1, round(weight * 1_000_000)) for weight in weights]
    divisor = max(math.gcd(*whole), sum(whole) // _LARGEST_DECK)
    return [max(1, round(number / divisor)) for number in whole]
