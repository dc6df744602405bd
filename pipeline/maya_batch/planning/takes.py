"""Makes the scripts of a row's takes: one script each, or for a dialogue one for each turn."""

import json
from dataclasses import replace
from typing import NamedTuple

from maya_batch.corpus.turns import Turn, with_turn
from maya_batch.engines.base import Voice
from maya_batch.job import Job
from maya_batch.manifest.dialogue import TypedTurn
from maya_batch.manifest.utterance import Utterance
from maya_batch.planning.identity import take_id, turn_id
from maya_batch.planning.prepared_text import PreparedText
from maya_batch.planning.voice_selection import VoiceSelector
from maya_batch.script import Script
from maya_batch.seeds import row_seed, stable_hash
from maya_batch.text.likeness import text_hash


class ReadyRow(NamedTuple):
    """A row with all that its takes share."""

    utterance: Utterance
    id: str
    texts: list[PreparedText]
    """Its own, or those of its turns."""

    @property
    def script_ids(self) -> list[str]:
        """The id of each text, before a take's suffix."""
        turns = range(1, len(self.utterance.turns or ()) + 1)
        return [turn_id(self.id, number) for number in turns] or [self.id]


def make_takes(ready: ReadyRow, count: int, job: Job, voices: VoiceSelector) -> list[list[Script]]:
    """The scripts of the first `count` takes. Raises `InputError` if it cannot give them voices."""
    row, langs = ready.utterance, [prepared.lang for prepared in ready.texts]
    chosen = voices.choose(row, ready.id, langs, count)
    ids = ready.script_ids
    digest = _script_digest(row.turns) if row.turns else ""
    return [
        [_script(ready, at, ids[at], take, voice, job, digest) for at, voice in enumerate(own)]
        for take, own in enumerate(chosen)
    ]


def _script_digest(turns: tuple[TypedTurn, ...]) -> str:
    return f"{stable_hash(*(text_hash(turn.text) for turn in turns)):016x}"


def _script(
    ready: ReadyRow, index: int, own_id: str, take: int, voice: Voice, job: Job, digest: str
) -> Script:
    row, prepared = ready.utterance, ready.texts[index]
    seed = row_seed(job.seed if row.seed is None else row.seed, own_id, take)
    return Script(
        id=take_id(own_id, take, job.takes),
        text=row.turns[index].text if row.turns else row.text,
        spoken_text=prepared.spoken_text,
        lang=prepared.lang,
        voice=voice,
        seed=seed if row.seed is None or take or row.turns else row.seed,
        pieces=prepared.pieces,
        sampling=replace(job.sampling, **row.sampling) if row.sampling else job.sampling,
        extra=_extra(ready, index, take, digest),
        line=row.line,
        typed_pieces=prepared.typed_pieces,
        model_pieces=prepared.model_pieces,
        own_readings=prepared.own_readings,
        locale=prepared.locale,
    )


def _extra(ready: ReadyRow, index: int, take: int, digest: str) -> str:
    extra, turns = ready.utterance.extra, ready.utterance.turns
    if not turns:
        return extra
    if others := turns[index].others:
        extra = json.dumps(json.loads(extra) | {"turn_extra": others})
    turn = Turn(ready.id, take + 1, index + 1, len(turns), turns[index].speaker, digest)
    return with_turn(extra, turn)
