"""Finds the family of engines that a `--model` value names, importing that one alone."""

import os
from importlib import import_module
from importlib.metadata import entry_points
from typing import cast

from maya_batch.engines.base import Family
from maya_batch.errors import InputError

DEFAULT_MODEL = "maya-research/maya2-native"
BENCH_MODEL = "random:maya2"
"""Does the same work as the default model, with no download."""
ENTRY_POINT_GROUP = "maya_batch.engines"

_MAYA = "maya_batch.engines.maya"
_BY_PREFIX = {
    "piper": "maya_batch.engines.piper",
    "kyutai": "maya_batch.engines.kyutai",
    "mlx-audio": "maya_batch.engines.mlx_audio",
    "random": "maya_batch.engines.maya.random_model",
}


def family(model: str) -> Family:
    """The family for `PREFIX:NAME`; a hub id or folder with no prefix is a Maya release."""
    prefix, colon, _ = model.partition(":")
    if not colon or os.path.isdir(model):  # noqa: PTH112 (a long list of voices is no error)
        return cast(Family, import_module(_MAYA))
    if prefix in _BY_PREFIX:
        return cast(Family, import_module(_BY_PREFIX[prefix]))
    for plugin in entry_points(group=ENTRY_POINT_GROUP, name=prefix):
        return cast(Family, plugin.load())
    raise InputError(
        f"--model {model}: there is no such folder, and no model family is called {prefix!r}. "
        f"Give a Maya hub id or folder, or start with one of: {', '.join(_BY_PREFIX)}."
    )
