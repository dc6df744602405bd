"""Rereads a corpus against its receipts."""

from collections.abc import Callable, Iterator
from pathlib import Path

from maya_batch.corpus.files import sha256_of
from maya_batch.corpus.frozen import read_span
from maya_batch.corpus.layout import KINDS, SKIPPED_FILE, CorpusLayout, shard_file
from maya_batch.corpus.reader import Corpus, open_corpus, read_rows
from maya_batch.corpus.receipts import Receipt
from maya_batch.corpus.state import FileRecord
from maya_batch.errors import MayaBatchError


def verify(corpus: Corpus, on_shard: Callable[[], object] = lambda: None) -> Iterator[str]:
    """A line for each thing that is wrong. A shard that is not yet made is not one of them."""
    layout = CorpusLayout(corpus.root)
    for index, span in enumerate(corpus.state.plan.shards):
        try:
            if receipt := corpus.receipts.get(index):
                yield from _check_shard(corpus, receipt)
            elif corpus.state.work:
                read_span(layout, span)
        except MayaBatchError as error:
            yield str(error)
        on_shard()
    skipped = corpus.state.plan.skipped
    if skipped and (problem := file_problem(corpus.root / SKIPPED_FILE, skipped)):
        yield f"{SKIPPED_FILE}: {problem}"
    yield from _strays(corpus.root)


def file_problem(path: Path, stored: FileRecord) -> str | None:
    """How the file at `path` differs from the one that was written, if it does."""
    try:
        if (size := path.stat().st_size) != stored.size:
            return f"damaged: it has {size:,} bytes, and {stored.size:,} were written"
        if sha256_of(path) != stored.sha256:
            return "damaged: its content is not what was written"
    except FileNotFoundError:
        return "missing"
    except OSError as error:
        return f"cannot be read: {error.strerror}"
    return None


def _check_shard(corpus: Corpus, receipt: Receipt) -> Iterator[str]:
    paths = {kind: corpus.ledger.location(receipt, kind) for kind in receipt.files}
    problems = [
        f"{shard_file(kind, receipt.index)}: {problem}"
        for kind, path in paths.items()
        if (problem := file_problem(path, receipt.files[kind]))
    ]
    yield from problems
    if corpus.state.work and not problems:
        planned = [row["id"] for row in read_span(CorpusLayout(corpus.root), receipt.span)]
        found = [row["id"] for path in paths.values() for row in read_rows(path, ["id"])]
        if sorted(found) != sorted(planned):
            yield f"shard {receipt.index}: it does not hold each of its planned rows once"


def _strays(root: Path) -> Iterator[str]:
    """Files that a reader would take for shards. Receipts are read last, as a run may be adding."""
    visible = sorted(path for kind in KINDS for path in (root / kind).glob("*.parquet"))
    corpus = open_corpus(root)
    recorded = {shard.path for rejected in (False, True) for shard in corpus.shards(rejected)}
    for path in visible:
        if path not in recorded:
            yield f"{path.relative_to(root)}: no receipt names it. Move it out of the corpus"
