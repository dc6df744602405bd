"""What happens on an NVIDIA card where the kernels cannot be used."""

import dataclasses

import pytest

from maya_batch.engines import maya
from maya_batch.engines.backend import Backend
from maya_batch.engines.base import EngineOptions
from maya_batch.engines.maya.geometry import Geometry
from maya_batch.engines.maya.kernels import support
from maya_batch.engines.maya.sizing import size_for
from maya_batch.engines.mimi.layout import MimiConfig
from maya_batch.errors import DeviceMemoryError

CARD = Backend("cuda", "a card", 80 * 10**9, None)
REAL = Geometry()


def setup_when(check, monkeypatch, geometry=REAL):
    def kernels_work(precision):
        return support.kernels_work.__wrapped__(geometry, MimiConfig(), precision)

    monkeypatch.delenv("MAYA_BATCH_PLAIN_OPS", raising=False)
    monkeypatch.setattr(support, "_check_card", lambda geometry, precision: check())
    return maya.setup_for(size_for(geometry, EngineOptions("x"), CARD, kernels_work), {})


def raising(error):
    def check():
        raise error

    return check


def test_a_card_that_passes_its_check_is_invariant(monkeypatch, capsys):
    setup = setup_when(lambda: None, monkeypatch)
    assert (setup.batch_invariant, setup.device) == (True, "a card")
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    ("check", "geometry", "cause"),
    [
        (lambda: "its products vary with the batch", REAL, "products vary"),
        (raising(ImportError("No module named 'nvmath'")), REAL, "the extra cuda13 or cuda12"),
        (raising(RuntimeError("NVRTC:\n  unknown architecture")), REAL, "NVRTC: unknown arch"),
        (lambda: None, dataclasses.replace(REAL, head_dim=96), "the model's sizes"),
    ],
)
def test_any_other_says_why_and_takes_plain_ops(check, geometry, cause, monkeypatch, capsys):
    setup = setup_when(check, monkeypatch, geometry)
    assert (setup.batch_invariant, setup.device) == (False, "a card (plain ops)")
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("message", ["cuda error out of memory", "CUBLAS_STATUS_ALLOC_FAILED"])
def test_a_full_card_is_an_error_and_no_reason_to_change_the_audio(message, monkeypatch):
    with pytest.raises(DeviceMemoryError):
        setup_when(raising(RuntimeError(message)), monkeypatch)
