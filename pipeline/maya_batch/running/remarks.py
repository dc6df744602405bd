"""Tells the user what was found and chosen for the device, and keeps it in the card."""

from collections.abc import Iterable
from dataclasses import replace

from maya_batch.corpus.files import writing_to
from maya_batch.corpus.locks import lock
from maya_batch.corpus.state import load_state, save_state
from maya_batch.resume.opening import OpenedJob
from maya_batch.running.log import RunLog
from maya_batch.wording import counted


def record_remarks(
    opened: OpenedJob, log: RunLog, notices: Iterable[str], proof: str | None = None
) -> None:
    """Say and store those of a worker's `notices`, and its `proof`, that this run has not said."""
    changes = [notice for notice in notices if not log.has_said(notice)]
    proofs = [proof] if proof and not log.has_said(proof) else []
    if not (changes or proofs):
        return
    log.say("\n".join([*changes, *proofs]))
    with writing_to(opened.layout.root), lock(opened.layout, "state"):
        state, made = load_state(opened.layout), counted(len(opened.ledger.receipts()), "shard")
        lines = (f"After {made}: {change}" for change in changes)
        history = (*state.history, *(line for line in lines if line not in state.history))
        proved = tuple(dict.fromkeys([*state.proofs, *proofs]))
        save_state(opened.layout, replace(state, history=history, proofs=proved))
