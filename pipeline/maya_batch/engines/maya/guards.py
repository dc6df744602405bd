"""Decides when each piece ends: the controlled stop, its cap and the loop guard.

These rules run on the host, over every seat at once, while the device works on the depth decoder.
"""

import numpy as np
from numpy.typing import NDArray

from maya_batch.engines.maya.budget import MAX_FRAMES, Budget

GOING, ARGMAX, TAU, HAZARD, CAP, BACKSTOP = range(6)
_REASONS = {
    ARGMAX: "aeos_argmax",
    TAU: "aeos_tau",
    HAZARD: "aeos_hazard",
    BACKSTOP: "loop_backstop",
}

PENALTY_FRAMES = 12
_END_PROBABILITY, _END_HAZARD = np.float32(0.35), np.float32(0.6)
_STALL_FRAMES, _LOOP_FRAMES = 32, 64
_LOOP_PERIODS, _LOOP_SHARE = range(2, 17), 0.7
_BOOST, _BOOST_FRAMES = 4.0, 24

_STATE = np.dtype(
    [
        ("frames", np.int32),
        ("minimum", np.int32),
        ("cap", np.int32),
        ("hazard", np.float32),
        ("boosted_at", np.int32),  # 0 when there is no boost
        ("recent", np.int16, _LOOP_FRAMES),  # cb0 codes, newest last, -1 before the first
        ("in_window", np.bool_, MAX_FRAMES + 1),
    ],
    align=True,
)


class Guards:
    """The stopping state of every seat."""

    def __init__(self, seats: int) -> None:
        self.state = np.zeros(seats, _STATE)

    def start(self, seat: int, budget: Budget) -> None:
        """Begin a piece in `seat`."""
        self.state[seat] = (0, budget.minimum, budget.cap, 0.0, 0, -1, False)
        for first, last in budget.windows:
            self.state["in_window"][seat, first : last + 1] = True

    def end_bias(self, width: int) -> NDArray[np.float32]:
        """What to add to END's logit: a looping piece is nudged towards stopping."""
        return np.where(self.state["boosted_at"][:width], _BOOST, 0).astype(np.float32)

    def penalised(self, width: int) -> NDArray[np.int16]:
        """[width, 12]: the codes that the repetition penalty applies to."""
        return self.state["recent"][:width, -PENALTY_FRAMES:]

    def advance(
        self,
        seats: NDArray[np.intp],
        codes: NDArray[np.integer],
        p_end: NDArray[np.float32],
        end_is_best: NDArray[np.bool_],
    ) -> NDArray[np.integer]:
        """Take one step's results for `seats`, and return each one's outcome."""
        state = self.state
        may_stop = state["frames"][seats] >= state["minimum"][seats]
        hazard = np.where(may_stop, 1 - (1 - state["hazard"][seats]) * (1 - p_end), 0)
        state["hazard"][seats] = hazard
        rules = [~may_stop, end_is_best, p_end >= _END_PROBABILITY, hazard >= _END_HAZARD]
        outcomes = np.select(rules, [GOING, ARGMAX, TAU, HAZARD], GOING)
        going = outcomes == GOING
        outcomes[going] = self._emit(seats[going], codes[going])
        return outcomes

    def _emit(self, seats: NDArray[np.intp], codes: NDArray[np.integer]) -> NDArray[np.integer]:
        state = self.state
        state["recent"][seats, :-1] = state["recent"][seats, 1:]
        state["recent"][seats, -1] = codes
        state["frames"][seats] += 1
        frames = state["frames"][seats]
        outcomes = np.where(frames >= state["cap"][seats], CAP, GOING)
        due = (outcomes == GOING) & (frames >= _STALL_FRAMES) & (frames % 2 == 0)
        due &= ~state["in_window"][seats, frames]
        outcomes[due] = self._watch_for_loops(seats[due], frames[due])
        return outcomes

    def _watch_for_loops(
        self, seats: NDArray[np.intp], frames: NDArray[np.int32]
    ) -> NDArray[np.integer]:
        boosted_at = self.state["boosted_at"][seats]
        boosted_at = np.where(boosted_at, boosted_at, frames)
        looping = is_looping(self.state["recent"][seats])
        self.state["boosted_at"][seats] = np.where(looping, boosted_at, 0)
        return np.where(looping & (frames - boosted_at >= _BOOST_FRAMES), BACKSTOP, GOING)


def is_looping(recent: NDArray[np.int16]) -> NDArray[np.bool_]:
    """For each row of the last 64 codes (-1 before the first): do they stall or repeat?"""
    codes = np.ascontiguousarray(recent.T)
    looping: NDArray[np.bool_] = (codes[-_STALL_FRAMES:] == codes[-1]).all(axis=0)
    for period in _LOOP_PERIODS:
        pairs = (codes[period:] == codes[:-period]).sum(axis=0, dtype=np.uint8)
        looping |= (pairs >= _LOOP_SHARE * (_LOOP_FRAMES - period)) & (codes[0] >= 0)
    return looping


def emits_frame(outcomes: NDArray[np.integer]) -> NDArray[np.bool_]:
    """Whether each outcome comes with a frame.

    A step at which the model stops makes no frame; one at which it is cut keeps its frame.
    """
    return np.asarray((outcomes == GOING) | (outcomes >= CAP))


def stop_reason(outcome: int, budget: Budget) -> str:
    """The name of an outcome that ends a piece."""
    return budget.cap_reason if outcome == CAP else _REASONS[outcome]
