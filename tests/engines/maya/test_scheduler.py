from types import SimpleNamespace

from maya_batch.engines.maya.budget import Budget
from maya_batch.engines.maya.prompt import Prompt
from maya_batch.engines.maya.scheduler import Request, RequestQueue, SeatTable
from maya_batch.engines.maya.voices import PLAIN

ROOMY = SimpleNamespace(allocate=lambda seat, positions: True, free_seat=lambda seat: None)


def queue(*lengths):
    waiting = RequestQueue(snapshot_positions=100)
    for length in lengths:
        waiting.add(Request(None, Prompt(PLAIN, (1,), []), Budget(length, 2 * length, "cap", ())))
    return waiting


def lengths(admitted):
    return [(seat, request.budget.minimum) for seat, request in admitted]


def test_the_longest_go_first_and_freed_seats_are_refilled_in_groups():
    waiting, seating = queue(1, 5, 7, 2, 6, 3), SeatTable(3, ROOMY)
    assert lengths(seating.admit(waiting, 2)) == [(0, 7), (1, 6), (2, 5)]
    seating.retire(2)
    assert not seating.admit(waiting, 2)
    seating.retire(0)
    assert lengths(seating.admit(waiting, 2)) == [(0, 3), (2, 2)]
    seating.retire(1)
    assert lengths(seating.admit(waiting, 2)) == [(1, 1)]  # the last in line waits for no group


def test_a_piece_with_no_room_is_not_overtaken():
    tight = SimpleNamespace(allocate=lambda seat, positions: seat == 0 or positions < 10)
    assert lengths(SeatTable(3, tight).admit(queue(1, 8, 9), 1)) == [(0, 9)]


def test_narrowing_moves_only_the_pieces_beyond_the_new_width():
    seating = SeatTable(5, ROOMY)
    seating.admit(queue(5, 4, 3, 2, 1), 1)
    for seat in (0, 2, 3):
        seating.retire(seat)
    assert seating.narrow(2) == [(4, 0)]
    assert [seating[seat].budget.minimum for seat in seating.occupied()] == [1, 4]
