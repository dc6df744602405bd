"""Assigns voices to rows by their ids, so that no row's voice depends on any other row."""

import math
from collections.abc import Iterable
from functools import lru_cache

from maya_batch.engines.base import Voice
from maya_batch.seeds import stable_hash

_MAX_CYCLE = 10_000
_COUNTER_DIGITS = 18
_cycle_hash = lru_cache(maxsize=16)(stable_hash)  # consecutive ids share one


class VoicePool:
    """A weighted cycle of voices, evenly spread. Stored corpora depend on it: never change it."""

    def __init__(self, weighted: Iterable[tuple[Voice, float]]) -> None:
        entries = sorted(weighted, key=lambda entry: entry[0].name)
        copies = _whole_ratio([weight for _, weight in entries])
        places = (((k + 0.5) / n, index) for index, n in enumerate(copies) for k in range(n))
        self._voices = [voice for voice, _ in entries]
        self._cycle = [index for _, index in sorted(places)]

    def assign(self, seed: int, row_id: str, takes: int) -> list[Voice]:
        """A voice for each take. None comes twice until all have come once."""
        at = self._start(seed, row_id) if len(self._voices) > 1 else 0
        assigned: list[Voice] = []
        used: set[int] = set()
        while len(assigned) < takes:
            index = self._cycle[at % len(self._cycle)]
            at += 1
            if index not in used:
                assigned.append(self._voices[index])
                used.add(index)
            if len(used) == len(self._voices):
                used.clear()
        return assigned

    def _start(self, seed: int, row_id: str) -> int:
        """Where a row starts in the cycle. Consecutive ids go once round it, from a random place.

        That balances them exactly. Any other id gets a random place, which balances on average.
        """
        counter = row_id[len(row_id.rstrip("0123456789")) :][-_COUNTER_DIGITS:]
        turn, step = divmod(int(counter or 0), len(self._cycle))
        return _cycle_hash("voice", seed, row_id.removesuffix(counter), turn) + step


def _whole_ratio(weights: list[float]) -> list[int]:
    """The smallest whole numbers in the ratio of `weights`, or near it if those are large."""
    whole = [max(1, round(weight * 1_000_000)) for weight in weights]
    divisor = max(math.gcd(*whole), sum(whole) // _MAX_CYCLE)
    return [max(1, round(number / divisor)) for number in whole]
