"""What a pass over a source found: the size of the job, its problems and its warnings."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from maya_batch.planning.speed_record import Speed
from maya_batch.script import BadRow, Script

_PROBLEMS_KEPT = 200
_NEW_CAUSES_KEPT = 50
_LINES_KEPT = 5
_PREVIEW_ROWS = 3
_UNSPOKEN_KEPT = 10_000


@dataclass
class RowTotals:
    """Rows, and the speech expected of them."""

    rows: int = 0
    seconds: float = 0.0

    @property
    def hours(self) -> float:
        return self.seconds / 3600


@dataclass
class WarningRows:
    """The rows that one warning is about."""

    count: int = 0
    lines: list[int] = field(default_factory=list)
    """The first few."""
    files: list[str | None] = field(default_factory=list)
    """Where the source is a folder, the file of each line."""


@dataclass
class Summary(RowTotals):
    """The totals of a plan. Durations and disk space are estimates."""

    source: str = ""
    pieces: int = 0
    disk_bytes: int = 0
    by_lang: dict[str, RowTotals] = field(default_factory=lambda: defaultdict(RowTotals))
    by_voice: dict[str, RowTotals] = field(default_factory=lambda: defaultdict(RowTotals))
    bad_rows: int = 0
    problems: list[BadRow] = field(default_factory=list)
    """The first bad rows, then the first of each further cause; `bad_rows` counts them all."""
    warnings: dict[str, WarningRows] = field(default_factory=lambda: defaultdict(WarningRows))
    preview: list[Script] = field(default_factory=list)
    """The first few good rows."""
    unspoken: Counter[str] = field(default_factory=Counter)
    """How often each symbol or unknown unit is left without words: candidates for a lexicon."""
    by_lang_and_voice: dict[tuple[str, str], RowTotals] = field(
        default_factory=lambda: defaultdict(RowTotals)
    )
    speed: Speed | None = None
    """That of the last such run on this machine."""

    @property
    def run_seconds(self) -> float | None:
        """How long the job would take at that `speed`."""
        return self.seconds / self.speed.audio_seconds_per_second if self.speed else None

    def add(self, script: Script, seconds: float, disk_bytes: int) -> None:
        """Count a good row."""
        self.pieces += len(script.pieces)
        self.disk_bytes += disk_bytes
        lang, voice = script.lang, script.voice.name
        both = self.by_lang_and_voice[lang, voice]
        for tally in (self, self.by_lang[lang], self.by_voice[voice], both):
            tally.rows += 1
            tally.seconds += seconds

    def offer_for_preview(self, script: Script) -> None:
        """Keep a row if it is one of the first few."""
        if len(self.preview) < _PREVIEW_ROWS:
            self.preview.append(script)

    def add_unspoken(self, found: Iterable[str]) -> None:
        """Count what a row leaves unspoken. After very many kinds, new ones are not counted."""
        room = len(self.unspoken) < _UNSPOKEN_KEPT
        self.unspoken.update(each for each in found if room or each in self.unspoken)

    def add_bad(self, row: BadRow) -> BadRow:
        """Count a bad row, and hand it back."""
        self.bad_rows += 1
        kept = len(self.problems)
        if kept < _PROBLEMS_KEPT or (
            kept < _PROBLEMS_KEPT + _NEW_CAUSES_KEPT
            and all(row.problem != other.problem for other in self.problems)
        ):
            self.problems.append(BadRow(row.line, row.problem, row.id, file=row.file))
        return row

    def warn(self, message: str, line: int | None = None, file: str | None = None) -> None:
        """Record a warning about a row, or with no `line`, about the whole source."""
        warning = self.warnings[message]
        if line is not None:
            warning.count += 1
            if len(warning.lines) < _LINES_KEPT:
                warning.lines.append(line)
                warning.files.append(file)
