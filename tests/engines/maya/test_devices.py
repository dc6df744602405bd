"""What Maya chooses, and says, on the devices that users have. Their facts are stood in for."""

import json
import re
from dataclasses import replace

import pytest

from maya_batch.engines import DEFAULT_MODEL, backend, hub, maya, memory
from maya_batch.engines.backend import Backend
from maya_batch.engines.base import EngineOptions
from maya_batch.engines.maya import random_weights, this_device
from maya_batch.engines.maya.geometry import Geometry
from maya_batch.engines.maya.sizing import size_for
from maya_batch.engines.memory import GB
from maya_batch.errors import DeviceMemoryError
from maya_batch.job import Job
from maya_batch.synthesis import models
from maya_batch.synthesis.models import load_engine, prepare_models

GIB = 2**30


def card(name, gibibytes, capability=89, integrated=False):
    return Backend("cuda", name, gibibytes * GIB, None, capability, integrated)


def mac(gibibytes):
    return Backend("metal", "Apple M", gibibytes * GIB * 2 // 3, "Accelerate")


H100, RTX_4090, RTX_4070 = card("H100", 80, 90), card("4090", 24), card("4070", 12)


@pytest.fixture(autouse=True)
def kernels_allowed(monkeypatch):
    monkeypatch.delenv(backend.PLAIN_OPS_VARIABLE, raising=False)


def sized(device, free_gb=None, kernels=True, **options):
    free = None if free_gb is None else int(free_gb * GB)
    options = EngineOptions("x", **options)
    return size_for(Geometry(), options, device, lambda _: kernels, lambda: free)


def flags_in(message):
    values = re.findall(r"--(batch-size|memory-gb|precision) (\w+(?:\.\d)?)", message)
    kinds = {"batch-size": int, "memory-gb": float, "precision": str}
    return [{flag.replace("-", "_"): kinds[flag](value)} for flag, value in values]


@pytest.mark.parametrize("device", [H100, RTX_4090, RTX_4070], ids=lambda device: device.name)
def test_half_the_batch_frees_over_a_quarter_of_a_cards_pool(device):
    usual = sized(device)
    assert sized(device, batch_size=usual.seats // 2).cache_positions < 0.75 * usual.cache_positions


@pytest.mark.parametrize("device", [H100, RTX_4090, RTX_4070, mac(16), mac(36), mac(128)])
@pytest.mark.parametrize("kernels", [True, False])
def test_the_advised_flags_free_nearly_half_of_what_can_be_freed(device, kernels):
    usual = sized(device, kernels=kernels)
    batch, limit = flags_in(memory.advice(usual.seats, usual.lower_memory_gb))
    lower = sized(device, kernels=kernels, precision=usual.precision, **batch, **limit)
    assert usual.planned_bytes - lower.planned_bytes > 0.45 * (usual.planned_bytes - 6.9 * GB)


@pytest.mark.parametrize(("on_mlx", "on_torch"), [(0, 0), (1.5, 0), (0, 3)])
@pytest.mark.parametrize("memory_gb", [None, 10])
def test_beside_a_recogniser_the_advised_limit_is_still_lower(
    on_mlx, on_torch, memory_gb, monkeypatch
):
    monkeypatch.setattr(backend, "start", lambda: mac(24))
    monkeypatch.setattr(models, "memory_needed", lambda _: (on_mlx * GB, on_torch * GB))
    job = Job("", model="random:maya2", memory_gb=memory_gb)
    usual = prepare_models(job)
    lower = prepare_models(replace(job, memory_gb=usual.lower_memory_gb))
    assert lower.precision == "bf16" and lower.usable_gb - 6.9 < 0.6 * (usual.usable_gb - 6.9)


def test_at_one_seat_no_flag_is_advised():
    assert "run it again" not in memory.advice(1, sized(mac(16), batch_size=1).lower_memory_gb)


@pytest.mark.parametrize("gibibytes", [8, 12, 16, 24])
def test_a_desktop_card_keeps_room_for_a_display(gibibytes):
    device = card("RTX", gibibytes)
    assert device.memory_bytes - sized(device).planned_bytes >= 2.5 * GB


def test_a_gpu_on_the_hosts_memory_leaves_the_host_much_of_it():
    assert sized(card("GB10", 120, 121, integrated=True)).planned_bytes < 78 * GB


@pytest.mark.parametrize(
    ("device", "options", "precision", "said"),
    [
        (mac(16), {}, "bf16", None),
        (mac(8), {}, "8bit", "8bit, as bf16 needs 6.9 GB"),
        (mac(16), {"memory_gb": 6}, "8bit", "8bit, as bf16 needs"),
        (card("4060", 8), {}, "8bit", "8bit, as bf16 needs"),
        (card("4060", 8), {"precision": "bf16"}, "bf16", None),  # a corpus begun in it goes on
        (card("Tesla T4", 15, 75), {}, "fp32", "Tesla T4 has no bf16 hardware"),
        (card("Tesla T4", 15, 75), {"precision": "bf16"}, "bf16", None),
        (card("2080 Ti", 11, 75), {}, "bf16", "bf16, as fp32 needs"),
        (card("2060", 6, 75), {}, "8bit", "8bit, as bf16 needs"),
        (card("A10", 24, 86), {}, "bf16", None),
    ],
)
def test_the_default_precision_suits_the_device_and_any_other_choice_is_said(
    device, options, precision, said
):
    setup = maya.setup_for(sized(device, **options), {})
    assert setup.precision == precision
    assert [said in notice for notice in setup.notices] == [True] * bool(said)


@pytest.mark.parametrize(
    ("device", "options", "fixes"),
    [
        (mac(8), {"precision": "bf16"}, [{"precision": "8bit"}]),
        (mac(16), {"precision": "fp32"}, [{"precision": "bf16"}]),
        (mac(16), {"memory_gb": 3}, [{"memory_gb": 4.7}]),
        (
            mac(16),
            {"precision": "bf16", "memory_gb": 5},
            [{"memory_gb": 6.9}, {"precision": "8bit"}],
        ),
        (card("1650", 4, 75), {}, []),
    ],
)
def test_too_small_a_device_is_given_only_flags_that_fit(device, options, fixes):
    with pytest.raises(DeviceMemoryError, match="This model needs") as refusal:
        sized(device, **options)
    assert flags_in(str(refusal.value)) == fixes
    assert all(sized(device, **options | fix).seats for fix in fixes)


def test_a_recogniser_that_crowds_the_model_out_is_named():
    with pytest.raises(DeviceMemoryError, match=r"Leave out --asr .* takes 1\.6 GB"):
        sized(mac(8), spare_gb=1.6)


@pytest.mark.parametrize("model", [DEFAULT_MODEL, "kyutai"])
@pytest.mark.parametrize("asr", [None, "any/recogniser"])
def test_too_small_a_device_is_told_before_any_weights_are_fetched(
    model, asr, monkeypatch, tmp_path
):
    def fetch(source, patterns, real=hub.fetch, **options):
        assert patterns == ["config.json"] and source == str(tmp_path)
        return real(source, patterns, **options)

    if model == "kyutai":
        pytest.importorskip("sentencepiece")
        from tests.support.synthetic_kyutai import CONFIG

        (tmp_path / "config.json").write_text(json.dumps(CONFIG))
        model = f"kyutai:{tmp_path}"
    monkeypatch.setattr(hub, "fetch", fetch)
    monkeypatch.setattr(backend, "start", lambda: mac(2))
    with pytest.raises(DeviceMemoryError, match="Use a larger device"):
        prepare_models(Job("", model=model, asr=asr))


@pytest.mark.parametrize("free_gb", [7, 10.5, 22.5, 60])
@pytest.mark.parametrize("batch_size", [None, 2048, 8])
def test_a_crowded_card_gets_a_smaller_batch_and_the_same_shards(free_gb, batch_size):
    empty, crowded = (sized(H100, free, batch_size=batch_size) for free in (84, free_gb))
    assert crowded.planned_bytes <= free_gb * GB
    assert (crowded.precision, crowded.shard_seconds) == (empty.precision, empty.shard_seconds)
    assert not empty.notices and crowded.seats <= empty.seats
    assert [f"batch of {crowded.seats:,}, not" in notice for notice in crowded.notices] == [
        True
    ] * (crowded.seats < empty.seats)


def test_what_is_free_never_changes_a_batch_that_shapes_the_audio():
    empty, crowded = (sized(H100, free, kernels=False) for free in (84, 10))
    assert (crowded.seats, crowded.cache_positions) == (empty.seats, empty.cache_positions)
    assert crowded.lower_memory_gb == 10


def test_nor_the_precision():
    with pytest.raises(DeviceMemoryError, match=r"leave it 6\.0 GB.*, or pass --precision 8bit"):
        sized(H100, 6)


def test_only_a_load_asks_the_card_what_is_free(monkeypatch):
    monkeypatch.setattr(backend, "start", lambda: H100)
    monkeypatch.setattr(this_device, "kernels_work", lambda *_: True)
    monkeypatch.setattr("mlx.core.device_info", lambda: {"free_memory": 12 * GB})
    monkeypatch.setattr(random_weights, "random_engine", lambda *arguments: arguments[-1])
    job = Job("", model="random:maya2")
    assert prepare_models(job).batch_size == 2048  # on Dask, the last run's model is still there
    setup = load_engine(job)
    assert setup.batch_size < 256 and setup.usable_gb == 10.5


def test_a_gpu_on_the_hosts_memory_counts_the_page_cache_as_free(monkeypatch, tmp_path):
    (tmp_path / "meminfo").write_text("MemFree:  1000 kB\nMemAvailable:   50000000 kB\n")
    monkeypatch.setattr(memory, "_MEMORY_INFO", tmp_path / "meminfo")
    spark = replace(H100, memory_bytes=100 * GB, integrated=True)
    assert memory.free_bytes(spark) == 41.2 * GB


@pytest.mark.parametrize(("asked", "wired"), [(None, []), ("0", []), ("1", [5, 7])])
def test_a_mac_wires_memory_only_on_request(asked, wired, monkeypatch):
    import mlx.core as mx

    calls = []
    monkeypatch.setenv(memory.WIRE_VARIABLE, asked or "")
    monkeypatch.setattr(mx.metal, "is_available", lambda: True)
    monkeypatch.setattr(mx.cuda, "is_available", lambda: False)
    monkeypatch.setattr(mx, "device_info", lambda: {"max_recommended_working_set_size": 9})
    for name in ("set_memory_limit", "set_cache_limit"):
        monkeypatch.setattr(mx, name, lambda size: None)
    monkeypatch.setattr(mx, "set_wired_limit", calls.append)
    memory.limit(5, 1)
    with memory.wiring_only_on_request():
        mx.set_wired_limit(7)  # as mlx-audio does
    assert calls == wired and mx.set_wired_limit == calls.append
