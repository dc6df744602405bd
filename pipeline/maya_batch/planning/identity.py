"""Row ids: those that the manifest gives must be unique, and the rest are made up."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator

from maya_batch.manifest.utterance import Utterance
from maya_batch.script import BadRow
from maya_batch.wording import quoted


class IdRegistry:
    """The ids of one pass over a source, and a hash of each text. `unit` is `line` or `row`."""

    def __init__(self, unit: str) -> None:
        self._unit = unit
        self._first_lines: dict[str, int] = {}
        self._copies: dict[str, int] = {}
        self._texts: set[int] = set()
        self.duplicate_ids = 0

    def __contains__(self, row_id: str) -> bool:
        return row_id in self._first_lines

    def duplicate_id(self, row: Utterance | BadRow, own_id: str | None = None) -> BadRow | None:
        """Note the row's id, or `own_id` of one of its turns. If that is taken, the problem."""
        if (row_id := own_id or row.id) is None:
            return None
        if row_id not in self._first_lines:
            self._first_lines[row_id] = row.line
            return None
        self.duplicate_ids += 1
        earlier = "an earlier row" if row.file else f"{self._unit} {self._first_lines[row_id]}"
        problem = f"duplicate id: {earlier} already has {quoted(row_id)}. Change one."
        return BadRow(row.line, problem, file=row.file)

    def duplicate_text(self, text: str, lang: str) -> bool:
        """Note a text, and say whether it has come before."""
        known = len(self._texts)
        self._texts.add(hash((lang, text)))
        return len(self._texts) == known

    def generate_id(self, utterance: Utterance) -> str:
        """An id from the row's content, so that moving it or adding others changes nothing.

        Rows that are alike in every column are numbered: it cannot matter which is which.
        """
        row_id = base = f"row-{_digest(utterance)}"
        while row_id in self._first_lines:
            self._copies[base] = self._copies.get(base, 1) + 1
            row_id = f"{base}-{self._copies[base]}"
        self._first_lines[row_id] = utterance.line
        return row_id


def take_id(row_id: str, take: int, takes: int) -> str:
    """The id of a take. With `--takes`, each has a suffix, so none can meet another row's id.

    Those that `--hours` adds have one too, and leave the first its row's id.
    """
    return row_id if takes == 1 and not take else f"{row_id}-take{take + 1}"


def turn_id(row_id: str, number: int) -> str:
    """The id of a dialogue's turn, counting from 1."""
    return f"{row_id}-turn{number}"


def segment_ids(row_id: str, texts: Iterable[str]) -> Iterator[str]:
    """The id of each part of a row, from its own text, so that editing one renames no other."""
    copies: Counter[str] = Counter()
    for text in texts:
        digest = hashlib.blake2b(text.encode(), digest_size=4).hexdigest()
        copies[digest] += 1
        yield f"{row_id}-{digest}" + f"-{copies[digest]}" * (copies[digest] > 1)


def _digest(utterance: Utterance) -> str:
    """Hash a row's content.

    Stored corpora depend on this formula. Empty columns and column order do not count.
    """
    given = {key: value for key, value in vars(utterance).items() if value not in (None, "{}", {})}
    for position in ("line", "file", "in_document"):
        given.pop(position, None)
    extra = json.loads(given.pop("extra")) if "extra" in given else {}
    others = {key: value for key, value in extra.items() if value not in (None, "")}
    content = json.dumps([given, others], sort_keys=True)
    return hashlib.blake2b(content.encode(), digest_size=8).hexdigest()
