"""Turn text into a synthetic speech corpus: `run`, `plan` and `export` mirror the commands."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from maya_batch.exporting import export
    from maya_batch.planning import plan
    from maya_batch.running import run

__all__ = ["export", "plan", "run"]

_HOMES = {"export": "exporting", "plan": "planning", "run": "running"}


def __getattr__(name: str) -> Any:
    """Import a function when it is first asked for, so that importing the package costs nothing."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
