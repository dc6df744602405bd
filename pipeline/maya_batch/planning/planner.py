"""Resolves each utterance into the scripts that a run speaks. Needs no model files."""

from collections.abc import Iterator
from dataclasses import replace

from maya_batch.engines.base import ModelInfo, Reference
from maya_batch.errors import InputError
from maya_batch.job import Job
from maya_batch.manifest import read_manifest, source_digest
from maya_batch.manifest.record import unit
from maya_batch.manifest.utterance import Utterance
from maya_batch.planning.casting import Cast
from maya_batch.planning.identity import Ids, take_id
from maya_batch.planning.reading import Reader
from maya_batch.planning.report import format_findings
from maya_batch.planning.summary import Summary
from maya_batch.script import BadRow, Script
from maya_batch.seeds import row_seed
from maya_batch.settings import SAMPLING_KEYS, values
from maya_batch.settings.table import SETTINGS
from maya_batch.text.length import FRAME_SECONDS, expected_frames
from maya_batch.wording import counted, listed, quoted

_FLAC_BYTES_PER_SAMPLE = 1.3  # speech keeps about two thirds of its 16 bits
_CODE_BYTES_PER_SECOND = 32 * 2 / FRAME_SECONDS


class Planner:
    """Plans one job. Making it checks the settings against the model, and reads no rows."""

    def __init__(self, job: Job, info: ModelInfo) -> None:
        _check_settings(job, info)
        if not getattr(info, "takes_instruction", False):
            job = replace(job, pass_through=(*job.pass_through, "instruction"))
        self._job, self._info = job, info
        self._cast = Cast(job, info)
        self.summary = Summary(source=job.source)
        """What the latest call of `rows` has found so far."""

    @property
    def references(self) -> list[Reference]:
        """The clips that the job and the rows read so far name. `Reference.read` rechecks one."""
        return self._cast.clips.references

    def source_digest(self) -> str | None:
        """Changes whenever the source does; None where that cannot be known. Not for clips."""
        return source_digest(self._job.source)

    def rows(self) -> Iterator[Script | BadRow]:
        """Each take of each good row, and each bad row, in order, from one pass over the source.

        Raises `InputError` for a fault of the whole source, listing the bad rows found with it.
        Duplicate ids are such a fault, raised at the end: nothing says which row to skip.
        """
        self.summary = summary = Summary(source=self._job.source)
        ids, reader = Ids(), Reader(self._job, self._info, summary)
        duplicates = 0
        try:
            for row in read_manifest(self._job, summary.warn):
                if row.id is not None and (earlier := ids.claim(row.id, row.line)):
                    where = f"{unit(self._job.source)} {earlier}"
                    problem = f"duplicate id: {where} already has {quoted(row.id)}. Change one."
                    row, duplicates = BadRow(row.line, problem), duplicates + 1
                outcome = row if isinstance(row, BadRow) else self._scripts(row, ids, reader)
                if isinstance(outcome, BadRow):
                    summary.add_bad(outcome)
                    yield outcome
                else:
                    yield from outcome
        except InputError as error:
            raise self._refusal(str(error)) from error
        if duplicates:
            raise self._refusal(
                f"{counted(duplicates, 'duplicate id')}. Ids must be unique, even with "
                "--skip-bad-rows. To have them made up instead, name the column in --pass-through."
            )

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

    def _refusal(self, reason: str) -> InputError:
        return InputError(f"{reason}\n{format_findings(self.summary)}".rstrip())

    def _scripts(self, row: Utterance, ids: Ids, reader: Reader) -> list[Script] | BadRow:
        job = self._job
        row_id = ids.make_up(row) if row.id is None else row.id
        problems = [
            _not_obeyed(key, self._info) for key in row.sampling if key not in self._info.sampling
        ]
        lang = ""
        try:
            lang = reader.language(row)
            spoken, pieces = reader.say(row, lang)
        except InputError as error:
            problems.append(str(error))
        try:
            voices = self._cast.choose(row, row_id, lang)
        except InputError as error:
            problems.append(str(error))
        if problems:
            return BadRow(row.line, " ".join(problems), row.id, row.text)
        sampling = replace(job.sampling, **row.sampling) if row.sampling else job.sampling
        scripts = [
            Script(
                id=take_id(row_id, take, job.takes),
                text=row.text,
                spoken_text=spoken,
                lang=lang,
                voice=voice,
                seed=self._seed(row.seed, row_id, take),
                pieces=pieces,
                sampling=sampling,
                extra=row.extra,
                line=row.line,
            )
            for take, voice in enumerate(voices)
        ]
        for script in scripts:
            self._count(script)
        return scripts

    def _seed(self, given: int | None, row_id: str, take: int) -> int:
        if given is None:
            return row_seed(self._job.seed, row_id, take)
        return row_seed(given, row_id, take) if take else given

    def _count(self, script: Script) -> None:
        job = self._job
        frames = sum(max(1.0, expected_frames(piece, script.lang)) for piece in script.pieces)
        speech = min(frames, job.max_frames or frames) * FRAME_SECONDS
        per_second = self._info.sample_rate * _FLAC_BYTES_PER_SAMPLE
        per_second += _CODE_BYTES_PER_SECOND * job.keep_codes
        seconds = speech + job.gap_seconds * (len(script.pieces) - 1)
        self.summary.add(script, seconds, int(speech * per_second) + len(script.extra))


def _check_settings(job: Job, info: ModelInfo) -> None:
    """Nothing that the user set may be ignored."""
    problems = [
        _not_obeyed(key, info, SETTINGS[key].flag)
        for key in SAMPLING_KEYS
        if getattr(job.sampling, key) is not None and key not in info.sampling
    ]
    described = job.instruction or any(voice.instruction for voice in job.voices)
    if described and not getattr(info, "takes_instruction", False):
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


def _not_obeyed(key: str, info: ModelInfo, spelling: str | None = None) -> str:
    obeyed = f" It takes {listed(info.sampling)}." if info.sampling else ""
    return f"{info.name} has no use for {spelling or key}: leave it out.{obeyed}"
