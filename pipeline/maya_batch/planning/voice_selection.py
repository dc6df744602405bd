"""Decides who speaks each row: a named voice, a draw from a pool, or a clone."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from maya_batch.engines.base import COMMON_CLONE_MODES, ModelInfo, Voice
from maya_batch.errors import InputError
from maya_batch.job import Job
from maya_batch.manifest import source_folder
from maya_batch.manifest.utterance import Utterance
from maya_batch.planning.casting import cast
from maya_batch.planning.clips import ReferenceClips
from maya_batch.planning.pool import VoicePool
from maya_batch.settings import clones, values
from maya_batch.settings.files import locate
from maya_batch.wording import did_you_mean, listed, quoted

AUTO = "auto"


class VoiceSelector:
    """The voices open to a job. Raises `InputError` for one that the model cannot use."""

    def __init__(self, job: Job, info: ModelInfo) -> None:
        self._job, self._info = job, info
        self._folder = source_folder(job.source)
        self.clips = ReferenceClips(job, info)
        self.voices = {voice.name: voice for voice in info.voices}
        """The model's voices, then the job's own, by name."""
        self._own = self._add_job_voices(job.voices)
        self._pool = lru_cache(maxsize=1024)(self._make_pool)
        self._clone = lru_cache(maxsize=1024)(self._make_clone)
        if job.voice.casefold() != AUTO:
            self._pool(job.voice, "")  # a mistyped --voice is one error, not one for each row
        for lang, pool in job.voice_by_lang.items():
            try:
                self._pool(pool, lang)
            except InputError as error:
                raise InputError(f"{job.where('voice_by_lang')} for {lang}: {error}") from None

    def choose(
        self, row: Utterance, row_id: str, langs: Sequence[str], takes: int
    ) -> list[list[Voice]]:
        """For each take, the voice of the row's text or of each turn. `langs` has theirs."""
        self._check_mode_column(row.clone_mode)
        if row.turns:
            casts = cast(self._speaker_pools(row, langs), self._job.seed, row_id, takes)
            chosen = [[voices[turn.speaker] for turn in row.turns] for voices in casts]
        elif row.ref_audio:
            clip = row.ref_audio, row.ref_text, row.ref_lang
            chosen = [[self._clone(*clip, row.voice, row.clone_mode)]] * takes
        elif row.ref_text or row.ref_lang:
            raise InputError("ref_text and ref_lang describe a clip, and ref_audio names none.")
        else:
            pool = self._pool_for(row.voice, langs[0])
            chosen = [[voice] for voice in pool.assign(self._job.seed, row_id, takes)]
        if self._info.voices_keep_to_langs:
            for voices in chosen:
                _check_languages(voices, langs)
        if row.instruction or self._job.instruction:
            return [[self._instructed(voice, row) for voice in voices] for voices in chosen]
        return chosen

    def _instructed(self, voice: Voice, row: Utterance) -> Voice:
        instruction = row.instruction or voice.instruction or self._job.instruction
        return replace(voice, instruction=instruction)

    def _pool_for(self, given: str | None, lang: str) -> VoicePool:
        return self._pool(given or self._job.voice_by_lang.get(lang) or self._job.voice, lang)

    def _speaker_pools(self, row: Utterance, langs: Sequence[str]) -> dict[str, VoicePool]:
        """Each speaker's pool: the one that a turn names, else that of their first language."""
        assert row.turns
        named: dict[str, str] = {}
        first_langs: dict[str, str] = {}
        for number, (turn, lang) in enumerate(zip(row.turns, langs, strict=True), 1):
            first_langs.setdefault(turn.speaker, lang)
            earlier = named.setdefault(turn.speaker, turn.voice) if turn.voice else ""
            if turn.voice and earlier.casefold() != turn.voice.casefold():
                raise InputError(
                    f"turn {number} gives {quoted(turn.speaker)} the voice {quoted(turn.voice)}, "
                    f"and an earlier turn {quoted(earlier)}. A speaker keeps one voice."
                )
        return {
            speaker: self._pool_for(named.get(speaker) or row.voice, lang)
            for speaker, lang in first_langs.items()
        }

    def _check_mode_column(self, mode: str | None) -> None:
        """Refuse a mistyped mode. A row with no clip may keep one meant for another model."""
        modes = self._info.clone_modes
        if mode and mode not in (*modes, *COMMON_CLONE_MODES):
            known = f" Its modes are {listed(modes)}." if modes else ""
            raise InputError(
                f"clone_mode {quoted(mode)} is not a mode of {self._info.name}.{known} "
                "Correct it, or leave it empty for the default."
            )

    def _add_job_voices(self, voices: tuple[Voice, ...]) -> list[Voice]:
        added, problems = [], []
        for voice in voices:
            try:
                self._check_name(voice.name)
                added.append(self.clips.resolve(voice) if voice.reference else voice)
                self.voices[voice.name] = added[-1]
            except InputError as error:
                in_a_table = voice.mode != clones.DEFAULT_MODE and "voices" in self._job.origins
                where = f"{self._job.where('voices')}: " if in_a_table else ""
                problems.append(f"{where}voice {quoted(voice.name)}: {error}")
        if problems:
            raise InputError("\n".join(problems))
        return added

    def _check_name(self, name: str) -> None:
        if name in self.voices or name.casefold() == AUTO:
            raise InputError(f"another voice is called {quoted(name)}. Give this one another name.")

    def _make_clone(
        self, path: str, text: str | None, lang: str | None, name: str | None, mode: str | None
    ) -> Voice:
        clip = replace(self.clips.at(locate(path, self._folder)), text=text, lang=lang)
        name = name or f"{Path(path).stem}-{clip.sha256[:8]}"
        self._check_name(name)
        return self.clips.resolve(Voice(name, mode=mode or clones.DEFAULT_MODE, reference=clip))

    def _make_pool(self, pool: str, lang: str) -> VoicePool:
        if pool.casefold() == AUTO:
            return VoicePool((voice, 1) for voice in self.auto(lang))
        try:
            weights = {pool: 1.0} if pool in self.voices else values.pool_weights(pool)
        except ValueError as error:
            raise InputError(f"the voice pool {error}.") from None
        found = {self._find(name): weight for name, weight in weights.items()}
        if len(found) < len(weights):
            raise InputError(f"the voice pool {quoted(pool)} names one voice twice.")
        return VoicePool(found.items())

    def auto(self, lang: str) -> list[Voice]:
        """The voices that `auto` spreads `lang` over. A job that defines voices means those."""
        if self._own:
            return [v for v in self._own if lang in v.langs or not v.langs] or self._own
        voices = self._info.voices
        if not voices:
            raise InputError(f"{self._info.name} lists no voices. Name one with --voice.")
        named = [voice for voice in voices if voice.mode != "plain"]
        return [voice for voice in voices if lang in voice.langs] or named or list(voices)

    def _find(self, name: str) -> Voice:
        if name in self.voices:
            return self.voices[name]
        alike = [known for known in self.voices if known.casefold() == name.casefold()]
        if len(alike) == 1:
            return self.voices[alike[0]]
        if alike:
            raise InputError(f"the voice {quoted(name)} could be {listed(alike)}. Match the case.")
        if self._info.open_voices:
            return Voice(name)
        advice = did_you_mean(name, self.voices) or (
            f" The voices are {listed(self.voices, 5)}. If a column's values are not meant as "
            "voices, name it in --pass-through."
        )
        raise InputError(f"there is no voice {quoted(name)}.{advice}")


def _check_languages(voices: Sequence[Voice], langs: Sequence[str]) -> None:
    for voice, lang in zip(voices, langs, strict=True):
        if lang and voice.langs and lang not in voice.langs:
            advice = (
                "Keep each speaker to the language of their voice"
                if voices[1:]
                else "Give it a voice of that language, as --voice auto does"
            )
            raise InputError(
                f"the voice {quoted(voice.name)} speaks only {listed(voice.langs)}, and is given "
                f"a text in {lang}. {advice}."
            )
