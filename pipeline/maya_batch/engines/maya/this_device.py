"""Sizes a model for the device that this process has."""

from functools import partial

from maya_batch.engines import backend, memory
from maya_batch.engines.base import EngineOptions
from maya_batch.engines.maya.geometry import Geometry
from maya_batch.engines.maya.kernels.support import kernels_work
from maya_batch.engines.maya.sizing import Sizing, size_for
from maya_batch.engines.mimi.layout import MimiConfig


def size_here(
    geometry: Geometry, codec: MimiConfig, options: EngineOptions, *, loading: bool
) -> Sizing:
    """`size_for`, with this device's answers.

    Only a load asks what is free. Until then, an earlier run's model may still be on the device.
    """
    device = backend.start()
    works = partial(kernels_work, geometry, codec)
    return size_for(
        geometry, options, device, works, lambda: memory.free_bytes(device) if loading else None
    )
