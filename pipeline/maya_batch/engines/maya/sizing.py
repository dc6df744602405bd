"""Shares the device's memory among weights, working space, prefix snapshots and seats."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from maya_batch.engines import memory
from maya_batch.engines.backend import PLAIN_OPS_VARIABLE, Backend
from maya_batch.engines.base import EngineOptions
from maya_batch.engines.maya.geometry import CODES, DEPTH_LAYERS, LEVELS, MAX_POSITIONS, Geometry
from maya_batch.engines.maya.pages import PAGE
from maya_batch.engines.precision import check_free, fit_precision, value_bytes

_WIDTHS = (1, 2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 192, 256)
_WIDTH_STEP = 128
_MAX_SEATS = {"cuda": 2048, "metal": 128, "cpu": 64}
# A few cores are kept busy by a narrow batch. A wider one would only lengthen the shard.
_MIN_CPU_SEATS, _SEATS_PER_CORE = 32, 8
_CODEC_BYTES = 400_000_000
_WORKING_SHARE, _SNAPSHOT_SHARE = 0.12, 0.03
_SEAT_POSITIONS = 704  # a prompt and a cap, for a 20 s piece
# A shard refills each seat several times, so that its thinning tail is a small part of it.
_SHARD_SECONDS_PER_SEAT = {"cuda": 90.0, "metal": 40.0, "cpu": 20.0}
_MAX_SHARD_SECONDS = 24 * 3600.0  # a file of some gigabytes

# With the kernels, a seat holds what its piece has made so far, and shards share the batch.
_GROWING_SEAT_POSITIONS, _MAX_GROWING_SEAT_POSITIONS = 200, 300
_MAX_KERNEL_WORKING_BYTES = 6 * memory.GB
_SHARED_SECONDS_PER_SEAT, _SHARED_SHARD_SECONDS = 30.0, (300.0, 4 * 3600.0)  # up to about 500 MB


@dataclass(frozen=True)
class Sizing:
    """The batch size and the shares of memory.

    Depends on the model, the settings and the kind of device. What is free now counts only with
    the kernels, where it changes no audio.
    """

    backend: Backend
    precision: str
    plain_ops: bool
    """Whether they are in use on a device that has others."""
    seats: int
    total_bytes: int
    working_bytes: int
    cache_positions: int
    snapshot_positions: int
    planned_bytes: int
    """What a full batch takes, which is less than `total_bytes` where the seats have a limit."""
    usual_seats: int
    """Those of an empty device."""
    notices: tuple[str, ...] = ()
    lower_memory_gb: float | None = None

    @property
    def kernels(self) -> bool:
        """Whether the CUDA kernels are in use, with which the engine is batch-invariant."""
        return self.backend.kind == "cuda" and not self.plain_ops

    @property
    def numpy_ops(self) -> bool:
        """Whether NumPy does the work between matrix products."""
        return self.backend.kind == "cpu" and self.precision == "fp32" and not self.plain_ops

    @property
    def shard_seconds(self) -> float:
        """Seconds of speech in a default shard."""
        if self.kernels:
            least, most = _SHARED_SHARD_SECONDS
            return min(max(self.usual_seats * _SHARED_SECONDS_PER_SEAT, least), most)
        return min(self.seats * _SHARD_SECONDS_PER_SEAT[self.backend.kind], _MAX_SHARD_SECONDS)

    @property
    def prefill_positions(self) -> int:
        """The most prompt positions to put through the backbone at once."""
        return 4096 if self.kernels else 1024

    @property
    def prefill_step(self) -> int:
        """The multiple that prefills are padded to, so that a GPU reuses plans and buffers."""
        return 1 if self.backend.kind == "cpu" else 128 if self.kernels else 32

    @property
    def refill_seats(self) -> int:
        """How many seats a wide batch waits to have free, since a prefill has a fixed cost."""
        return math.isqrt(self.seats) // 2 if self.kernels else self.seats // 16

    @property
    def codec_every_steps(self) -> int:
        """For how many steps finished pieces gather before the codec takes them."""
        return 2 if self.kernels else 6


def batch_width(pieces: int) -> int:
    """The smallest of a few fixed batch shapes that holds `pieces`."""
    above = (width for width in _WIDTHS if width >= pieces)
    return next(above, _WIDTH_STEP * math.ceil(pieces / _WIDTH_STEP))


def size_for(
    geometry: Geometry,
    options: EngineOptions,
    backend: Backend,
    kernels_work: Callable[[str], bool] = lambda precision: True,
    free_bytes: Callable[[], int | None] = lambda: None,
) -> Sizing:
    """Settle whatever `options` leaves to the device. `kernels_work` is asked only on CUDA."""
    needs = partial(_least_bytes, geometry, backend)
    precision, total, notices = fit_precision(options, backend, needs)

    def room() -> float:
        free = free_bytes()
        return math.inf if free is None else free - options.spare_gb * memory.GB

    check_free(precision, needs, room())  # first: a full card may fail the kernels' check
    plain_ops = backend.kind != "metal" and os.environ.get(PLAIN_OPS_VARIABLE) == "1"
    plain_ops = plain_ops or (backend.kind == "cuda" and not kernels_work(precision))
    share_out = partial(_share_out, geometry, backend, precision, plain_ops)
    usual = sizing = share_out(total, options.batch_size)
    least = math.ceil(needs(precision))
    left = int(max(least, min(room(), total)))
    if usual.kernels and left < usual.planned_bytes:
        sizing = share_out(left, min(usual.seats, share_out(left, None).seats))
    if sizing.seats < usual.seats:
        notices += (
            f"The GPU's free memory holds a batch of {sizing.seats:,}, not {usual.seats:,}. "
            "That changes no audio.",
        )
    lower = min((least + sizing.planned_bytes) / 2, left)
    return replace(
        sizing,
        total_bytes=min(sizing.total_bytes, left),
        usual_seats=usual.seats,
        notices=notices,
        lower_memory_gb=memory.gigabytes(max(lower, least)) if sizing.seats > 1 else None,
    )


def _least_bytes(geometry: Geometry, backend: Backend, precision: str) -> float:
    """The memory that one seat needs, for the longest piece and on any of the device's paths."""
    position = _position_bytes(geometry, precision)
    held = weight_bytes(geometry, precision) + _CODEC_BYTES + (MAX_POSITIONS + 1) * position
    if backend.kind == "cuda":
        held += 2 * PAGE * position + _depth_bytes(geometry, precision)
    return held / (1 - _WORKING_SHARE - _SNAPSHOT_SHARE)


def _share_out(
    geometry: Geometry,
    backend: Backend,
    precision: str,
    plain_ops: bool,
    total: int,
    seats: int | None,
) -> Sizing:
    kernels = backend.kind == "cuda" and not plain_ops
    position = _position_bytes(geometry, precision)
    working, snapshots = int(total * _WORKING_SHARE), int(total * _SNAPSHOT_SHARE)
    working = min(working, _MAX_KERNEL_WORKING_BYTES) if kernels else working
    fixed = weight_bytes(geometry, precision) + _CODEC_BYTES + working + snapshots
    # With the kernels, each seat's activations count too: as so many positions.
    active = math.ceil(_depth_bytes(geometry, precision) / position) if kernels else 0
    least = MAX_POSITIONS + 2 * PAGE * kernels
    positions = (total - fixed) // position
    per_seat = _GROWING_SEAT_POSITIONS + active if kernels else _SEAT_POSITIONS
    seats = seats or _default_seats(positions // per_seat, backend)
    if kernels:  # the pool is taken whole, so it must shrink with the batch
        positions = min(positions - seats * active, least + seats * _MAX_GROWING_SEAT_POSITIONS)
    positions = max(positions, least)
    held = positions + seats * active if kernels else min(positions, seats * _SEAT_POSITIONS)
    return Sizing(
        backend=backend,
        precision=precision,
        plain_ops=plain_ops,
        seats=seats,
        total_bytes=total,
        working_bytes=working,
        cache_positions=positions,
        snapshot_positions=snapshots // position,
        planned_bytes=fixed + held * position,
        usual_seats=seats,
    )


def _position_bytes(geometry: Geometry, precision: str) -> int:
    return geometry.layers * 2 * geometry.kv_heads * geometry.head_dim * value_bytes(precision)


def _default_seats(fitting: int, backend: Backend) -> int:
    seats = min(max(fitting, 1), _MAX_SEATS[backend.kind])
    if backend.kind == "cpu":
        seats = min(seats, max(_MIN_CPU_SEATS, _SEATS_PER_CORE * (os.cpu_count() or 1)))
    while batch_width(seats) != seats:
        seats -= 1
    return seats


def _depth_bytes(geometry: Geometry, precision: str) -> int:
    """The most that the depth decoder holds for a seat, and for its copy under guidance."""
    position = (3 * DEPTH_LAYERS + 4) * geometry.depth_width + 2 * geometry.depth_ffn
    return 2 * LEVELS * position * value_bytes(precision)


def weight_bytes(geometry: Geometry, precision: str) -> int:
    """What the loaded model occupies."""
    item = value_bytes(precision)
    total: float = (
        (LEVELS - 1) * CODES * (geometry.depth_width + geometry.depth_rank + LEVELS) * item
    )
    for name, shape in geometry.shapes().items():
        if "embed_tokens" in name or "audio_in.table" in name:
            width: float = 2  # looked up, so kept as stored
        elif precision == "8bit" and any(s in name for s in (".layers.", ".groups.", ".heads.")):
            width = 1 + 4 / 64  # a scale and a bias for each 64 values
        else:
            width = item
        total += math.prod(shape) * width
    return int(total)
