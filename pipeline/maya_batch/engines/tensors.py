"""Reads checkpoints, and names any tensor that is missing, extra or misshapen."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from maya_batch.errors import ModelError

if TYPE_CHECKING:
    import mlx.core as mx

Shape = tuple[int, ...]
_MAX_NAMED = 8
_FIX = "Download it again, or name another folder."


def read_json(path: Path) -> Any:
    """A model's JSON file."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise ModelError(f"{path}: cannot read this model file ({error}). {_FIX}") from error


def read_header(path: Path) -> tuple[dict[str, Shape], dict[str, str]]:
    """The shapes and metadata in a safetensors file, without loading its values."""
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, framework="numpy") as file:
            names = file.keys()
            shapes = {name: tuple(file.get_slice(name).get_shape()) for name in names}
            return shapes, file.metadata() or {}
    except (OSError, SafetensorError) as error:
        raise ModelError(f"{path}: cannot read these weights ({error}). {_FIX}") from error


def load_safetensors(path: Path) -> dict[str, mx.array]:
    """The tensors of a file. Each is read from disk when it is first evaluated."""
    import mlx.core as mx

    read_header(path)  # finds a cut file now, and says so more clearly than MLX would
    return cast("dict[str, mx.array]", mx.load(str(path), format="safetensors"))


def check_tensors(found: Mapping[str, Shape], expected: Mapping[str, Shape], where: object) -> None:
    """Raise unless `found` has exactly the `expected` names and shapes."""
    problems = [f"{name} is missing" for name in expected if name not in found]
    for name, shape in found.items():
        if name not in expected:
            problems.append(f"{name} is not part of this model")
        elif tuple(shape) != tuple(expected[name]):
            problems.append(f"{name} has shape {list(shape)}, not {list(expected[name])}")
    if problems:
        rest = len(problems) - _MAX_NAMED
        lines = problems[:_MAX_NAMED] + [f"and {rest} more"] * (rest > 0)
        raise ModelError("\n  ".join([f"{where}: the tensors do not fit the model.", *lines, _FIX]))
