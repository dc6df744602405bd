"""The decode loop: requests in, their frames out, with each seat refilled as it frees."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from maya_batch.engines.base import Tick
from maya_batch.engines.maya import guards
from maya_batch.engines.maya.batch import Batch
from maya_batch.engines.maya.growing import ArrivalQueue, GrowingSeatTable
from maya_batch.engines.maya.model import MayaModel
from maya_batch.engines.maya.prefill import Prefiller
from maya_batch.engines.maya.scheduler import Request, RequestQueue, SeatTable, Waiting
from maya_batch.engines.maya.sizing import Sizing, batch_width
from maya_batch.engines.maya.snapshots import Snapshots
from maya_batch.text.length import FRAME_SECONDS

_MIN_WAITING = 32


class Figures(defaultdict[str, float]):
    """Running totals, by name."""

    def __init__(self) -> None:
        super().__init__(float)

    @contextlib.contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        """Add the time that the host spends in a stage, waiting included."""
        start = time.perf_counter()
        yield
        self[f"{stage}_seconds"] += time.perf_counter() - start


class Generator:
    """Makes codes. What it does depends on the order of requests alone, so it repeats exactly."""

    def __init__(self, model: MayaModel, sizing: Sizing, snapshots: Snapshots) -> None:
        self.model, self._sizing = model, sizing
        self.snapshots = snapshots
        self.figures = Figures()
        # A GPU gains from a few fixed shapes. On a CPU, padding is only more arithmetic.
        self._pads = sizing.backend.kind != "cpu"
        self._prefill = Prefiller(model, snapshots, sizing.prefill_positions, sizing.prefill_step)

    def new_queue(self) -> Waiting:
        """An empty queue for `run`."""
        if self.model.cache.pages:
            return ArrivalQueue(max(self._sizing.seats // 8, _MIN_WAITING))
        return RequestQueue(self.snapshots.max_positions)

    def run(self, waiting: Waiting, tick: Tick) -> Iterator[list[Request]]:
        """Yield after each step the requests whose frames are complete, until the batch is empty.

        Requests added meanwhile join it, unless they outgrow a cache sized for the others.

        With pages it yields once the next step is launched, so that the device has work for as
        long as the caller takes. Elsewhere that would move the step at which a retry joins, and
        change its audio.
        """
        cache, sizing = self.model.cache, self._sizing
        wanted = sizing.seats if cache.pages else self._width(len(waiting))
        seats = cache.reset(waiting.needs(), wanted, sizing.cache_positions)
        batch = Batch(self.model, seats)
        seating = GrowingSeatTable(seats, cache.pages) if cache.pages else SeatTable(seats, cache)
        # A frame arrives a step late. By seat, since a tuple for each would set off the collector.
        awaiting_frame: dict[int, Request] = {}
        ended: list[Request] = []
        complete: list[Request] = []
        self._admit(batch, seating, waiting, tick)
        while seating:
            if sent_back := seating.make_room(waiting):
                awaiting_frame = {s: r for s, r in awaiting_frame.items() if r not in sent_back}
                self.figures["restarted_pieces"] += len(sent_back)
            width = min(self._width(len(seating)), seats)
            batch.move(seating.narrow(width))
            occupied = seating.occupied()
            with self.figures.timing("decode"):
                launched = batch.launch(occupied, width)
            if cache.pages:
                yield complete
            with self.figures.timing("decode"):
                report = batch.read(launched)
                _append_frames(report.previous_frames, awaiting_frame)
                complete = ended
                outcomes = batch.guards.advance(
                    occupied,
                    report.cb0[occupied],
                    report.p_end[occupied],
                    report.end_is_best[occupied],
                )
                emitting = occupied[guards.emits_frame(outcomes)].tolist()
                awaiting_frame = {seat: seating[seat] for seat in emitting}
                ended = _retire(seating, occupied, outcomes)
            self._count(seats, len(occupied))
            tick(len(awaiting_frame) * FRAME_SECONDS)
            if not cache.pages:
                yield complete
                complete = []
            self._admit(batch, seating, waiting, tick)
        _append_frames(batch.last_frames(), awaiting_frame)
        yield complete + ended

    def _width(self, pieces: int) -> int:
        return min(batch_width(pieces) if self._pads else pieces, self._sizing.seats)

    def _admit(self, batch: Batch, seating: SeatTable, waiting: Waiting, tick: Tick) -> None:
        with self.figures.timing("prefill"):
            admitted = seating.admit(waiting, self._sizing.refill_seats)
            for seat, request in admitted:
                request.started = time.monotonic()
                batch.seat(seat, request)
                self.figures["prompt_positions"] += request.prompt.positions
            for seats, voices in self._prefill([(s, request.prompt) for s, request in admitted]):
                batch.set_voices(seats, voices)
                tick(0.0)

    def _count(self, seats: int, busy: int) -> None:
        self.figures["steps"] += 1
        self.figures["seat_steps"] += seats
        self.figures["busy_seat_steps"] += busy


def _append_frames(frames: NDArray[np.int16], awaiting_frame: dict[int, Request]) -> None:
    for seat, request in awaiting_frame.items():
        request.frames.append(frames[seat])


def _retire(
    seating: SeatTable, occupied: NDArray[np.intp], outcomes: NDArray[np.integer]
) -> list[Request]:
    ended = []
    for index in np.flatnonzero(outcomes != guards.GOING):
        request = seating.retire(int(occupied[index]))
        request.stop_reason = guards.stop_reason(int(outcomes[index]), request.budget)
        request.finished = time.monotonic()
        ended.append(request)
    return ended
