"""Fits a manifest, as it is now, to the shards that a corpus already has."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from maya_batch.corpus.files import atomic_file, unique_name
from maya_batch.corpus.frozen import read_span
from maya_batch.corpus.layout import SKIPPED_FILE, Layout
from maya_batch.corpus.state import Clip, Plan, Span
from maya_batch.corpus.verify import file_problem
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


def compare(layout: Layout, shards: Sequence[Span], spool: Spool) -> PlanDiff:
    """Match the spool's rows with those of `shards`, by id."""
    difference = PlanDiff()
    placed = bytearray(len(spool.digests))
    for index, span in enumerate(shards):
        numbers, differs = [], False
        for row in read_span(layout, span):
            number = spool.numbers.get(row["id"])
            if number is not None:
                numbers.append(number)
                placed[number] = True
            if number is None or spool.digests[number] != row["digest"]:
                (difference.removed if number is None else difference.changed).append(row["id"])
                differs = True
        if differs:
            difference.shards[index] = numbers
    difference.added = [number for number, is_placed in enumerate(placed) if not is_placed]
    return difference


def write_spans(
    layout: Layout, old: Sequence[Span], spool: Spool, difference: PlanDiff, shard_size: int
) -> tuple[Span, ...]:
    """The shards after `difference`. New rows go into new shards, so no finished one is touched."""
    spans, added = list(old), difference.added
    if added or difference.shards:
        name = f"{unique_name()}.jsonl"
        with atomic_file(layout.plan / name, layout.staging) as file:
            for index, numbers in difference.shards.items():
                spans[index] = spool.copy(numbers, file, name)
            for start in range(0, len(added), shard_size):
                spans.append(spool.copy(added[start : start + shard_size], file, name))
    return tuple(spans)


def is_current(layout: Layout, plan: Plan, source: str | None) -> bool:
    """Whether reading the manifest again could only give `plan`."""
    return (
        source is not None
        and source == plan.source
        and not (plan.skipped and file_problem(layout.root / SKIPPED_FILE, plan.skipped))
        and all(_is_untouched(Path(path), clip) for path, clip in plan.clips.items())
    )


def changed_clips(old: Mapping[str, Clip], new: Mapping[str, Clip]) -> list[str]:
    """The paths that now hold another recording."""
    return [path for path, clip in new.items() if old.get(path, clip).sha256 != clip.sha256]


def _is_untouched(path: Path, clip: Clip) -> bool:
    try:
        status = path.stat()
    except OSError:
        return False
    return (status.st_size, status.st_mtime_ns) == (clip.size, clip.modified_ns)
