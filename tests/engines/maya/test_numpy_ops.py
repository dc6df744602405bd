"""What a CPU does in its own way, against MLX's own ops at the real widths."""

import math
import warnings

import mlx.core as mx
import numpy as np
import pytest

from maya_batch.engines.maya.cache import RowCache
from maya_batch.engines.maya.geometry import Geometry
from maya_batch.engines.maya.numpy_ops import NumpyCache, NumpyOps
from maya_batch.engines.maya.ops import Norm, Ops
from maya_batch.engines.maya.weights import MayaWeights
from tests.support.maya import host


@pytest.fixture(autouse=True)
def seeded_on_the_cpu():
    with mx.stream(mx.cpu):
        mx.random.seed(0)
        yield


def noise(*shape):
    return mx.random.normal(shape)


def assert_close(ours, twin, atol=1e-5):
    assert (ours.shape, ours.dtype) == (twin.shape, twin.dtype)
    np.testing.assert_allclose(host(ours), host(twin), rtol=1e-5, atol=atol)


@pytest.mark.parametrize("with_voice", [False, True])
def test_layer_norm(with_voice):
    args = 3 + noise(70, 1024), Norm(noise(1024), noise(1024))
    args += (noise(7, 1024),) * with_voice
    assert_close(NumpyOps().layer_norm(*args), Ops().layer_norm(*args))


@pytest.mark.parametrize("op", ["swiglu", "gelu"])
def test_activations(op):
    x = 3 * noise(37, 3072)
    assert_close(getattr(NumpyOps(), op)(x), getattr(Ops(), op)(x))


def test_gelu_is_the_exact_one_as_far_as_float32_can_tell():
    x = mx.linspace(-12, 12, 4801)[None]
    exact = [value * math.erfc(-value / math.sqrt(2)) / 2 for value in x[0].tolist()]
    np.testing.assert_allclose(host(NumpyOps().gelu(x))[0], exact, rtol=2e-7, atol=3e-7)


@pytest.mark.parametrize(("first", "later"), [(2, 0), (26, 0), (10, 1), (18, 7)])
def test_attend_levels(first, later):
    seats = 5
    qkvs = [noise(n * seats, 3 * 1024) for n in [first] + [1] * later]
    for last_only in {True, bool(later)}:
        twin = Ops().attend_levels(list(qkvs), seats, last_only)
        assert_close(NumpyOps().attend_levels(qkvs, seats, last_only), twin)


def test_a_step_attends_to_each_seats_own_positions():
    g, positions = Geometry(layers=2), mx.array([70, 0, 1, 63])
    filling = [noise(5, g.kv_heads, 128, g.head_dim) for _ in range(4)]
    qkv, norms = noise(4, (g.heads + 2 * g.kv_heads) * g.head_dim), noise(2, g.head_dim)
    results = []
    for cache in (NumpyCache(g, mx.float32), RowCache(g, mx.float32)):
        cache.arrays[:] = [mx.array(array) for array in filling]
        attended = cache.step_attention(mx.arange(4), positions, 128)(1, qkv, *norms)
        results.append([attended, *cache.arrays])
    for ours, twin in zip(*results, strict=True):
        assert_close(ours, twin)


def test_draw():
    rows = 100
    logits = mx.round(8 * noise(rows, 2048)) / 4  # rounded, so that there are ties
    keys = mx.random.randint(0, 2**31 - 1, (rows,)).astype(mx.uint32)
    args = logits, keys, mx.random.uniform(0.1, 2, (rows,)), mx.array([1, 2, 64, 500, 2048] * 20)
    assert NumpyOps().draw(*args).tolist() == Ops().draw(*args).tolist()


def test_a_seat_that_overflows_is_silent_and_leaves_the_others_alone():
    ops, x = NumpyOps(), noise(3, 96)
    spoilt = mx.concatenate([mx.array([[math.inf, -1e30, math.nan] * 32]), x[1:]])
    norm = Norm(noise(96), noise(96))
    for op in (
        ops.gelu,
        ops.swiglu,
        lambda x: ops.layer_norm(x, norm),
        lambda x: ops.attend_levels([x, x], seats=3, last_only=True),
    ):
        with warnings.catch_warnings(action="error"):
            assert_close(op(spoilt)[1:], op(x)[1:])


@pytest.mark.parametrize("rows", [1, 2, 3, 16, 18, 19, 31])
def test_a_product_keeps_its_rows_when_it_is_padded(rows):
    x, weight = noise(rows, 64), noise(40, 64)
    assert_close(MayaWeights({}, "fp32").linear(weight)(x), mx.array(host(x) @ host(weight).T))
