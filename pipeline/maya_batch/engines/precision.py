"""The precisions of the engines that are written here, Maya and Kyutai. Needs no MLX."""

from maya_batch.engines.backend import Backend

PRECISIONS = ("bf16", "8bit", "fp32")


def choose_precision(asked: str | None, backend: Backend) -> str:
    """The user's precision, or else the one that is fastest on this device."""
    return asked or ("fp32" if backend.kind == "cpu" else "bf16")


def value_bytes(precision: str) -> int:
    """The size of one value that is not quantised, such as a cached key."""
    return 4 if precision == "fp32" else 2
