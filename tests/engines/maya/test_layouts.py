"""What the Macs' path hands to attention, and the work that it leaves out."""

import mlx.core as mx
import numpy as np
import pytest

from maya_batch.engines.maya.backbone import MayaBackbone
from maya_batch.engines.maya.cache import RowCache, Segment
from maya_batch.engines.maya.geometry import DEPTH_HEADS, Geometry
from maya_batch.engines.maya.ops import Ops
from maya_batch.engines.maya.random_weights import random_tensors
from maya_batch.engines.maya.weights import MayaWeights
from tests.support import metal

SEATS, WIDTH = 3, 128
SMALL = Geometry(vocab=8, hidden=32, layers=2, heads=4, kv_heads=2, head_dim=8, ffn=32)


@pytest.fixture(autouse=True)
def on_the_cpu():
    with mx.stream(mx.cpu):
        yield


def calls_to(monkeypatch, module, name):
    calls, real = [], getattr(module, name)

    def noting(*args, **options):
        calls.append((*args, options))
        return real(*args, **options)

    monkeypatch.setattr(module, name, noting)
    return calls


def test_a_level_is_one_join_of_keys_and_values_that_metal_reads_in_place(monkeypatch):
    runs = [mx.random.normal((n * SEATS, 3 * WIDTH)) for n in (10, 1, 1, 1)]
    whole = Ops().attend_levels([mx.concatenate(runs)], SEATS, last_only=False)
    seen = runs[:1]
    Ops().attend_levels(seen, SEATS, last_only=False)
    attended = calls_to(monkeypatch, mx.fast, "scaled_dot_product_attention")
    joins = calls_to(monkeypatch, mx, "concatenate")
    for position, run in enumerate(runs[1:], start=10):
        seen.append(run)
        out = Ops().attend_levels(seen, SEATS, last_only=True)
        np.testing.assert_allclose(out, whole[position * SEATS :][:SEATS], atol=1e-5)
        q, k, v, _ = attended[-1]
        assert k.shape == (SEATS, DEPTH_HEADS, position + 1, WIDTH // DEPTH_HEADS)
        assert metal.row_contiguous(k) and metal.row_contiguous(v)
        assert set(metal.copied_inputs(q, k, v)) <= {"q"}
    assert [len(parts) for parts, _ in joins if len(parts) > 1] == [2, 2, 2]


def test_a_step_passes_grouped_heads_of_which_metal_copies_nothing(monkeypatch):
    g, cache = SMALL, RowCache(SMALL, mx.float32)
    cache.reset([100], SEATS + 1, 10**4)
    attended = calls_to(monkeypatch, mx.fast, "scaled_dot_product_attention")
    qkv = mx.random.normal((SEATS, (g.heads + 2 * g.kv_heads) * g.head_dim))
    attend = cache.step_attention(mx.arange(SEATS), mx.array([5, 0, 63]), 64)
    attend(0, qkv, mx.ones(g.head_dim), mx.ones(g.head_dim))
    [(q, k, v, options)] = attended
    assert (q.shape[1:3], k.shape[1:3]) == ((g.heads, 1), (g.kv_heads, 64))
    assert not metal.copied_inputs(mx.contiguous(q), k, v, options["mask"])


def test_a_prefill_stores_what_a_whole_pass_does_and_computes_no_result(monkeypatch):
    backbone = MayaBackbone(MayaWeights(random_tensors(SMALL), "fp32"), SMALL, Ops())
    x, segments = mx.random.normal((5, SMALL.hidden)), [Segment(0, 0, 3), Segment(1, 0, 2)]
    short, whole = RowCache(SMALL, mx.float32), RowCache(SMALL, mx.float32)
    for cache in (short, whole):
        cache.reset([5], 2, 10**4)
    whole.commit(backbone(x, whole.prefill_attention(segments, len(x))))
    computed = calls_to(monkeypatch, mx, "eval")
    short.prefiller(backbone)(x, segments)
    assert computed and not any(isinstance(part, mx.array) for call in computed for part in call)
    assert all(map(mx.array_equal, short.arrays, whole.arrays))
