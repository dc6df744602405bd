"""The precisions of the engines that are written here, and which of them a device can hold."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from maya_batch.engines.backend import Backend
from maya_batch.engines.base import EngineOptions
from maya_batch.engines.memory import GB, DeviceTooSmallError, gigabytes, usable_bytes

PRECISIONS = ("bf16", "8bit", "fp32")
_LARGEST_FIRST = ("fp32", "bf16", "8bit")
_FIRST_WITH_BF16 = 80  # a compute capability

Needs = Callable[[str], float]
"""The bytes that a model takes at a precision, with one seat."""


class Fit(NamedTuple):
    """A precision that fits, the memory that it may use, and why it is not the usual one."""

    precision: str
    total_bytes: int
    notices: tuple[str, ...]


def fit_precision(options: EngineOptions, backend: Backend, needs: Needs) -> Fit:
    """The user's precision, or else the device's fastest, or else the largest that fits.

    It never depends on what is free now, as a precision shapes the audio.
    """
    usable = usable_bytes(backend, options.memory_gb, options.spare_gb)
    lacks_bf16 = (backend.capability or _FIRST_WITH_BF16) < _FIRST_WITH_BF16
    fastest = "fp32" if backend.kind == "cpu" or lacks_bf16 else "bf16"
    tried = (options.precision,) if options.precision else _at_most(fastest)
    precision = next((each for each in tried if needs(each) <= usable), tried[-1])
    # Rather than refuse, take the room that is kept for a display.
    if needs(precision) > usable_bytes(backend, options.memory_gb or math.inf, options.spare_gb):
        raise _too_small(options, backend, precision, needs)
    notices = []
    if precision != tried[0]:
        larger = tried[tried.index(precision) - 1]
        notices.append(
            f"Using --precision {precision}, as {larger} needs {gigabytes(needs(larger)):g} GB, "
            "which is more than the model may use here."
        )
    elif lacks_bf16 and not options.precision:
        notices.append(f"Using --precision fp32, as the {backend.name} has no bf16 hardware.")
    return Fit(precision, max(usable, math.ceil(needs(precision))), tuple(notices))


def check_free(precision: str, needs: Needs, free_bytes: float) -> None:
    """Refuse a card that is large enough, but of which too little is free."""
    if needs(precision) <= free_bytes:
        return
    raise DeviceTooSmallError(
        f"This model needs {gigabytes(needs(precision)):g} GB in {precision}, and other programs "
        f"leave it {max(free_bytes, 0) / GB:.1f} GB of the GPU. "
        + _as_sentence(
            [
                "close them (`nvidia-smi` lists them)",
                _precision_advice(precision, needs, free_bytes),
            ]
        )
    )


def value_bytes(precision: str) -> int:
    """The size of one value that is not quantised, such as a cached key."""
    return 4 if precision == "fp32" else 2


def _at_most(precision: str) -> tuple[str, ...]:
    return _LARGEST_FIRST[_LARGEST_FIRST.index(precision) :]


def _too_small(
    options: EngineOptions, backend: Backend, precision: str, needs: Needs
) -> DeviceTooSmallError:
    """The error for a model that does not fit, with each flag that would make it."""
    need, limit, spare = needs(precision), options.memory_gb or math.inf, options.spare_gb
    usable = usable_bytes(backend, limit, spare)
    fixes = [
        need <= usable_bytes(backend, math.inf, spare) and f"pass --memory-gb {gigabytes(need):g}",
        _precision_advice(precision, needs, usable),
        need <= usable_bytes(backend, limit)
        and f"leave out --asr (for a new corpus), which takes {spare:.1f} GB",
    ]
    return DeviceTooSmallError(
        f"This model needs {gigabytes(need):g} GB in {precision}, and may use {usable / GB:.1f} GB "
        "here. " + _as_sentence(fixes if any(fixes) else ["use a larger device", "a Piper voice"])
    )


def _precision_advice(precision: str, needs: Needs, room: float) -> str | None:
    fixes = (
        f"pass --precision {each} (for a new corpus)"
        for each in _at_most(precision)
        if needs(each) <= room
    )
    return next(fixes, None)


def _as_sentence(fixes: Sequence[object]) -> str:
    joined = ", or ".join(fix for fix in fixes if isinstance(fix, str))
    return f"{joined[0].upper()}{joined[1:]}."
