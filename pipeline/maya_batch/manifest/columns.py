"""Which of a source's columns holds which field."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from maya_batch.job import Job
from maya_batch.manifest.record import SourceError
from maya_batch.settings import SAMPLING_KEYS
from maya_batch.wording import did_you_mean, listed, quoted

SPELLINGS: dict[str, tuple[str, ...]] = {
    "text": ("text", "sentence", "transcript", "transcription"),
    "id": ("id", "utt_id", "utterance_id"),
    "lang": ("lang", "language", "locale", "lang_code", "language_code"),
    "voice": ("voice", "speaker", "voice_name"),
    **{
        key: (key,)
        for key in ("seed", "ref_audio", "ref_text", "ref_lang", "clone_mode", "instruction")
    },
    **{key: (key,) for key in SAMPLING_KEYS},
}
"""Each field's column names. Where a source has several, the earliest here wins."""

_SEPARATORS = re.compile(r"[\s_\-\ufeff]+")


def fold(name: str) -> str:
    """A column's name without regard to case, padding or the way its words are joined."""
    return _SEPARATORS.sub("", name).casefold()


class Columns:
    """Matches column names to fields, by their usual spellings and the job's column flags."""

    def __init__(self, job: Job) -> None:
        chosen = {
            "text": job.text_column,
            "id": job.id_column,
            "lang": job.lang_column,
            "voice": job.voice_column,
            "spoken_text": job.spoken_column,
        }
        self.chosen = {field: name for field, name in chosen.items() if name}
        taken = {fold(name) for name in (*job.pass_through, *self.chosen.values())}
        self._spellings = {
            field: [name for name in map(fold, names) if name not in taken]
            for field, names in SPELLINGS.items()
        } | {field: [fold(name)] for field, name in self.chosen.items()}
        self._reads_turns = "turns" not in taken
        self.fields = lru_cache(maxsize=64)(self._fields)

    def _fields(self, names: tuple[str, ...]) -> dict[str, str]:
        """The column, among `names`, of each field that has one."""
        by_folded = {fold(name): name for name in reversed(names)}
        found = {
            field: by_folded[spelling]
            for field, spellings in self._spellings.items()
            for spelling in reversed(spellings)
            if spelling in by_folded
        }
        return found | {field: name for field, name in self.chosen.items() if name in names}

    def turns(self, names: Iterable[str]) -> str | None:
        """The column, among `names`, that holds a dialogue where a row has no text."""
        return next((name for name in names if self._reads_turns and fold(name) == "turns"), None)

    def conflicts(self, names: Collection[str]) -> Iterable[tuple[str, str, str]]:
        """The field, the column used and the one passed over, wherever two could hold a field."""
        for field, used in self.fields(tuple(names)).items():
            for name in names:
                repeated = re.sub(r" \(\d+\)$", "", name)
                if name != used and fold(repeated) in self._spellings[field]:
                    yield field, used, name

    def check(self, names: Collection[str]) -> None:
        """Refuse a source that has no text column, or lacks a column that a flag names."""
        found = self.fields(tuple(names))
        for field in (*["text"] * (not self.turns(names)), *self.chosen):
            if field not in found:
                raise self.not_found(names, field)

    def not_found(self, names: Collection[str], field: str = "text") -> SourceError:
        """The refusal of a source whose columns, `names`, do not hold `field`."""
        present = f"The columns are: {listed(names) or 'none'}."
        if name := self.chosen.get(field):
            flag = f"--{field.removesuffix('_text')}-column"
            missing = f"there is no column {quoted(name)} for {flag}."
            return SourceError(f"{missing}{did_you_mean(name, names)} {present}")
        return SourceError(
            f"no column is called text, sentence or transcript. {present} Name one with "
            "--text-column, add a header row, or pass --source-format text to speak every "
            "line whole."
        )
