"""`Ops` as CUDA kernels. Each falls back on its plain twin for shapes that it does not take."""

import math
from collections.abc import Sequence

import mlx.core as mx

from maya_batch.engines.maya.geometry import CODES, DEPTH_HEADS, LEVELS
from maya_batch.engines.maya.kernels.launch import is_team, launch
from maya_batch.engines.maya.ops import LAYER_NORM_EPS, Norm, Ops

_MAX_ROW_WIDTH = 8 * 1024
_MAX_LATER = 7


class KernelOps(Ops):
    """`Ops` as CUDA kernels. One pass over memory for each step, in float32 within."""

    def embed_frames(
        self, table: mx.array, codes: mx.array, weight: mx.array, eps: float, dtype: mx.Dtype
    ) -> mx.array:
        if not _fits_a_block(table):
            return super().embed_frames(table, codes, weight, eps, dtype)
        width, block = table.shape[1], _row_block(table)
        return launch(
            "embed_frames",
            [table, codes, weight],
            [((len(codes), width), dtype)],
            [width, eps],
            threads=len(codes) * block,
            block=block,
            T=dtype,
            STORED=table.dtype,
            LEVELS=LEVELS,
            CODES=CODES,
        )[0]

    def add_rms_norm(
        self, x: mx.array, delta: mx.array, weight: mx.array, eps: float
    ) -> tuple[mx.array, mx.array]:
        if not _fits_a_block(x):
            return super().add_rms_norm(x, delta, weight, eps)
        return _add_norm(x, delta, weight, None, None, eps)

    def add_layer_norm(
        self, x: mx.array, delta: mx.array, norm: Norm, per_seat: mx.array | None = None
    ) -> tuple[mx.array, mx.array]:
        if not _fits_a_block(x):
            return super().add_layer_norm(x, delta, norm, per_seat)
        return _add_norm(x, delta, norm.weight, norm.bias, per_seat, LAYER_NORM_EPS)

    def swiglu(self, gate_and_up: mx.array) -> mx.array:
        if gate_and_up.shape[1] % 16:
            return super().swiglu(gate_and_up)
        return _activate(gate_and_up, gated=True)

    def gelu(self, x: mx.array) -> mx.array:
        return super().gelu(x) if x.shape[1] % 8 else _activate(x, gated=False)

    def attend_levels(self, qkvs: Sequence[mx.array], seats: int, last_only: bool) -> mx.array:
        first, *later = qkvs
        width = first.shape[1] // 3
        if not is_team(width // DEPTH_HEADS) or len(later) > _MAX_LATER:
            return super().attend_levels(qkvs, seats, last_only)
        in_first = len(first) // seats
        queries = 1 if last_only else in_first + len(later)
        return launch(
            "attend_levels",
            [*qkvs, *[first] * (_MAX_LATER - len(later))],
            [((queries * seats, width), first.dtype)],
            [seats, in_first, in_first + len(later), queries],
            threads=queries * seats * width // 8,
            T=first.dtype,
            WIDTH=width,
            HEADS=DEPTH_HEADS,
        )[0]

    def draw(
        self, logits: mx.array, keys: mx.array, temperature: mx.array, top_k: mx.array
    ) -> mx.array:
        if logits.shape[1] != CODES:
            return super().draw(logits, keys, temperature, top_k)
        return launch(
            "draw",
            [logits, keys, temperature, top_k],
            [((len(logits),), mx.int32)],
            [],
            threads=logits.size // 8,
            T=logits.dtype,
        )[0]


def _fits_a_block(x: mx.array) -> bool:
    return x.shape[1] % 8 == 0 and x.shape[1] <= _MAX_ROW_WIDTH


def _row_block(x: mx.array) -> int:
    return 32 * math.ceil(x.shape[1] / 8 / 32)


def _add_norm(
    x: mx.array,
    delta: mx.array,
    weight: mx.array,
    bias: mx.array | None,
    per_seat: mx.array | None,
    eps: float,
) -> tuple[mx.array, mx.array]:
    block = _row_block(x)
    total, normed = launch(
        "add_norm",
        [x, delta, weight, *(weight if unused is None else unused for unused in (bias, per_seat))],
        [(x.shape, x.dtype)] * 2,
        [x.shape[1], 0 if per_seat is None else len(per_seat), eps],
        threads=len(x) * block,
        block=block,
        T=x.dtype,
        CENTRED=int(bias is not None),
    )
    return total, normed


def _activate(x: mx.array, gated: bool) -> mx.array:
    shape = (len(x), x.shape[1] // 2 if gated else x.shape[1])
    threads = math.prod(shape) // 8
    return launch(
        "activate", [x], [(shape, x.dtype)], shape, threads=threads, T=x.dtype, GATED=int(gated)
    )[0]
