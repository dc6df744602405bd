"""Each CUDA kernel against its plain twin, at the real sizes and at small ones."""

import weakref

import mlx.core as mx
import numpy as np
import pytest

from maya_batch.engines.maya.cache import RowCache, Segment
from maya_batch.engines.maya.geometry import Geometry
from maya_batch.engines.maya.ops import Norm, Ops
from maya_batch.engines.maya.sampling import Cb0Controls
from maya_batch.engines.maya.weights import MayaWeights
from tests.support.maya import host, needs_cuda

pytestmark = needs_cuda
TOLERANCE = {mx.float32: 1e-5, mx.float16: 1e-3, mx.bfloat16: 8e-3}


@pytest.fixture(autouse=True)
def seeded():
    mx.random.seed(0)


@pytest.fixture(scope="module")
def kernels():
    from maya_batch.engines.cuda.device import Device
    from maya_batch.engines.maya.kernels.ops import KernelOps

    return KernelOps(Device())


def noise(*shape, dtype=mx.float32):
    return mx.random.normal(shape).astype(dtype)


def exact(*arrays):
    return [array.astype(mx.float32) for array in arrays]


def assert_close(ours, twin, dtype):
    assert (ours.shape, ours.dtype) == (twin.shape, dtype)
    error = np.linalg.norm(host(ours) - host(twin)) / np.linalg.norm(host(twin))
    assert error < TOLERANCE[dtype]


@pytest.mark.parametrize(("width", "dtype"), [(2048, mx.bfloat16), (136, mx.float32)])
def test_embed_frames(kernels, width, dtype):
    table = noise(32 * 2048, width, dtype=mx.bfloat16) / 20
    args = table, mx.random.randint(0, 2048, (9, 32)), noise(width), 1e-4
    twin = Ops().embed_frames(*args, mx.float32)
    assert_close(kernels.embed_frames(*args, dtype), twin, dtype)


@pytest.mark.parametrize(("width", "dtype"), [(2048, mx.bfloat16), (136, mx.float32)])
def test_rms_norm(kernels, width, dtype):
    args = noise(37, width, dtype=dtype), noise(width, dtype=dtype)
    assert_close(kernels.rms_norm(*args, 1e-6), Ops().rms_norm(*exact(*args), 1e-6), dtype)


@pytest.mark.parametrize("with_voice", [False, True])
@pytest.mark.parametrize(("width", "dtype"), [(1024, mx.float16), (136, mx.float32)])
def test_layer_norm(kernels, width, dtype, with_voice):
    x = 3 + noise(21, width, dtype=dtype)
    norm = Norm(noise(width, dtype=dtype), noise(width, dtype=dtype))
    voice = [noise(7, width, dtype=dtype)] * with_voice
    twin = Ops().layer_norm(*exact(x), Norm(*exact(*norm)), *exact(*voice))
    assert_close(kernels.layer_norm(x, norm, *voice), twin, dtype)


@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.parametrize("with_lead", [False, True])
def test_look_up(kernels, copies, with_lead):
    tables = [noise(50, 160, dtype=mx.float16) for _ in range(31)]
    codes = [mx.random.randint(0, 50, (5,)) for _ in tables]
    args = tables, codes, copies, noise(5, 160, dtype=mx.float16) if with_lead else None
    assert mx.array_equal(kernels.look_up(*args), Ops().look_up(*args))


@pytest.mark.parametrize("guided", [False, True])
def test_voice_offsets(kernels, guided):
    args = noise(5, 4, 1024, dtype=mx.float16), noise(4, 1024, dtype=mx.float16) if guided else None
    assert_close(kernels.voice_offsets(*args), Ops().voice_offsets(*args), mx.float16)


def test_guide(kernels):
    args = noise(6, 2048, dtype=mx.float16), mx.array([0.5, 0, 2])
    assert_close(kernels.guide(*args), Ops().guide(*args), mx.float32)


@pytest.mark.parametrize("plus", [None, (136,), (5, 136)])
@pytest.mark.parametrize("precision", ["bf16", "8bit"])
def test_layers(kernels, precision, plus):
    from maya_batch.engines.maya.kernels.weights import KernelWeights

    weight, x = noise(136, 128, dtype=mx.float16) / 11, noise(5, 128, dtype=mx.float16)
    args = [x, noise(*plus, dtype=mx.float16)] if plus else [x]
    ours = KernelWeights({}, precision, kernels.runtime).project(weight)(*args)
    assert_close(ours, MayaWeights({}, precision).project(weight)(*exact(*args)), mx.float16)


@pytest.mark.parametrize(
    ("op", "dtype"),
    [("swiglu", mx.bfloat16), ("swiglu", mx.float32), ("gelu", mx.float16), ("gelu", mx.float32)],
)
def test_activations(kernels, op, dtype):
    x = 3 * noise(37, 3072, dtype=dtype)
    assert_close(getattr(kernels, op)(x), getattr(Ops(), op)(*exact(x)), dtype)


@pytest.mark.parametrize(("first", "later"), [(2, 0), (9, 0), (26, 0), (10, 1), (18, 7), (26, 6)])
@pytest.mark.parametrize(("width", "dtype"), [(1024, mx.float16), (128, mx.float32)])
def test_attend_levels(kernels, width, dtype, first, later):
    seats = 5
    qkvs = [noise(n * seats, 3 * width, dtype=dtype) for n in [first] + [1] * later]
    for last_only in {True, bool(later)}:
        twin = Ops().attend_levels(exact(*qkvs), seats, last_only)
        assert_close(kernels.attend_levels(qkvs, seats, last_only), twin, dtype)
    queryless = [noise(seats, 2 * width, dtype=dtype), *qkvs[:5]]
    twin = Ops().attend_levels(exact(*queryless), seats, True)
    assert_close(kernels.attend_levels(queryless, seats, True), twin, dtype)


@pytest.mark.parametrize("dtype", [mx.float16, mx.float32])
def test_draw(kernels, dtype):
    rows = 600
    logits = (mx.round(8 * noise(rows, 2048)) / 4).astype(dtype)  # rounded, so that there are ties
    keys = mx.random.randint(0, 2**31 - 1, (rows,)).astype(mx.uint32) * 2
    args = logits, keys, mx.random.uniform(0.1, 2, (rows,)), mx.array([1, 2, 64, 500, 2048] * 120)
    assert kernels.draw(*args).tolist() == Ops().draw(*args).tolist()


@pytest.mark.parametrize("dtype", [mx.bfloat16, mx.float32])
def test_draw_cb0(kernels, dtype):
    rows = 120
    logits = mx.round(8 * noise(rows, 2056)) / 4
    logits[:, 2048] = mx.round(mx.linspace(3, 9, rows) * 4) / 4
    controls = Cb0Controls(
        mx.random.uniform(0.3, 2, (rows,)),
        mx.array([1, 2, 64, 500, 3000] * 24),
        mx.array([1, 0.9, 0.3] * 40),
        mx.random.uniform(0, 2, (rows,)),
        mx.where(noise(12, rows) > 0, mx.argsort(-logits[:, :2048])[:, :12].T.astype(mx.int32), -1),
        mx.array([0.0] * 7 + [4] + [0] * 112),
    )
    args = logits.astype(dtype), mx.arange(rows, dtype=mx.uint32) * 7919, controls
    ours, twin = np.array(kernels.draw_cb0(*args)), np.array(Ops().draw_cb0(*args))
    np.testing.assert_array_equal(ours[::2], twin[::2])
    np.testing.assert_allclose(ours[1].view(np.float32), twin[1].view(np.float32), atol=1e-5)
    assert 0 < twin[2].sum() < np.count_nonzero(twin[1]) < rows


def test_a_draw_from_nan_still_gives_a_code(kernels):
    args = mx.zeros(1, mx.uint32), mx.ones(1), mx.array([64])
    assert kernels.draw(mx.full((1, 2048), mx.nan), *args).tolist() == [0]
    controls = Cb0Controls(
        args[1], args[2], args[1] / 2, args[1], mx.zeros((12, 1), mx.int32), args[1]
    )
    assert kernels.draw_cb0(mx.full((1, 2056), mx.nan), args[0], controls)[0].tolist() == [0]


@pytest.mark.parametrize(
    ("geometry", "dtype"),
    [
        (Geometry(layers=2), mx.bfloat16),
        (Geometry(layers=2, heads=4, kv_heads=2, head_dim=32), mx.float32),
    ],
)
def test_the_pool_attends_as_rows_do(kernels, geometry, dtype):
    from maya_batch.engines.maya.kernels.cache import PagedCache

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
    caches = [PagedCache(geometry, dtype, kernels.runtime, 2000), RowCache(geometry, mx.float32)]
    for cache in caches:
        cache.reset([320] * 5, 5, 10**4)
        assert all(cache.allocate(seat, 320, 40) for seat in (0, 1, 2, 4))
    padded = qkv(301)[mx.minimum(mx.arange(384), 300)]
    same(lambda cache: cache.prefill_attention([Segment(0, 0, 300), Segment(4, 0, 1)], 384), padded)
    for cache in caches:
        snapshot = cache.snapshot(0, 40)
        cache.commit(snapshot)
        cache.restore([1, 2], [snapshot, snapshot])
        cache.move(4, 3)
    same(lambda cache: cache.prefill_attention([Segment(2, 40, 1)], 1), qkv(1))
    same(step, qkv(4))
    runs = [Segment(3, 2, 3), Segment(1, 41, 1), Segment(2, 42, 6)]  # two seats' positions in a row
    same(lambda cache: cache.prefill_attention(runs, 10), qkv(10))


def test_a_stream_keeps_what_it_holds_until_a_later_mark_is_passed():
    from maya_batch.engines.cuda.driver import Stream

    stream, thing = Stream(), np.zeros(1)
    stream.mark().wait()
    alive = weakref.ref(thing)
    stream.hold(thing)
    del thing
    stream.mark().wait()  # lets go of what the first mark kept, and no more
    assert alive() is not None
    stream.mark()
    assert alive() is None
