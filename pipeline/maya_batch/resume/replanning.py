"""Fits a manifest, as it is now, to the shards that a corpus already has."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field

from maya_batch.corpus.files import atomic_file, unique_name
from maya_batch.corpus.frozen import is_unchanged, read_span
from maya_batch.corpus.layout import CorpusLayout
from maya_batch.corpus.state import PlanSpan, ReferenceFile
from maya_batch.resume.spool import Spool
from maya_batch.wording import counted, listed


@dataclass
class PlanDiff:
    """How a manifest differs from the plan. Rows stay in the shard where they were first put."""

    added: list[int] = field(default_factory=list)
    """Row numbers in the spool."""
    changed: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    shards: dict[int, list[int]] = field(default_factory=dict)
    """The new rows of each shard that holds a changed or removed one."""

    def touches(self, made: Container[int]) -> bool:
        """Whether a shard that is already made must change."""
        return any(index in made for index in self.shards)

    def describe(self) -> list[str]:
        """A line for each kind of difference."""
        named = {"changed": self.changed, "removed": self.removed}
        lines = [f"{counted(len(self.added), 'row')} added"] if self.added else []
        return lines + [
            f"{counted(len(ids), 'row')} {verb}: {listed(ids, 20)}"
            for verb, ids in named.items()
            if ids
        ]


def compare(layout: CorpusLayout, shards: Sequence[PlanSpan], spool: Spool) -> PlanDiff:
    """Match the spool's rows with those of `shards`, by id."""
    diff = PlanDiff()
    placed = bytearray(len(spool.digests))
    for index, span in enumerate(shards):
        numbers, differs = [], False
        for row in read_span(layout, span):
            number = spool.numbers.get(row["id"])
            if number is not None:
                numbers.append(number)
                placed[number] = True
            if number is None or not is_unchanged(row, spool.digests[number]):
                (diff.removed if number is None else diff.changed).append(row["id"])
                differs = True
        if differs:
            diff.shards[index] = numbers
    diff.added = [number for number, is_placed in enumerate(placed) if not is_placed]
    return diff


def write_spans(
    layout: CorpusLayout, old: Sequence[PlanSpan], spool: Spool, diff: PlanDiff, shard_size: int
) -> tuple[PlanSpan, ...]:
    """The shards after `diff`. New rows go into new shards, so no finished one is touched."""
    spans, added = list(old), diff.added
    if added or diff.shards:
        name = f"{unique_name()}.jsonl"
        with atomic_file(layout.plan / name, layout.staging) as file:
            for index, numbers in diff.shards.items():
                spans[index] = spool.copy(numbers, file, name, read_span(layout, old[index]))
            for start in range(0, len(added), shard_size):
                spans.append(spool.copy(added[start : start + shard_size], file, name))
    return tuple(spans)


def changed_clips(old: Mapping[str, ReferenceFile], new: Mapping[str, ReferenceFile]) -> list[str]:
    """The paths that now hold another recording."""
    return [path for path, clip in new.items() if old.get(path, clip).sha256 != clip.sha256]
