"""What one row of a corpus will say: the record that planning hands to a run."""

from dataclasses import dataclass

from maya_batch.engines.base import Sampling, Voice


@dataclass(frozen=True)
class Script:
    """One take of an utterance with everything resolved, so that speaking it needs no manifest."""

    id: str
    text: str
    spoken_text: str
    lang: str
    voice: Voice
    seed: int
    pieces: tuple[str, ...]
    sampling: Sampling
    extra: str
    """The manifest's other columns, as a JSON object."""
    line: int
    """Where the row is in its source, for messages. It is no part of the row's identity."""


@dataclass(frozen=True)
class BadRow:
    """A row of the source that cannot be spoken."""

    line: int
    problem: str
    """The cause and the fix, without the file's name or the line."""
    id: str | None = None
    text: str | None = None
    file: str | None = None
    """Where the source is a folder: the file within it that `line` counts in."""
