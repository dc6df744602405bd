"""A distribution kept as counts, so that its size does not grow with the corpus."""

import math
from collections import Counter
from itertools import accumulate


class Histogram:
    """Counts of non-negative values, each rounded up to a multiple of `step`."""

    def __init__(self, step: float) -> None:
        self.step = step
        self.counts: Counter[int] = Counter()

    def __len__(self) -> int:
        return self.counts.total()

    def add(self, value: float) -> None:
        """Count one value."""
        self.counts[math.ceil(round(value / self.step, 6))] += 1

    def quantile(self, share: float) -> float:
        """The smallest value that `share` of the values do not exceed; 0 when there are none."""
        bins, wanted = sorted(self.counts), share * len(self)
        reached = zip(bins, accumulate(self.counts[index] for index in bins), strict=True)
        return next((index * self.step for index, count in reached if count >= wanted), 0.0)

    def above(self, value: float) -> int:
        """How many values are greater than `value`, a multiple of `step`."""
        return sum(
            count for index, count in self.counts.items() if index > round(value / self.step)
        )
