"""Changes which rows of a corpus are kept. It synthesises nothing, and deletes no audio."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from maya_batch.corpus.card import describe_choices
from maya_batch.corpus.copies import is_copy
from maya_batch.corpus.decisions import DROP, KEEP, REDO
from maya_batch.corpus.files import writing_to
from maya_batch.corpus.layout import CorpusLayout
from maya_batch.corpus.locks import live_runs, lock, remove_stale_staging, workspace
from maya_batch.corpus.mend import finish_commits, mend
from maya_batch.corpus.reader import Corpus, open_corpus
from maya_batch.corpus.state import load_state, save_state
from maya_batch.errors import InputError
from maya_batch.review.deciding import Review
from maya_batch.review.requests import UNDO, gather
from maya_batch.review.revising import Changes, revise
from maya_batch.review.survey import shards_to_revise
from maya_batch.settings.keywords import checked
from maya_batch.settings.table import SETTINGS
from maya_batch.wording import counted, listed, printable

__all__ = ["CurateSummary", "curate"]


@dataclass(frozen=True)
class CurateSummary:
    """What `curate` moved, and how the corpus now stands."""

    rescued: list[str]
    """The ids that went from `rejected/` to `data/`."""
    rejected: list[str]
    """Those that went the other way."""
    outdated: list[str]
    """Those whose decision was about an earlier take, and was not applied."""
    kept_rows: int
    rejected_rows: int
    decisions: Mapping[str, int]
    """How many rows of the corpus have each decision, earlier ones included."""

    def summary(self) -> str:
        """The lines that the command prints."""
        lines = [
            f"Moved {counted(len(self.rescued), 'row')} to data/ and {len(self.rejected):,} to "
            f"rejected/. Now {self.kept_rows:,} are kept and {self.rejected_rows:,} rejected."
        ]
        if choices := describe_choices(self.decisions):
            lines.append(f"Decided in review: {choices}.")
        if self.decisions.get(REDO):
            lines.append("Run the job again to make the new takes.")
        if self.outdated:
            lines.append(
                f"Warning: {counted(len(self.outdated), 'decision')} passed over, as the row has "
                f"a new take since the review: {listed(self.outdated)}. Listen in a new report."
            )
        return "\n".join(lines)


def curate(
    folder: str | os.PathLike[str],
    *,
    keep: Iterable[str] = (),
    drop: Iterable[str] = (),
    redo: Iterable[str] = (),
    undo: Iterable[str] = (),
    decisions: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None = None,
    max_cer: float | str | None = None,
    undo_max_cer: bool = False,
    progress: bool = True,
) -> CurateSummary:
    """Apply a review, as `maya-batch curate` does. Every request is checked before any is applied.

    Raises `MayaBatchError` where the command would end with status 1 or 2.
    """

    def say(line: str) -> None:
        if progress:
            tqdm.write(line, file=sys.stderr)

    limit = _checked_limit(max_cer, undo_max_cer)
    is_new_limit = limit is not None or undo_max_cer
    files = [decisions] if isinstance(decisions, str | os.PathLike) else decisions or ()
    requests = gather(
        {KEEP: keep, DROP: drop, REDO: redo, UNDO: undo}, [os.fspath(f) for f in files]
    )
    layout = _writable_layout(folder)
    with writing_to(layout.root):
        mend(layout, say)
        with lock(layout, "state"):
            remove_stale_staging(layout)
            if is_new_limit:
                _refuse_other_runs(layout, own=None)
        with workspace(layout) as staging:
            corpus = open_corpus(folder)
            limit = limit if is_new_limit else corpus.state.curated_max_cer
            review = Review(requests, limit, is_new_limit)
            changes = _apply(corpus, review, staging, say, progress)
            corpus = finish_commits(layout, corpus.ledger)
    return CurateSummary(
        [row for some in changes for row in some.rescued],
        [row for some in changes for row in some.rejected],
        [row for some in changes for row in some.outdated],
        corpus.tally.rows,
        corpus.tally.rejected,
        dict(corpus.choices),
    )


def _checked_limit(max_cer: float | str | None, undo_max_cer: bool) -> float | None:
    if max_cer is not None and undo_max_cer:
        raise InputError("Give --max-cer or --undo-max-cer, not both.")
    limit: float | None = checked("--max-cer", max_cer, SETTINGS["max_cer"].check)
    return limit


def _writable_layout(folder: str | os.PathLike[str]) -> CorpusLayout:
    if is_copy(layout := CorpusLayout.at(folder)):
        open_corpus(folder)  # which says so if it is no corpus at all
        raise InputError(
            f"{printable(str(layout.root))} is a copy without its .state folder, where decisions "
            "are kept. Curate the original, or what `maya-batch merge` makes of this copy."
        )
    return layout


def _apply(
    corpus: Corpus, review: Review, staging: Path, say: Callable[[str], None], progress: bool
) -> list[Changes]:
    shards = shards_to_revise(corpus, review)
    bar = tqdm(shards, unit="shard", disable=None if progress else True, leave=False)
    changes = [revise(corpus, index, review, staging, say) for index in bar]
    if review.is_new_limit:  # last, so that the card never claims a limit that some rows exceed
        with lock(corpus.layout, "state"):
            _refuse_other_runs(corpus.layout, own=staging)
            state = load_state(corpus.layout)
            save_state(corpus.layout, replace(state, curated_max_cer=review.limit))
    return changes


def _refuse_other_runs(layout: CorpusLayout, own: Path | None) -> None:
    if set(live_runs(layout)) - {own}:
        raise InputError(
            f"Another command is at work on {printable(str(layout.root))}, and holds its rows to "
            "the old limit. Run this one again when that has ended."
        )
