"""A job's source, read at most once and only if the frozen plan cannot stand for it."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from maya_batch.corpus.frozen import digest_of, voice_identity
from maya_batch.corpus.layout import SKIPPED_FILE, CorpusLayout
from maya_batch.corpus.shard_file import ShardFile
from maya_batch.corpus.state import Plan, ReferenceFile
from maya_batch.engines.base import ModelInfo
from maya_batch.job import Job
from maya_batch.manifest.documents.markdown import MARKDOWN_SUFFIXES
from maya_batch.manifest.record import UnsureLayoutError, place
from maya_batch.planning import Planner, format_findings
from maya_batch.planning.hours import Standing
from maya_batch.resume.bound_settings import settings_of
from maya_batch.resume.spool import Spool
from maya_batch.settings import uncompressed_name
from maya_batch.settings.table import ADDED_KEYS, FIXED_DEFAULT, ROWS, keys_with
from maya_batch.text.languages import ENGLISH_LOCALES

_FIRST_READING = (
    "An earlier version began this corpus. It spoke the last field of a list with pipes, as "
    "--source-format ljspeech does, and other lines whole, as --source-format text does. If its "
    "rows are right, pass that flag to keep them."
)


class Source:
    """Plans the rows of a job when they are first asked for. Close it afterwards.

    `version` is the format of the corpus.
    """

    def __init__(
        self,
        job: Job,
        info: ModelInfo,
        layout: CorpusLayout,
        say: Callable[[str], None],
        version: int,
        standing: Standing,
    ) -> None:
        self._name, self._layout, self._say, self._version = job.source, layout, say, version
        self._planner = Planner(_as_first_read(job) if version == 1 else job, info, standing)
        self._may_grow = standing.kept is not None
        self._spool: Spool | None = None
        self.key = _source_key(job, self._planner.source_digest(), self._planner.lexicon_digest())
        """A digest of all that planning reads, apart from the clips that rows name."""

    def matches(self, plan: Plan) -> bool:
        """Whether reading the source could only give `plan` again."""
        skipped = self._layout.root / SKIPPED_FILE
        return (
            self.key is not None
            and not self._may_grow
            and self.key == plan.source
            and not (plan.skipped and ShardFile(SKIPPED_FILE, skipped, plan.skipped).problem())
            and all(_is_untouched(Path(path), clip) for path, clip in plan.clips.items())
        )

    def read(self) -> Spool:
        """Every planned row. The first call may take minutes, and raises for a bad source."""
        if self._spool is None:
            self._say(f"Reading {place(self._name)}")
            self._spool = Spool(self._layout.root)
            try:
                self._spool.fill(self._planner)
            except UnsureLayoutError as error:
                if self._version > 1:
                    raise
                raise UnsureLayoutError(f"{error}\n{_FIRST_READING}") from error
            if findings := format_findings(self._planner.summary):
                self._say(findings)
        return self._spool

    def close(self) -> None:
        if self._spool:
            self._spool.close()


def _as_first_read(job: Job) -> Job:
    """`job` as it began a corpus of format 1, when Markdown was plain text with a row a line."""
    is_markdown = uncompressed_name(job.source).suffix.lower() in MARKDOWN_SUFFIXES
    return replace(job, source_format=job.source_format or "text") if is_markdown else job


def _source_key(job: Job, source_digest: str | None, lexicon_digest: str | None) -> str | None:
    if source_digest is None:
        return None
    unread = keys_with(FIXED_DEFAULT)
    settings = {key: value for key, value in settings_of(job).items() if key not in unread}
    apart = {*ADDED_KEYS, "clips"}  # the clips are in `voices`
    reading = [getattr(job, key) for key in keys_with(ROWS) if key not in apart]
    added = {key: getattr(job, key) for key in sorted(ADDED_KEYS.difference(unread))}
    added["lexicon"] = lexicon_digest
    added["locale"] = job.locale if job.locale in ENGLISH_LOCALES else None
    settings |= {key: value for key, value in added.items() if value}
    voices = [(voice_identity(voice), voice.langs) for voice in job.voices]
    return digest_of([source_digest, json.dumps([settings, reading, voices])])


def _is_untouched(path: Path, clip: ReferenceFile) -> bool:
    try:
        status = path.stat()
    except OSError:
        return False
    return (status.st_size, status.st_mtime_ns) == (clip.size, clip.modified_ns)
