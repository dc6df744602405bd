import pytest

from maya_batch.errors import CircuitBreakerError
from maya_batch.quality.breaker import CircuitBreaker


def record(problems):
    breaker = CircuitBreaker()
    for problem in problems:
        breaker.record(problem)


def test_it_trips_when_most_first_rows_fail_and_names_the_commonest_problems():
    with pytest.raises(CircuitBreakerError) as stop:
        record([None, "cap: cut at 9.0 s", "silent: -90 dB", "silent: -80 dB"] * 10)
    lines = str(stop.value).splitlines()
    assert "20 of the first 27 rows" in lines[0]
    assert "13 like 'silent: -90 dB'" in lines[1] and "cap" in lines[2]
    assert "--no-circuit-breaker" in lines[-1]


@pytest.mark.parametrize(
    "problems",
    [["cap: x"] * 19, [None, "cap: x"] * 500, [None] * 200 + ["cap: x"] * 1000],
    ids=["a handful", "half", "a bad stretch later on"],
)
def test_it_lets_other_runs_go_on(problems):
    record(problems)
