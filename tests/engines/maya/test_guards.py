"""Length budgets and the loop guard against the goldens."""

import mlx.core as mx
import numpy as np
import pytest

from maya_batch.engines.bounds import Refusal
from maya_batch.engines.maya import guards
from maya_batch.engines.maya.budget import budget_for
from maya_batch.engines.maya.sampling import SamplingParams, cb0_scores, draw_cb0
from maya_batch.text import length
from tests.support.maya import by_name, golden

TEXT, LOOPS = golden("text"), golden("loop_guard")


def test_priors():
    assert {
        lang: (row["a"], row["b"], row["resid_p99"], tuple(row["seconds_coef"]))
        for lang, row in golden("priors").items()
    } == length.PRIORS


@pytest.mark.parametrize("case", TEXT["budget"], ids=lambda case: case["lang"])
def test_budget(case):
    text, lang = case["text"], case["lang"]
    budget = budget_for(text, lang, 10, None)
    assert list(length.features(text)) == case["features"]
    assert length.expected_frames(text, lang) == pytest.approx(case["expected_frames"], abs=1e-5)
    assert length.expected_seconds(text, lang) == pytest.approx(case["expected_seconds"], abs=1e-5)
    assert budget.minimum == case["minimum"]
    assert list(map(list, budget.windows)) == sorted(case["windows"])
    if text.startswith("tamaro order"):  # on purpose: the official cap cuts this sentence short
        assert case["cap"] < case["expected_frames"] < budget.cap / 2
    else:
        assert budget.cap == case["cap"]
        assert budget.cap_reason == ("cap" if case["cap"] == case["loose_cap"] else "cap_guard")


@pytest.mark.parametrize(
    ("text", "lang"),
    [
        ("naalaikku kaalaiyil unga order veettukku vandhu serum " * 5, x)
        for x in ("gu", "kn", "pa", "ta")
    ]
    + [("आपका ऑर्डर कल सुबह आपके घर पहुँच जाएगा " * 7, "en")],
)
def test_text_in_the_other_script_gets_a_cap_that_fits_it(text, lang):
    assert budget_for(text, lang, 10, None).cap > 2 * length.expected_frames(text, lang)


@pytest.mark.parametrize("case", TEXT["capacity"])
def test_a_long_prompt_leaves_less_room(case):
    text = "a" * 2500
    assert budget_for(text, "en", 10, None).cap == case["cap_before"]
    if case["cap"] is None:
        with pytest.raises(Refusal, match="--piece-seconds"):
            budget_for(text, "en", case["prompt_positions"], None)
    else:
        assert budget_for(text, "en", case["prompt_positions"], None).cap == case["cap"]


def test_loop_detection():
    recent = np.array([([-1] * 64 + case["cb0"])[-64:] for case in LOOPS["detect"]], np.int16)
    expected = [case["expect"] is not None for case in LOOPS["detect"]]
    assert guards.is_looping(recent).tolist() == expected
    assert [guards.is_looping(row[None])[0] for row in recent] == expected


def play(cases, seats):
    """Run scripted logits through the sampler and guards, refilling seats as they free."""
    state, waiting, playing, results = guards.Guards(seats), list(cases), {}, {}
    while waiting or playing:
        for seat in [seat for seat in range(seats) if seat not in playing][: len(waiting)]:
            case = waiting.pop(0)
            playing[seat] = case, budget_for(case["text"], case["lang"], 10, case["max_frames"]), []
            state.start(seat, playing[seat][1])
        logits, bias = np.full((seats, 2049), -30, np.float32), state.end_bias(seats)
        for seat, (case, _, boosted) in playing.items():
            step = int(state.state["frames"][seat])
            logits[seat, [case["cb0"][step], 2048]] = 10, case["end_logit"]
            boosted += [step] * bool(bias[seat])
        k, occupied = SamplingParams(), np.array(sorted(playing))
        params = (
            mx.full(seats, v) for v in (k.temperature, k.top_k, k.top_p, k.repetition_penalty)
        )
        penalised = mx.array(state.penalised(seats).T.copy())
        scores = cb0_scores(mx.array(logits), *params, penalised, mx.array(bias))
        verdicts = (np.array(v)[occupied] for v in draw_cb0(scores, mx.zeros(seats, mx.uint32)))
        for seat, outcome in zip(occupied, state.advance(occupied, *verdicts), strict=True):
            if outcome != guards.GOING:
                case, budget, boosted = playing.pop(seat)
                results[case["name"]] = {
                    "reason": guards.stop_reason(outcome, budget),
                    "frames": state.state["frames"][seat],
                    "boosted_steps": boosted,
                }
    for case in cases:
        assert results[case["name"]] == {key: case["expect"][key] for key in results[case["name"]]}


@pytest.mark.parametrize("case", LOOPS["pieces"], ids=by_name)
def test_a_scripted_piece_alone(case):
    play([case], seats=1)


def test_scripted_pieces_in_a_batch_with_seats_reused():
    play(LOOPS["pieces"], seats=5)
