"""What rendering hands to the writer of a format."""

from dataclasses import dataclass
from typing import Any

from maya_batch.exporting.clip import Clip
from maya_batch.exporting.dialogue import Dialogue


@dataclass(frozen=True)
class Sample:
    """A clip ready to be written."""

    clip: Clip | Dialogue
    audio: bytes
    frames: int
    record: dict[str, Any]
    """Everything known of it, fit for JSON, with times that count from the start of `audio`."""
    gain_limited: bool
    """Whether it is quieter than was asked, because it would otherwise have clipped."""
