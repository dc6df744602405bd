"""Each CUDA kernel against its plain twin, at the real sizes and at small ones."""

import mlx.core as mx
import numpy as np
import pytest

from maya_batch.engines.maya.cache import RowCache, Segment
from maya_batch.engines.maya.geometry import Geometry
from maya_batch.engines.maya.kernels import pool
from maya_batch.engines.maya.kernels.background import BackgroundDecoder
from maya_batch.engines.maya.kernels.ops import KernelOps
from maya_batch.engines.maya.ops import Norm, Ops
from maya_batch.engines.mimi.batching import BatchDecoder
from maya_batch.engines.mimi.codec import Mimi
from tests.support.maya import host

needs_cuda = pytest.mark.skipif(not mx.cuda.is_available(), reason="needs an NVIDIA GPU")
TOLERANCE = {mx.float32: 1e-5, mx.float16: 1e-3, mx.bfloat16: 8e-3}


@pytest.fixture(autouse=True)
def seeded():
    mx.random.seed(0)


def noise(*shape, dtype=mx.float32):
    return mx.random.normal(shape).astype(dtype)


def exact(*arrays):
    return [array.astype(mx.float32) for array in arrays]


def assert_close(ours, twin, dtype):
    assert (ours.shape, ours.dtype) == (twin.shape, dtype)
    error = np.linalg.norm(host(ours) - host(twin)) / np.linalg.norm(host(twin))
    assert error < TOLERANCE[dtype]


@needs_cuda
@pytest.mark.parametrize(("width", "dtype"), [(2048, mx.bfloat16), (136, mx.float32)])
def test_embed_frames(width, dtype):
    table = noise(32 * 2048, width, dtype=mx.bfloat16) / 20
    args = table, mx.random.randint(0, 2048, (9, 32)), noise(width), 1e-4
    twin = Ops().embed_frames(*args, mx.float32)
    assert_close(KernelOps().embed_frames(*args, dtype), twin, dtype)


@needs_cuda
@pytest.mark.parametrize(("width", "dtype"), [(2048, mx.bfloat16), (136, mx.float32)])
def test_add_rms_norm(width, dtype):
    args = noise(37, width, dtype=dtype), noise(37, width, dtype=dtype), noise(width, dtype=dtype)
    twins = Ops().add_rms_norm(*exact(*args), 1e-6)
    for ours, twin in zip(KernelOps().add_rms_norm(*args, 1e-6), twins, strict=True):
        assert_close(ours, twin, dtype)


@needs_cuda
@pytest.mark.parametrize("with_voice", [False, True])
@pytest.mark.parametrize(("width", "dtype"), [(1024, mx.float16), (136, mx.float32)])
def test_add_layer_norm(width, dtype, with_voice):
    x, delta = 3 + noise(21, width, dtype=dtype), noise(21, width, dtype=dtype)
    norm = Norm(noise(width, dtype=dtype), noise(width, dtype=dtype))
    voice = [noise(7, width, dtype=dtype)] * with_voice
    twins = Ops().add_layer_norm(*exact(x, delta), Norm(*exact(*norm)), *exact(*voice))
    for ours, twin in zip(KernelOps().add_layer_norm(x, delta, norm, *voice), twins, strict=True):
        assert_close(ours, twin, dtype)


@needs_cuda
@pytest.mark.parametrize(
    ("op", "dtype"),
    [("swiglu", mx.bfloat16), ("swiglu", mx.float32), ("gelu", mx.float16), ("gelu", mx.float32)],
)
def test_activations(op, dtype):
    x = 3 * noise(37, 3072, dtype=dtype)
    assert_close(getattr(KernelOps(), op)(x), getattr(Ops(), op)(*exact(x)), dtype)


@needs_cuda
@pytest.mark.parametrize(("first", "later"), [(2, 0), (9, 0), (26, 0), (10, 1), (18, 7), (26, 6)])
@pytest.mark.parametrize(("width", "dtype"), [(1024, mx.float16), (128, mx.float32)])
def test_attend_levels(width, dtype, first, later):
    seats = 5
    qkvs = [noise(n * seats, 3 * width, dtype=dtype) for n in [first] + [1] * later]
    for last_only in {True, bool(later)}:
        twin = Ops().attend_levels(exact(*qkvs), seats, last_only)
        assert_close(KernelOps().attend_levels(qkvs, seats, last_only), twin, dtype)


@needs_cuda
@pytest.mark.parametrize("dtype", [mx.float16, mx.float32])
def test_draw(dtype):
    rows = 600
    logits = (mx.round(8 * noise(rows, 2048)) / 4).astype(dtype)  # rounded, so that there are ties
    keys = mx.random.randint(0, 2**31 - 1, (rows,)).astype(mx.uint32) * 2
    args = logits, keys, mx.random.uniform(0.1, 2, (rows,)), mx.array([1, 2, 64, 500, 2048] * 120)
    assert KernelOps().draw(*args).tolist() == Ops().draw(*args).tolist()


@needs_cuda
def test_a_draw_from_nan_still_gives_a_code():
    args = mx.zeros(1, mx.uint32), mx.ones(1), mx.array([64])
    assert KernelOps().draw(mx.full((1, 2048), mx.nan), *args).tolist() == [0]


@needs_cuda
@pytest.mark.parametrize(
    ("geometry", "dtype"),
    [
        (Geometry(layers=2), mx.bfloat16),
        (Geometry(layers=2, heads=4, kv_heads=2, head_dim=32), mx.float32),
    ],
)
def test_the_pool_attends_as_rows_do(geometry, dtype):
    def qkv(rows):
        return noise(
            rows, (geometry.heads + 2 * geometry.kv_heads) * geometry.head_dim, dtype=dtype
        )

    def same(make_attention, x):
        ours = make_attention(caches[0])(1, x, *norms)
        twin = make_attention(caches[1])(1, *exact(x, *norms))
        caches[0].commit(ours)
        caches[1].commit(twin)
        assert_close(ours, twin, dtype)

    def step(cache):
        positions = np.array([300, 40, 41, 1], np.int32)
        places, span = cache.places(positions)
        return cache.step_attention(mx.array(places.copy()), mx.array(positions), span)

    norms = [1 + noise(geometry.head_dim, dtype=dtype) / 5 for _ in "qk"]
    caches = [pool.PoolCache(geometry, dtype), RowCache(geometry, mx.float32)]
    for cache in caches:
        cache.reset([320] * 5, 5, 10**4)
        assert all(cache.allocate(seat, 320) for seat in (0, 1, 2, 4))
    padded = qkv(301)[mx.minimum(mx.arange(384), 300)]
    same(lambda cache: cache.prefill_attention([Segment(0, 0, 300), Segment(4, 0, 1)], 384), padded)
    for cache in caches:
        snapshot = cache.snapshot(0, 40)
        cache.commit(snapshot)
        cache.restore([1, 2], [snapshot, snapshot])
        cache.move(4, 3)
    same(lambda cache: cache.prefill_attention([Segment(2, 40, 1)], 1), qkv(1))
    same(step, qkv(4))


@needs_cuda
def test_the_background_decoder_gives_the_audio_of_the_plain_one(codec):
    decoder, rng = BatchDecoder(Mimi.load(codec), 64), np.random.default_rng(0)
    groups = [[rng.integers(0, 2048, (n, 32)) for n in sizes] for sizes in ([3], [], [90, 7, 20])]
    twins = [decoder.start(pieces).collect() for pieces in groups]
    background = BackgroundDecoder(decoder)
    for wait, twin in zip([background(pieces) for pieces in groups], twins, strict=True):
        assert [audio.tobytes() for audio in wait()] == [audio.tobytes() for audio in twin]


def test_shapes_that_no_kernel_takes_fall_back_on_plain_ops():
    x, weight, keys = noise(6, 12), noise(12), mx.arange(6, dtype=mx.uint32)
    calls = {
        "embed_frames": (noise(32 * 2048, 12), mx.ones((2, 32), mx.int32), weight, 0.1, mx.float32),
        "add_rms_norm": (x, x, weight, 1e-6),
        "add_layer_norm": (x, x, Norm(weight, weight)),
        "swiglu": (x,),
        "gelu": (x,),
        "attend_levels": ([noise(6, 3 * 48)], 2, False),
        "draw": (x, keys, mx.ones(6), mx.full(6, 3)),
    }
    for name, args in calls.items():
        ours, twin = getattr(KernelOps(), name)(*args), getattr(Ops(), name)(*args)
        np.testing.assert_array_equal(np.array(ours), np.array(twin), err_msg=name)
    assert pool.supports(Geometry())
    assert not pool.supports(Geometry(head_dim=96))


def test_free_spans_never_overlap_and_join_up_again():
    rng, spans, held = np.random.default_rng(0), pool.FreeSpans(1, 1001), {}
    for _ in range(2000):
        length = int(rng.integers(1, 120))
        if (start := spans.take(length)) is not None:
            assert 1 <= start <= 1001 - length
            assert all(start + length <= at or at + size <= start for at, size in held.items())
            held[start] = length
        else:
            at = int(rng.choice(list(held)))
            spans.free(at, held.pop(at))
    for at, size in held.items():
        spans.free(at, size)
    assert spans.take(1000) == 1
