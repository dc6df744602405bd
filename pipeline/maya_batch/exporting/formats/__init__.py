"""The layouts on disk, one module each. A module's `Layout` writes one split."""

from importlib import import_module
from typing import cast

from maya_batch.exporting.formats.base import Target, Writer


def start_writer(target: Target) -> Writer:
    """A writer of the chosen format, ready for its first sample."""
    target.folder.mkdir(exist_ok=True)
    module = import_module(f"{__name__}.{target.options.format}")
    return cast(Writer, module.Layout(target))
