"""Fuses elementwise MLX functions into one kernel where that pays."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import mlx.core as mx

from maya_batch.engines.backend import on_gpu

P = ParamSpec("P")
R = TypeVar("R")


def fused(function: Callable[P, R]) -> Callable[P, R]:
    """Compile `function` for any shape on a GPU. A CPU would need a C++ compiler at run time."""
    compiled: Callable[P, R] = mx.compile(function, shapeless=True)

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        return (compiled if on_gpu() else function)(*args, **kwargs)

    return call
