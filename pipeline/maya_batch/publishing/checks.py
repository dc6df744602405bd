"""What must be true of a corpus before it is uploaded, and what its owner should be told."""

import re
from collections.abc import Iterator

from tqdm import tqdm

from maya_batch.corpus.decisions import REDO
from maya_batch.corpus.hours import rounds_notice
from maya_batch.corpus.layout import REJECTED
from maya_batch.corpus.paths import public_name
from maya_batch.corpus.reader import Corpus
from maya_batch.corpus.verify import verify
from maya_batch.errors import InputError, MayaBatchError
from maya_batch.publishing.failures import LICENCE_ADVICE
from maya_batch.wording import counted, listed, quoted

MAX_FILES_IN_FOLDER = 10_000
"""The Hub's limit."""

_DELETED_REJECTS = re.compile(rf"{REJECTED}/\S+: missing")
_PROBLEMS_SHOWN = 10


def parse_licence(typed: str) -> str:
    """A licence's identifier as the Hub spells it. Only the Hub knows whether it is on its list."""
    licence = typed.strip().lower()
    if not re.fullmatch(r"[a-z][a-z0-9.+-]*", licence):
        raise InputError(f"--license {quoted(typed)} is not an identifier. {LICENCE_ADVICE}")
    return licence


def check_shard_count(corpus: Corpus) -> None:
    """Refuse a corpus with no kept rows, or with more shards than a folder on the Hub holds."""
    if not corpus.tally.rows:
        raise InputError(f"{corpus.root} has no kept rows, so there is nothing to push.")
    if (count := len(corpus.recorded())) > MAX_FILES_IN_FOLDER:
        raise InputError(
            f"{corpus.root} has {count:,} shards, and a folder on the Hub holds at most "
            f"{MAX_FILES_IN_FOLDER:,} files. Make the corpus with a larger --shard-size."
        )


def check_contents(corpus: Corpus, progress: bool) -> None:
    """Refuse a corpus that does not verify. Files of rejected rows may have been deleted."""
    total, hidden = len(corpus.state.plan.shards), None if progress else True
    with tqdm(desc="Verifying", total=total, unit="shard", disable=hidden, leave=False) as bar:
        found = verify(corpus, bar.update)
        problems = [line for line in found if not _DELETED_REJECTS.fullmatch(line)]
    if problems:
        shown = "".join(f"\n  {line}" for line in problems[:_PROBLEMS_SHOWN])
        raise MayaBatchError(
            f"Nothing was pushed: {corpus.root} has {counted(len(problems), 'problem')}.{shown}\n"
            "`maya-batch verify` lists every problem and says how to make a shard again."
        )


def corpus_warnings(corpus: Corpus) -> Iterator[str]:
    """What does not stop a push, but may not be meant for others to see."""
    if unfinished := corpus.unfinished():
        total = len(corpus.state.plan.shards)
        yield (
            f"The corpus is unfinished: {total - len(unfinished):,} of {total:,} shards are made, "
            "as its card says. Finish the run and push again."
        )
    elif notice := rounds_notice(corpus):
        yield notice
    if outdated := [index for index in unfinished if index in corpus.receipts]:
        yield (
            f"Rows that the manifest has since changed or removed may still be in "
            f"{counted(len(outdated), 'shard')}, and are pushed as they are."
        )
    if marked := corpus.choices[REDO]:
        yield f"The push leaves out {counted(marked, 'row')} marked for a new take."
    models = {row["model"] for row in corpus.rows(["model"])}
    if paths := sorted(model for model in models if model and public_name(model) != model):
        yield (
            f"The `model` column holds a path on the machine that made the rows: {listed(paths, 3)}"
            ". Whoever can read the repository will see it."
        )
