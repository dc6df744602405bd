"""Resolves each utterance into the scripts that a run speaks. Needs no model files."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import replace

from maya_batch.engines.base import ModelInfo, Reference, Voice
from maya_batch.errors import InputError
from maya_batch.job import Job
from maya_batch.manifest import read_manifest, source_digest
from maya_batch.manifest.record import unit
from maya_batch.manifest.utterance import Utterance
from maya_batch.planning.estimate import RowEstimate, estimate_row
from maya_batch.planning.identity import IdRegistry, take_id
from maya_batch.planning.lexicon_file import read_lexicon
from maya_batch.planning.parallel import prepare_all
from maya_batch.planning.prepared_text import PreparedText, TextPreparer
from maya_batch.planning.report import format_findings
from maya_batch.planning.segmenting import segment_rows
from maya_batch.planning.summary import Summary
from maya_batch.planning.voice_selection import VoiceSelector
from maya_batch.script import BadRow, Script
from maya_batch.seeds import row_seed
from maya_batch.settings import SAMPLING_KEYS, values
from maya_batch.settings.table import SETTINGS
from maya_batch.wording import counted, listed


class Planner:
    """Plans one job. Making it checks the settings against the model, and reads no rows."""

    def __init__(self, job: Job, info: ModelInfo) -> None:
        _check_settings(job, info)
        if not info.takes_instruction:
            job = replace(job, pass_through=(*job.pass_through, "instruction"))
        self._job, self._info = job, info
        self._selector = VoiceSelector(job, info)
        self._lexicon = read_lexicon(job.lexicon, info) if job.lexicon else []
        self.components: set[str] = set()
        """The model's optional weights that the rows read so far need."""
        self.summary = Summary(source=job.source)
        """What the latest call of `rows` has found so far."""

    @property
    def references(self) -> list[Reference]:
        """The clips that the job and the rows read so far name. `Reference.read` rechecks one."""
        return self._selector.clips.references

    @property
    def needs_speaker_encoder(self) -> bool:
        """Whether the speaker encoder is among the `components` needed so far."""
        return "speaker_encoder" in self.components

    def source_digest(self) -> str | None:
        """A digest that changes whenever the source does, or None. It does not cover clips."""
        return source_digest(self._job.source)

    def lexicon_digest(self) -> str | None:
        """A digest of the lexicon's entries, or None if there are none."""
        entries = json.dumps(self._lexicon).encode()
        return hashlib.sha256(entries).hexdigest() if self._lexicon else None

    def rows(self) -> Iterator[Script | BadRow]:
        """Each take of each good row, and each bad row, in order, from one pass over the source.

        Raises `InputError` for an error of the whole source, listing the bad rows found with it.
        Duplicate ids are such an error, raised at the end: nothing says which row to skip.
        """
        self.summary = summary = Summary(source=self._job.source)
        ids = IdRegistry(unit(self._job.source))
        rows = read_manifest(self._job, summary.warn)
        if self._job.segment:
            rows = segment_rows(rows, self._job, ids, summary.warn)
        preparer = TextPreparer(self._job, self._info, self._lexicon)
        try:
            for row, prepared in prepare_all(rows, preparer):
                outcome = ids.duplicate_id(row) or row
                if isinstance(outcome, Utterance):
                    yield from self._resolve(outcome, prepared, ids)
                else:
                    yield summary.add_bad(outcome)
        except InputError as error:
            raise self._refusal(str(error), type(error)) from error
        if ids.duplicate_ids:
            raise self._refusal(
                f"{counted(ids.duplicate_ids, 'duplicate id')}. Ids must be unique, even with "
                "--skip-bad-rows. To have them made up instead, name the column in --pass-through."
            )

    def estimate(self, script: Script) -> RowEstimate:
        """The expected size of one of the job's rows."""
        return estimate_row(script, self._job, self._info.sample_rate)

    def check(self) -> None:
        """After `rows`: raise `InputError`, listing every finding, if the job may not go on."""
        summary = self.summary
        if not summary.rows:
            raise self._refusal("no row can be spoken.")
        if summary.bad_rows and not self._job.skip_bad_rows:
            raise self._refusal(
                f"{counted(summary.bad_rows, 'bad row')}. Correct the source, "
                "or pass --skip-bad-rows to record them and go on."
            )

    def _refusal(self, reason: str, kind: type[InputError] = InputError) -> InputError:
        return kind(f"{reason}\n{format_findings(self.summary)}".rstrip())

    def _resolve(
        self, row: Utterance, prepared: PreparedText, ids: IdRegistry
    ) -> Iterator[Script | BadRow]:
        row_id = ids.generate_id(row) if row.id is None else row.id
        problems = [prepared.problem] if prepared.problem else []
        try:
            voices = self._selector.choose(row, row_id, prepared.lang)
        except InputError as error:
            problems.append(str(error))
        problems += [
            _ignored(key, self._info) for key in row.sampling if key not in self._info.sampling
        ]
        if problems:
            problem = " ".join(problems)
            yield self.summary.add_bad(BadRow(row.line, problem, row.id, row.text, row.file))
            return
        for warning in prepared.warnings:
            self.summary.warn(warning, row.line, row.file)
        if prepared.unspoken:
            self.summary.add_unspoken(prepared.unspoken)
        if ids.duplicate_text(row.text, prepared.lang):
            self.summary.warn("duplicate text: an earlier row says the same.", row.line, row.file)
        self._note_components(voices)
        self._warn_of_unused_guidance(row, voices)
        for take, voice in enumerate(voices):
            script = self._script(row, prepared, row_id, take, voice)
            estimate = self.estimate(script)
            self.summary.add(script, estimate.seconds, estimate.disk_bytes)
            if not take:
                self.summary.offer_for_preview(script)
            yield script

    def _note_components(self, voices: list[Voice]) -> None:
        for component in self._info.components:
            if any(voice.reference and voice.mode in component.clone_modes for voice in voices):
                self.components.add(component.name)

    def _warn_of_unused_guidance(self, row: Utterance, voices: list[Voice]) -> None:
        modes = self._info.guidance_modes
        guided = row.sampling.get("guidance", self._job.sampling.guidance) not in (None, 0, 1)
        if guided and modes and any(voice.mode not in modes for voice in voices):
            needed = f"it needs one in mode {' or '.join(modes)}"
            warning = f"guidance has no effect on this voice: {needed}."
            self.summary.warn(warning, row.line, row.file)

    def _script(
        self, row: Utterance, prepared: PreparedText, row_id: str, take: int, voice: Voice
    ) -> Script:
        job = self._job
        return Script(
            id=take_id(row_id, take, job.takes),
            text=row.text,
            spoken_text=prepared.spoken_text,
            lang=prepared.lang,
            voice=voice,
            seed=self._seed(row.seed, row_id, take),
            pieces=prepared.pieces,
            sampling=replace(job.sampling, **row.sampling) if row.sampling else job.sampling,
            extra=row.extra,
            line=row.line,
            typed_pieces=prepared.typed_pieces,
            model_pieces=prepared.model_pieces,
            own_readings=prepared.own_readings,
            locale=prepared.locale,
        )

    def _seed(self, given: int | None, row_id: str, take: int) -> int:
        if given is None:
            return row_seed(self._job.seed, row_id, take)
        return row_seed(given, row_id, take) if take else given


def _check_settings(job: Job, info: ModelInfo) -> None:
    """Refuse each setting that the model would ignore or does not offer."""
    info.check_precision(job.precision, job.where("precision"))
    problems = [
        _ignored(key, info, SETTINGS[key].flag)
        for key in SAMPLING_KEYS
        if getattr(job.sampling, key) is not None and key not in info.sampling
    ]
    described = job.instruction or any(voice.instruction for voice in job.voices)
    if described and not info.takes_instruction:
        problems.append(f"{info.name} takes no instruction. Leave it out, or use another model.")
    langs = {
        "--lang": [job.lang] if job.lang else [],
        "asr_by_lang": job.asr_by_lang,
        "max_cer_by_lang": job.max_cer_by_lang,
        "langs": {lang for voice in job.voices for lang in voice.langs},
    }
    for setting, codes in langs.items():
        for code in codes:
            try:
                values.language(code, info.langs)
            except ValueError as error:
                problems.append(f"{setting} {error}.")
    if problems:
        raise InputError("\n".join(problems))


def _ignored(key: str, info: ModelInfo, spelling: str | None = None) -> str:
    obeyed = f" It takes {listed(info.sampling)}." if info.sampling else ""
    return f"{info.name} has no use for {spelling or key}: leave it out.{obeyed}"
