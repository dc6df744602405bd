"""Gives each speaker of a dialogue a voice of their own. Stored corpora depend on the choice."""

from collections.abc import Mapping, Sequence

from maya_batch.engines.base import Voice
from maya_batch.errors import InputError
from maya_batch.planning.pool import VoicePool
from maya_batch.wording import counted, listed


def cast(
    pools: Mapping[str, VoicePool], seed: int, row_id: str, takes: int
) -> list[dict[str, Voice]]:
    """For each take, a voice for each speaker from that speaker's pool, and no voice twice."""
    reach = 2 * len(pools)  # so many draws in a row hold a whole pool, or a voice for everyone
    draws = {
        speaker: pool.assign(seed, f"{row_id}/{speaker}/", takes + reach)
        for speaker, pool in pools.items()
    }
    return [
        _distinct({speaker: voices[take : take + reach] for speaker, voices in draws.items()})
        for take in range(takes)
    ]


def _distinct(choices: Mapping[str, Sequence[Voice]]) -> dict[str, Voice]:
    """Each speaker's first free choice. Where none is free, others move to make room."""
    played_by: dict[Voice, str] = {}

    def place(speaker: str, tried: set[Voice]) -> bool:
        for voice in sorted(choices[speaker], key=played_by.__contains__):
            if voice not in tried:
                tried.add(voice)
                if voice not in played_by or place(played_by[voice], tried):
                    played_by[voice] = speaker
                    return True
        return False

    for speaker in sorted(choices):
        tried: set[Voice] = set()
        if not place(speaker, tried):
            rivals = [other for voice, other in played_by.items() if voice in tried]
            raise InputError(
                f"the speakers {listed([*rivals, speaker], 8)} each need a voice of their own, and "
                f"have {counted(len(tried), 'voice')} between them "
                f"({listed(sorted(voice.name for voice in tried), 8)}). Give them more voices; "
                "for Piper, --model piper:A,B."
            )
    return {speaker: voice for voice, speaker in played_by.items()}
