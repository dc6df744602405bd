"""A dialogue is exported as one clip: all the turns of one take, at one speed."""

from collections.abc import Sequence
from dataclasses import dataclass

from maya_batch.corpus.turns import Turn
from maya_batch.exporting.clip import Clip, slug, with_speed
from maya_batch.seeds import stable_hash


@dataclass(frozen=True)
class Dialogue:
    """The turns that a corpus has of one take of a dialogue, in order, before they are mixed."""

    marks: tuple[Turn, ...]
    turns: tuple[Clip, ...]

    @property
    def id(self) -> str:
        return self.marks[0].dialogue

    @property
    def split(self) -> str:
        return self.turns[0].split

    @property
    def speed(self) -> float:
        return self.turns[0].speed

    @property
    def key(self) -> str:
        """A name of `[a-z0-9_-]`, the same in every export."""
        digest = stable_hash("dialogue", *(turn.row_key for turn in self.turns))
        return with_speed(f"{slug(self.id)}-{digest:016x}", self.speed)

    @property
    def is_whole(self) -> bool:
        """Whether it has each of its turns, once."""
        count = len(self.marks)
        return all((mark.number, mark.of) == (n, count) for n, mark in enumerate(self.marks, 1))

    @property
    def is_of_one_version(self) -> bool:
        """Whether it has one script, and speakers and voices pair off: not so in mid-edit."""
        if len({mark.script for mark in self.marks}) > 1:
            return False
        voices = [turn.row["voice"] for turn in self.turns]
        pairs = set(zip((mark.speaker for mark in self.marks), voices, strict=True))
        return len(pairs) == len(self.speakers) == len(set(voices))

    @property
    def speakers(self) -> list[str]:
        """In the order in which they first speak."""
        return list(dict.fromkeys(mark.speaker for mark in self.marks))

    def are_main(self, main_speaker: str | None) -> list[bool]:
        """Which turns are the model's side: by default, those of the first to answer."""
        main = self.speakers[:2][-1] if main_speaker is None else main_speaker
        return [mark.speaker.casefold() == main.casefold() for mark in self.marks]


def turns_of(clip: Clip | Dialogue) -> Sequence[Clip]:
    """The stretches of stored audio that an exported clip is made of."""
    return clip.turns if isinstance(clip, Dialogue) else (clip,)
