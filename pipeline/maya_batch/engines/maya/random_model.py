"""`--model random:maya2`: the real sizes with random weights, made in memory, to measure speed."""

from dataclasses import replace

from maya_batch.engines import maya
from maya_batch.engines.base import Engine, EngineOptions, ModelInfo, Setup
from maya_batch.engines.maya.geometry import Geometry
from maya_batch.engines.maya.sizing import Sizing
from maya_batch.engines.maya.this_device import size_here
from maya_batch.engines.maya.voices import published_speakers
from maya_batch.engines.mimi.layout import MimiConfig
from maya_batch.errors import InputError

GEOMETRIES = {
    "random:maya2": Geometry(),
    "random:tiny": Geometry(
        vocab=64, hidden=64, layers=2, heads=2, kv_heads=1, head_dim=32, ffn=64,
        depth_width=128, depth_ffn=64, depth_rank=16,
    ),
}  # fmt: skip
_LICENCE = "random weights: the audio is noise, not speech"
_REVISIONS = {"model": "random-1", "codec": "random-1"}

device_test = maya.device_test


def describe(model: str) -> ModelInfo:
    """The published release's voices and languages."""
    if model not in GEOMETRIES:
        raise InputError(f"--model {model}: the random models are {' and '.join(GEOMETRIES)}.")
    info = maya.model_info(model, _LICENCE, published_speakers())
    return replace(info, components=())  # its speaker encoder is random too


def prepare(options: EngineOptions) -> Setup:
    """Size the batch for this device."""
    return maya.setup_for(_sizing(options, loading=False), _REVISIONS)


def load(options: EngineOptions) -> Engine:
    """Make the weights on the device."""
    sizing = _sizing(options, loading=True)
    setup = maya.setup_for(sizing, _REVISIONS)
    from maya_batch.engines.maya.random_weights import random_engine

    return random_engine(GEOMETRIES[options.model], options, sizing, setup)


def _sizing(options: EngineOptions, loading: bool) -> Sizing:
    describe(options.model)
    return size_here(GEOMETRIES[options.model], MimiConfig(), options, loading=loading)
