"""The scheduling of the CUDA path, on a CPU: pages, admission, and starting again."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from maya_batch.engines import backend
from maya_batch.engines.maya import loading
from maya_batch.engines.maya.batch import Batch
from maya_batch.engines.maya.budget import Budget
from maya_batch.engines.maya.growing import ArrivalQueue, GrowingSeatTable
from maya_batch.engines.maya.pages import PAGE, PageTable
from maya_batch.engines.maya.prompt import Prompt
from maya_batch.engines.maya.scheduler import Request
from maya_batch.engines.maya.voices import PLAIN
from tests.support.maya import load_engine, piece, speak
from tests.support.paged_cache import PlainPagedCache, slots_of


def request(prefix, body, expected):
    budget = Budget(1, 1000, "cap", (), expected)
    return Request(None, Prompt(PLAIN, (1,) * prefix, [2] * body), budget)


def queue(requests):
    waiting = ArrivalQueue(8)
    for each in requests:
        waiting.add(each)
    return waiting


def simulate(lengths, seats, pages):
    """Run each request for its number of steps, writing to and reading from its slots.

    Returns the order in which they ended, those that started again, and the most seats in use.
    """
    table, waiting = PageTable(pages), queue(lengths)
    table.reset(seats)
    seating, pool = GrowingSeatTable(seats, table), np.full(pages * PAGE, None)
    prefixes, written, ended, restarted, busiest = {}, {}, [], [], 0

    def write(seat, values):
        held = written[seating[seat]]
        pool[slots_of(table.places[seat], len(held) + len(values))[len(held) :]] = values
        held += values

    while waiting or seating:
        for seat, new in seating.admit(waiting, 1):
            prefix, written[new] = len(new.prompt.prefix), []
            if prefix in prefixes:
                table.adopt(seat, prefixes[prefix])
                written[new] += [prefix] * prefix
            else:
                write(seat, [prefix] * prefix)
                prefixes = {prefix: table.share(seat, prefix)}  # drops one that may be in use
            write(seat, [new] * len(new.prompt.body))
        restarted += seating.make_room(waiting)
        for move in seating.narrow(len(seating)):
            table.move(*move)
        assert seating, "the oldest piece always goes on"
        busiest = max(busiest, len(seating))
        for seat in seating.occupied().tolist():
            running = seating[seat]
            write(seat, [running])
            assert (
                list(pool[slots_of(table.places[seat], len(written[running]))]) == written[running]
            )
            if len(written[running]) == running.prompt.positions + lengths[running]:
                ended.append(seating.retire(seat))
    prefixes.clear()
    assert table.free_positions == (pages - 1) * PAGE
    return ended, restarted, busiest


SHAPES = st.tuples(st.sampled_from([1, 16, 21]), *[st.integers(0, 40)] * 3)


@given(st.lists(SHAPES, min_size=1, max_size=12), st.integers(1, 6), st.integers(11, 24))
def test_each_piece_ends_once_reads_only_its_own_slots_and_leaks_no_page(shapes, seats, pages):
    lengths = {request(*shape): length for *shape, length in shapes}
    ended, _, _ = simulate(lengths, seats, pages)
    assert sorted(map(id, ended)) == sorted(map(id, lengths))


def test_pieces_of_their_expected_length_fill_the_cache_and_never_start_again():
    lengths = {
        request(5, n // 4, n): n for n in np.random.default_rng(0).integers(25, 250, 60).tolist()
    }
    _, restarted, busiest = simulate(lengths, 32, pages=129)
    assert not restarted
    assert busiest > 1.5 * 128 * PAGE / 320  # had each reserved what the longest needs


def test_when_pieces_overrun_the_newest_starts_again_and_keeps_its_turn():
    first, second, third = lengths = {request(1, 3, 5): 100 for _ in range(3)}
    ended, restarted, _ = simulate(lengths, 2, pages=11)
    assert second in restarted
    assert first not in restarted
    assert ended == [first, second, third]


def test_the_queue_takes_only_a_few_prompts_ahead():
    assert [queue(request(1, 1, 1) for _ in range(n)).is_full() for n in (7, 8)] == [False, True]


@pytest.mark.skipif(backend.on_gpu(), reason="a GPU compiles its steps, and this cache is NumPy")
def test_an_engine_on_too_few_pages_makes_the_codes_of_one_on_rows(
    engine, release, codec, monkeypatch
):
    voices = ("plain", "Asha", "plain", "Asha")
    pieces = [piece(voice=v, seed=n, max_frames=(20, 19, 3, 4)[n]) for n, v in enumerate(voices)]
    expected = speak(engine, pieces)

    monkeypatch.setattr(loading, "NumpyCache", lambda g, dtype: PlainPagedCache(g, 96))
    paged = load_engine(release, codec, batch_size=4)
    budget_for = paged.budget_for
    paged.budget_for = lambda *args: dataclasses.replace(budget_for(*args), expected=0)
    for speech, wanted in zip(speak(paged, pieces), expected, strict=True):
        assert speech.stop_reason == wanted.stop_reason
        np.testing.assert_array_equal(speech.codes, wanted.codes)
    assert paged.figures()["prefix_hits"]
    assert paged.figures()["restarted_pieces"]


@pytest.mark.skipif(backend.on_gpu(), reason="a GPU compiles its steps, and this cache is NumPy")
@pytest.mark.parametrize(
    ("paged", "events"),
    [
        (True, "launch [] read launch [] read launch [1] read [2, 3]"),
        (False, "launch read [] launch read [1] launch read [2] [3]"),
    ],
)
def test_on_pages_alone_the_caller_gets_its_turn_while_a_step_runs(
    release, codec, monkeypatch, paged, events
):
    if paged:
        monkeypatch.setattr(loading, "NumpyCache", lambda g, dtype: PlainPagedCache(g, 256))
    engine, seen = load_engine(release, codec, batch_size=3), []
    for name in ("launch", "read"):
        real = getattr(Batch, name)
        monkeypatch.setattr(Batch, name, lambda *a, n=name, f=real: seen.append(n) or f(*a))
    run = engine.generator.run

    def watched(*arguments):
        for complete in run(*arguments):
            seen.append(str([len(request.frames) for request in complete]))
            yield complete

    engine.generator.run = watched
    speak(engine, [piece(max_frames=frames) for frames in (1, 2, 3)])
    assert " ".join(seen) == events
