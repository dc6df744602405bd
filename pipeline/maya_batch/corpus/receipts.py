"""The commit of a shard, and the receipts that say which shards exist.

A shard is staged as a folder that holds its parquet files and its receipt. Renaming that folder to
`.state/receipts/INDEX.REVISION` is the commit. It fails when the name is taken, so of two runs that
made one shard the first wins whole, with or without locks. The files then move to where readers
look; a run that dies in between leaves that step to the next.
"""

import errno
import json
import re
import shutil
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from maya_batch.corpus.files import sync, unique_name, write_json
from maya_batch.corpus.layout import KINDS, CorpusLayout, shard_file
from maya_batch.corpus.state import FileRecord, PlanSpan
from maya_batch.corpus.tally import Tally
from maya_batch.errors import MayaBatchError

_RECEIPT = "receipt.json"
_FOLDER_NAME = re.compile(r"(\d+)\.(\d+)")


@dataclass(frozen=True)
class Receipt:
    """What one commit of a shard holds, and how it was made."""

    index: int
    revision: int
    """0, then one more each time that rows of the shard are made again."""
    span: PlanSpan
    files: Mapping[str, FileRecord]
    """By kind, `data` or `rejected`. A kind with no rows has no file."""
    tally: Tally
    redo_round: int = 0
    spliced: bool = False
    """True when only some of its rows were made in this commit."""
    device: str | None = None
    batch_size: int | None = None
    retries: int = 0
    seconds: Mapping[str, float] = field(default_factory=dict)
    figures: Mapping[str, float] = field(default_factory=dict)


def staging_folder(workspace: Path) -> Path:
    """A new, empty folder to stage one shard in."""
    folder = workspace / unique_name()
    folder.mkdir()
    return folder


def staged_file(folder: Path, kind: str) -> Path:
    """Where rows wait to be committed. The name keeps it from any search for parquet files."""
    return folder / f"{kind}.staged"


class Ledger:
    """The receipts of a corpus. Threads may share it, and other processes may commit meanwhile."""

    def __init__(self, layout: CorpusLayout) -> None:
        self._layout = layout
        self._latest: dict[int, Receipt] = {}
        self._reading = threading.Lock()

    def receipts(self) -> dict[int, Receipt]:
        """The newest receipt of every committed shard, by index, in order."""
        revisions: dict[int, int] = {}
        for entry in self._layout.receipts.glob("*"):
            if name := _FOLDER_NAME.fullmatch(entry.name):
                index, revision = map(int, name.groups())
                revisions[index] = max(revision, revisions.get(index, 0))
        return {index: self._read(index, revisions[index]) for index in sorted(revisions)}

    def has(self, index: int, revision: int) -> bool:
        """Whether that revision of a shard has been committed, by anyone."""
        return self._folder(index, revision).exists()

    def commit(self, staged: Path, receipt: Receipt) -> bool:
        """Commit the synced files in the folder `staged`. False when another run was first."""
        write_json(staged / _RECEIPT, asdict(receipt))
        try:
            staged.rename(self._folder(receipt.index, receipt.revision))
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                raise
            shutil.rmtree(staged, ignore_errors=True)
            return False
        sync(self._layout.receipts)
        self.publish(receipt)
        return True

    def publish(self, receipt: Receipt) -> None:
        """Move a committed shard's files into view. Doing so twice does no harm."""
        for kind in KINDS:
            visible = self._layout.root / shard_file(kind, receipt.index)
            if (waiting := self._waiting(receipt, kind)).exists():
                visible.parent.mkdir(exist_ok=True)
                with suppress(FileNotFoundError):  # another run has just moved it
                    waiting.replace(visible)
                sync(visible.parent)
            elif self._is_superseded(receipt, kind):
                visible.unlink(missing_ok=True)

    def location(self, receipt: Receipt, kind: str) -> Path:
        """Where a committed file is, or should be."""
        waiting = self._waiting(receipt, kind)
        return waiting if waiting.exists() else self._layout.root / shard_file(kind, receipt.index)

    def lost_files(self, receipt: Receipt) -> list[str]:
        """The shard's files that are gone, or no longer of the size that was written."""
        return [
            shard_file(kind, receipt.index)
            for kind, stored in receipt.files.items()
            if stored.size != _size(self._waiting(receipt, kind))
            and stored.size != _size(self._layout.root / shard_file(kind, receipt.index))
        ]

    def _is_superseded(self, receipt: Receipt, kind: str) -> bool:
        """Whether a visible file of this kind can only be left from an earlier revision."""
        return kind not in receipt.files and not self.has(receipt.index, receipt.revision + 1)

    def _folder(self, index: int, revision: int) -> Path:
        return self._layout.receipts / f"{index:05d}.{revision}"

    def _waiting(self, receipt: Receipt, kind: str) -> Path:
        return staged_file(self._folder(receipt.index, receipt.revision), kind)

    def _read(self, index: int, revision: int) -> Receipt:
        with self._reading:
            known = self._latest.get(index)
            if known is None or known.revision < revision:
                known = self._latest[index] = _load(self._folder(index, revision) / _RECEIPT)
            return known


def _size(path: Path) -> int | None:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return None


def _load(path: Path) -> Receipt:
    try:
        stored = json.loads(path.read_bytes())
        stored["span"] = PlanSpan(**stored["span"])
        stored["files"] = {kind: FileRecord(**file) for kind, file in stored["files"].items()}
        stored["tally"] = Tally(**stored["tally"])
        return Receipt(**stored)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise MayaBatchError(
            f"{path} cannot be read ({error}). Restore it from a copy, or delete "
            f"{path.parent} and run the job again to remake that shard."
        ) from error
