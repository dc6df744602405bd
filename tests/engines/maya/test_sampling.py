"""One step of the cb0 sampler, the depth draw and the noise behind both."""

import mlx.core as mx
import numpy as np
import pytest

from maya_batch.engines import draws
from maya_batch.engines.maya import guards
from maya_batch.engines.maya.budget import Budget
from maya_batch.engines.maya.sampling import cb0_scores, draw_cb0, stream_seeds
from maya_batch.seeds import piece_seed
from tests.support.maya import by_name, dense, golden, host

SAMPLER = golden("sampler")


def scores_of(cases):
    def column(name):
        return mx.array([case[name] for case in cases])

    histories = [([-1] * 12 + case["history"])[-12:] for case in cases]
    return cb0_scores(
        mx.array(np.stack([dense(case["logits"], 2049) for case in cases])),
        *map(column, ("temperature", "top_k", "top_p", "penalty")),
        mx.array(histories).T,
        column("end_bias"),
    )


def check(case, scores):
    want, budget = case["expect"], Budget(case["minimum"], 1000, "cap", ())
    code, p_end, end_is_best = map(np.array, draw_cb0(scores[None], mx.array([7], mx.uint32)))
    seat = guards.Guards(1)
    seat.start(0, budget)
    seat.state["frames"], seat.state["hazard"] = case["frames"], case["hazard"]
    (outcome,) = seat.advance(np.array([0]), code, p_end, end_is_best)

    assert p_end[0] == pytest.approx(want["p_end"], abs=1e-5)
    assert seat.state["hazard"][0] == pytest.approx(want["hazard"], abs=1e-5)
    assert (guards.stop_reason(outcome, budget) if outcome else None) == want["stop"]
    assert mx.argmax(scores[:2048]).item() == want["best"]
    if case["name"] == "empty_draw_gives_code_0":
        assert code[0] == 0
    else:
        expected = dense(want["draw"], 2048, "p", rest=0)
        np.testing.assert_allclose(host(mx.softmax(scores[:2048])), expected, rtol=0, atol=1e-5)
        assert expected[code[0]] > 0


@pytest.mark.parametrize("case", SAMPLER["cb0"], ids=by_name)
def test_cb0_alone(case):
    check(case, scores_of([case])[0])


def test_cb0_in_a_batch_of_different_settings():
    for case, scores in zip(SAMPLER["cb0"], scores_of(SAMPLER["cb0"]), strict=True):
        check(case, scores)


@pytest.mark.parametrize("case", SAMPLER["depth"], ids=by_name)
def test_depth_draws_follow_the_golden_distribution(case):
    logits, expected = mx.array(dense(case["logits"], 2048)), dense(case["draw"], 2048, "p", rest=0)
    kept = draws.keep_top_k(logits[None] / case["temperature"], mx.array([case["top_k"]]))
    np.testing.assert_allclose(host(mx.softmax(kept[0])), expected, rtol=0, atol=1e-5)

    n = 3000
    keys = mx.array(draws.noise_keys(5, np.arange(n) // 32, np.arange(n) % 32))
    settings = mx.full(n, case["temperature"]), mx.full(n, case["top_k"])
    counts = np.bincount(draws.draw(mx.tile(logits, (n, 1)), keys, *settings), minlength=2048)
    assert not counts[expected == 0].any()
    assert (np.abs(counts - n * expected) <= 4 * np.sqrt(n * expected) + 2).all()


@pytest.mark.parametrize("case", SAMPLER["seeds"])
def test_stream_seeds(case):
    streams = stream_seeds(piece_seed(case["seed"], case["piece"]))
    assert streams == (case["cb0_seed"], case["depth_seed"])


def test_noise_is_standard_gumbel_and_unrelated_between_seeds_steps_and_slots():
    keys = draws.noise_keys(*np.indices((4, 4, 4)).reshape(3, -1))
    noise = host(draws.gumbel(mx.array(keys), 2048))
    assert noise.mean() == pytest.approx(np.euler_gamma, abs=0.01)
    assert noise.var() == pytest.approx(np.pi**2 / 6, abs=0.04)
    assert np.abs(np.corrcoef(noise) - np.eye(64)).max() < 0.1
