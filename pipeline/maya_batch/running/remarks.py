"""Tells the user what was found and chosen for the device, and keeps it in the card."""

import threading
from collections.abc import Iterable
from dataclasses import replace

from maya_batch.corpus.files import writing_to
from maya_batch.corpus.locks import lock
from maya_batch.corpus.state import load_state, save_state
from maya_batch.resume.opening import OpenedJob
from maya_batch.running.log import RunLog
from maya_batch.wording import counted


class Remarks:
    """Says each notice and proof once in a run, and stores it once in a corpus."""

    def __init__(self, opened: OpenedJob, log: RunLog) -> None:
        self._opened, self._log = opened, log
        self._stored: set[str] = set()
        self._lock = threading.Lock()

    def add(self, notices: Iterable[str], proof: str | None = None) -> None:
        with self._lock:
            changes = [notice for notice in notices if notice not in self._stored]
            proofs = [proof] if proof and proof not in self._stored else []
            if new := [*changes, *proofs]:
                self._log.say_if_new("\n".join(new))
                self._store(changes, proofs)
                self._stored.update(new)

    def _store(self, changes: list[str], proofs: list[str]) -> None:
        layout, made = self._opened.layout, counted(len(self._opened.ledger.receipts()), "shard")
        with writing_to(layout.root), lock(layout, "state"):
            state = load_state(layout)
            known = {line.partition(": ")[2] for line in state.history}
            lines = (f"After {made}: {change}" for change in changes if change not in known)
            proved = tuple(dict.fromkeys([*state.proofs, *proofs]))
            save_state(layout, replace(state, history=(*state.history, *lines), proofs=proved))
