"""Random draws that belong to a piece.

Noise is a hash of (seed, step, slot, class), so no generator has state, and a piece draws the same
numbers in any seat, beside any neighbours and on any device.
"""

from collections.abc import Callable

import mlx.core as mx
import numpy as np
from numpy.typing import ArrayLike, NDArray

Sort = Callable[[mx.array], mx.array]
"""Puts each row in rising order."""


def noise_keys(seeds: ArrayLike, steps: ArrayLike, slots: ArrayLike) -> NDArray[np.uint32]:
    """One key per draw, by SplitMix64's finaliser. The arguments broadcast; slots are under 256."""
    seed, step, slot = (np.atleast_1d(part).astype(np.uint64) for part in (seeds, steps, slots))
    x = ((seed << 32) ^ (step << 8) ^ slot) + np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> 27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(x >> 32, np.uint32)


def gumbel(keys: mx.array, classes: int) -> mx.array:
    """Gumbel noise [rows, classes] from uint32 keys [rows], by MurmurHash3's finaliser."""
    x = keys[:, None] + mx.arange(classes, dtype=mx.uint32) * _word(0x9E3779B9)
    x = (x ^ (x >> 16)) * _word(0x85EBCA6B)
    x = (x ^ (x >> 13)) * _word(0xC2B2AE35)
    uniform = ((x >> 9).astype(mx.float32) + 0.5) / 2**23  # strictly between 0 and 1
    return -mx.log(-mx.log(uniform))


def keep_top_k(z: mx.array, top_k: mx.array, sort: Sort = mx.sort) -> mx.array:
    """Set to -inf whatever is below each row's k-th largest value. Ties stay."""
    rank = mx.maximum(z.shape[-1] - top_k, 0)[:, None]
    return mx.where(z < mx.take_along_axis(sort(z), rank, axis=-1), -mx.inf, z)


def draw(
    logits: mx.array, keys: mx.array, temperature: mx.array, top_k: mx.array, sort: Sort = mx.sort
) -> mx.array:
    """One class per row of `logits`. The other arguments have one value per row."""
    return draw_with_noise(logits, gumbel(keys, logits.shape[-1]), temperature, top_k, sort)


def draw_with_noise(
    logits: mx.array, noise: mx.array, temperature: mx.array, top_k: mx.array, sort: Sort = mx.sort
) -> mx.array:
    """`draw`, given the `gumbel` noise of its keys."""
    z = keep_top_k(logits.astype(mx.float32) / temperature[:, None], top_k, sort)
    return mx.argmax(z + noise, axis=-1).astype(mx.int32)


def _word(value: int) -> mx.array:
    return mx.array(value, mx.uint32)
