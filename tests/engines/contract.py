"""Where release 665b4e7 had the engine contract, for plugins that import it from a clone."""

from maya_batch.testing import EngineContract

__all__ = ["EngineContract"]
