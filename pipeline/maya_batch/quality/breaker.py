"""Stops a run whose first rows mostly fail, so that a wrong setting is found early."""

from collections import Counter

from maya_batch.corpus.tally import problem_kind
from maya_batch.errors import CircuitBreakerError

MIN_ROWS = 20
WATCHED_ROWS = 200
_KINDS_SHOWN = 3


class CircuitBreaker:
    """Watches the first 200 rows of a run, and trips once 20 have failed and they are most."""

    def __init__(self) -> None:
        self._rows = 0
        self._failures: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def record(self, problem: str | None) -> None:
        """Count a row whose retries are over. `problem` is None for one that is kept."""
        self._rows += 1
        if problem is None or self._rows > WATCHED_ROWS:
            return
        self._failures[problem_kind(problem)] += 1
        self._examples.setdefault(problem_kind(problem), problem)
        failed = self._failures.total()
        if failed >= MIN_ROWS and 2 * failed > self._rows:
            raise CircuitBreakerError(self._message())

    def _message(self) -> str:
        commonest = self._failures.most_common(_KINDS_SHOWN)
        return "\n".join(
            [
                f"Stopped: {self._failures.total()} of the first {self._rows} rows failed.",
                *(f"  {count} like {self._examples[kind]!r}" for kind, count in commonest),
                "Check the model, the rows' language, and the recogniser and its --max-cer. To go "
                "on and put such rows in rejected/, run again with --no-circuit-breaker.",
            ]
        )
