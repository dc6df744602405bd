"""Row ids: those that the manifest gives must be unique, and the rest are made up."""

import hashlib
import json

from maya_batch.manifest.utterance import Utterance


class Ids:
    """Remembers the ids of one pass over a source."""

    def __init__(self) -> None:
        self._first_lines: dict[str, int] = {}
        self._copies: dict[str, int] = {}

    def claim(self, row_id: str, line: int) -> int | None:
        """Take an id. If it is taken already, the line that has it."""
        earlier = self._first_lines.get(row_id)
        if earlier is None:
            self._first_lines[row_id] = line
        return earlier

    def make_up(self, utterance: Utterance) -> str:
        """An id from the row's content, so that moving it or adding others changes nothing.

        Rows that are alike in every column are numbered: it cannot matter which is which.
        """
        row_id = base = f"row-{_digest(utterance)}"
        while self.claim(row_id, utterance.line) is not None:
            self._copies[base] = self._copies.get(base, 1) + 1
            row_id = f"{base}-{self._copies[base]}"
        return row_id


def take_id(row_id: str, take: int, takes: int) -> str:
    """With several takes every one has a suffix, so none can meet another row's id."""
    return row_id if takes == 1 else f"{row_id}-take{take + 1}"


def _digest(utterance: Utterance) -> str:
    """Stored corpora depend on this formula. Empty columns and column order do not count."""
    given = {key: value for key, value in vars(utterance).items() if value not in (None, "{}", {})}
    del given["line"]
    extra = json.loads(given.pop("extra", "{}"))
    others = {key: value for key, value in extra.items() if value not in (None, "")}
    content = json.dumps([given, others], sort_keys=True)
    return hashlib.blake2b(content.encode(), digest_size=8).hexdigest()
