"""Checks the voices that are cloned, before any model loads."""

from dataclasses import replace
from pathlib import Path

from maya_batch.engines.base import ModelInfo, Reference, Voice
from maya_batch.errors import InputError
from maya_batch.job import Job
from maya_batch.planning.prepared_text import control_tokens
from maya_batch.settings import clones, values
from maya_batch.text.languages import detect_lang
from maya_batch.wording import listed, printable, quoted


class ReferenceClips:
    """The reference clips of one job. Each file is read and judged once."""

    def __init__(self, job: Job, info: ModelInfo) -> None:
        self._info, self._default_mode = info, job.clone_mode
        self._reserved = control_tokens(info)
        self._checked: dict[str, Reference | str] = {}
        if job.clone_mode:
            try:
                self._check_mode(job.clone_mode)
            except InputError as error:
                raise InputError(f"{job.where('clone_mode')}: {error}") from None

    @property
    def references(self) -> list[Reference]:
        """Every good clip met so far."""
        return [clip for clip in self._checked.values() if isinstance(clip, Reference)]

    def at(self, path: Path) -> Reference:
        """The clip at `path`, if a voice can be cloned from it."""
        if str(path) not in self._checked:
            self._checked[str(path)] = self._check(path)
        clip = self._checked[str(path)]
        if isinstance(clip, str):
            raise InputError(clip)
        return clip

    def resolve(self, voice: Voice) -> Voice:
        """A clone with its clip checked, and its mode and the clip's language decided."""
        assert voice.reference
        mode = voice.mode
        if mode == clones.DEFAULT_MODE:
            mode = self._default_mode or next(iter(self._info.clone_modes), mode)
        self._check_mode(mode)
        self.at(Path(voice.reference.path))
        clip = voice.reference
        if self._info.needs_transcript(mode):
            clip = self._transcribed(clip, mode)
        return replace(voice, mode=mode, reference=clip)

    def _check(self, path: Path) -> Reference | str:
        from maya_batch.engines.cloning.clip import read_clip  # loads the audio libraries

        try:
            clip = clones.reference(path, None, None)
            read_clip(clip)
        except InputError as error:
            return printable(str(error))
        return clip

    def _check_mode(self, mode: str) -> None:
        """Raise `InputError` unless the model can clone in `mode`."""
        name, modes = self._info.name, self._info.clone_modes
        if not modes:
            raise InputError(f"{name} cannot clone a voice. Use its own voices, or another model.")
        if mode not in modes:
            known = f"Its modes are {listed(modes)}."
            raise InputError(f"{name} cannot clone in mode {printable(mode[:60])}. {known}")

    def _transcribed(self, clip: Reference, mode: str) -> Reference:
        path = printable(clip.path)
        if not clip.text:
            others = [m for m in self._info.clone_modes if not self._info.needs_transcript(m)]
            other = f", or clone in mode {others[0]}" if others else ""
            raise InputError(
                f"{path}: mode {mode} needs this clip's exact transcript. "
                f"Give ref_text (in a folder of clips, a .txt of the same name){other}."
            )
        if token := self._reserved.search(clip.text):
            raise InputError(f"{path}: ref_text holds the reserved token {quoted(token[0])}.")
        lang = clip.lang or detect_lang(clip.text).lang
        if lang is None:
            raise InputError(f"{path}: the script of ref_text names no language. Give ref_lang.")
        try:
            return replace(clip, lang=values.language(lang, self._info.langs))
        except ValueError as error:
            raise InputError(f"{path}: ref_lang {error}.") from None
