"""`maya_batch.merge`: joins corpora."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from maya_batch.corpus import merge as merging
from maya_batch.corpus.status import Status, read_status
from maya_batch.errors import InputError
from maya_batch.settings.keywords import AnyPath, as_path, checked, repeated
from maya_batch.settings.values import Number

_SAMPLE_RATE = Number(4_000, 192_000, whole=True)


@dataclass(frozen=True)
class MergeSummary:
    """The corpus that `merge` made."""

    output: Path
    status: Status
    warnings: list[str]


def merge(
    folders: AnyPath | Iterable[AnyPath],
    *,
    output: AnyPath,
    sample_rate: int | None = None,
    progress: bool = True,
) -> MergeSummary:
    """Join the parts of a job, or corpora of different jobs, as `maya-batch merge` does.

    Raises `InputError`, having written nothing, when they do not fit together.
    """
    if not (paths := [str(as_path("Each folder", folder)) for folder in repeated(folders)]):
        raise InputError("There is nothing to merge. Give a list of one or more corpus folders.")
    rate, warnings = checked("--sample-rate", sample_rate, _SAMPLE_RATE), []

    def warn(warning: str) -> None:
        warnings.append(warning)
        if progress:
            print(f"Warning: {warning}", file=sys.stderr)

    corpus = merging.merge(paths, as_path("--output", output), rate, warn, progress)
    return MergeSummary(corpus.root, read_status(corpus), warnings)
