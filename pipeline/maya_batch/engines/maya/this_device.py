"""Sizes a model for the device that this process has."""

from functools import partial

from maya_batch.engines import backend, memory
from maya_batch.engines.base import EngineOptions
from maya_batch.engines.maya.geometry import Geometry
from maya_batch.engines.maya.kernels.support import kernels_work
from maya_batch.engines.maya.sizing import Sizing, size_for
from maya_batch.engines.mimi.layout import MimiConfig


def size_here(geometry: Geometry, codec: MimiConfig, options: EngineOptions) -> Sizing:
    """`size_for`, with this device's answers."""
    device = backend.start()
    works, free = partial(kernels_work, geometry, codec), partial(memory.free_bytes, device)
    return size_for(geometry, options, device, works, free)
