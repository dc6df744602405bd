"""What an export wrote and what it left out."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from maya_batch.wording import counted, format_duration


@dataclass(frozen=True)
class ExportSummary:
    """The counts and warnings of a finished export.

    Counts are of clips. A row is one clip unless it is cut into pieces or copied at speeds.
    """

    output: Path
    sample_rate: int
    clips: Mapping[str, int]
    """By split. An undivided export is all `train`."""
    seconds: Mapping[str, float]
    left_out: Mapping[str, int]
    """For each filter in force, the clips that it was the first to refuse."""
    warnings: tuple[str, ...]

    def lines(self) -> Iterator[str]:
        """The counts, in words."""
        for split, count in self.clips.items():
            yield f"{split}: {counted(count, 'clip')}, {format_duration(self.seconds[split])}"
        for name, count in self.left_out.items():
            yield f"left out by {name}: {counted(count, 'clip')}"
