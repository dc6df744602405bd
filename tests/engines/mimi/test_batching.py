import mlx.core as mx
import numpy as np
import pytest

from maya_batch.engines.mimi.batching import BatchDecoder
from maya_batch.engines.mimi.codec import Mimi
from tests.support.synthetic_mimi import error_of_peak, random_codes


@pytest.fixture(scope="module")
def mimi(codec):
    return Mimi.load(codec)


@pytest.mark.parametrize("budget_frames", [1, 50, 1000])
def test_each_piece_sounds_as_it_does_alone(mimi, budget_frames):
    pieces = [random_codes(frames, 32).astype(np.int16) for frames in (3, 140, 17, 1, 48, 20, 49)]
    decoded = BatchDecoder(mimi, budget_frames).start(pieces).collect()
    for piece, audio in zip(pieces, decoded, strict=True):
        assert audio.dtype == np.float32
        assert error_of_peak(audio, mimi.decode(mx.array(piece)[None])[0]) < 1e-5


def test_groups_can_be_collected_later_and_pieces_may_be_empty(mimi):
    decoder = BatchDecoder(mimi, 64)
    first = decoder.start([random_codes(0, 32), random_codes(2, 32)])
    second = decoder.start([])
    assert second.collect() == []
    assert [len(audio) for audio in first.collect()] == [0, 2 * 1920]


def peak_bytes(mimi, budget_frames, pieces):
    mx.synchronize()
    mx.reset_peak_memory()
    before = mx.get_active_memory()
    BatchDecoder(mimi, budget_frames).start(pieces).collect()
    return mx.get_peak_memory() - before


@pytest.mark.parametrize("frames", [[1500], [60] * 25])
def test_the_budget_bounds_memory_for_one_long_piece_as_for_many(mimi, frames):
    pieces = [random_codes(count, 32) for count in frames]
    assert peak_bytes(mimi, 64, pieces) < peak_bytes(mimi, 2000, pieces) / 3
