"""What one row of a corpus will say: the record that planning hands to a run."""

from dataclasses import dataclass
from typing import NamedTuple

from maya_batch.engines.base import Sampling, Voice


class TextForms(NamedTuple):
    """The three forms of a row's text, or of a piece's."""

    text: str
    """As typed."""
    spoken_text: str
    """The words that are said, rightly spelt: a label."""
    model_text: str
    """What the engine is given."""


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
    """The spoken text of each."""
    sampling: Sampling
    extra: str
    """The manifest's other columns, as a JSON object."""
    line: int
    """Where the row is in its source, for messages. It is no part of the row's identity."""
    typed_pieces: tuple[str, ...] = ()
    """Empty where they follow from the rest. Read `piece_forms`."""
    model_pieces: tuple[str, ...] = ()
    """Empty where they are `pieces`."""
    own_readings: tuple[str, ...] = ()
    """What the user chose of how it is said: a spoken column, and each effect of a lexicon."""
    locale: str | None = None
    """`en-US` or `en-GB`, if the text has a number for it to affect."""

    @property
    def piece_forms(self) -> list[TextForms]:
        """The three forms of each piece."""
        typed = self.typed_pieces or (self.pieces if self.pieces[1:] else (self.text.strip(),))
        return list(map(TextForms, typed, self.pieces, self.model_pieces or self.pieces))

    @property
    def model_text(self) -> str:
        """What the engine is given, with the white space that was at each cut."""
        if not self.model_pieces:
            return self.spoken_text
        parts, done = [], 0
        for spoken, for_model in zip(self.pieces, self.model_pieces, strict=True):
            start = self.spoken_text.index(spoken, done)
            parts += [self.spoken_text[done:start], for_model]
            done = start + len(spoken)
        return "".join(parts)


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
