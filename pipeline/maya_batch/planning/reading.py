"""Decides how a row is read aloud: its language, its spoken form and its pieces."""

import re
from functools import lru_cache

from maya_batch.engines.base import ModelInfo
from maya_batch.errors import InputError
from maya_batch.job import Job
from maya_batch.manifest.utterance import SPEAKABLE, Utterance
from maya_batch.planning.summary import Summary
from maya_batch.settings import values
from maya_batch.text.languages import LANGS, detect_lang, fits_script
from maya_batch.text.normalise import disarm, normalise
from maya_batch.text.split import split_text
from maya_batch.wording import listed, quoted

_SHORT_CHARS = 12  # under a second of speech
_DIGIT = re.compile(r"\d")
_SAME_SCRIPT = {"en": "romanised text", "hi": "Marathi", "bn": "Assamese"}
_SAY_WHICH = "Give --lang or a lang column."


def control_tokens(info: ModelInfo) -> re.Pattern[str]:
    """Finds the model's reserved strings, and anything written `<|like_this|>`."""
    return re.compile("|".join([r"<\|[^\s<>|]{1,64}\|>", *map(re.escape, info.reserved)]))


class Reader:
    """Reads the rows of one pass, and notes in `summary` what looks doubtful.

    Its methods raise `InputError`, without the file or line, for a row that cannot be read.
    """

    def __init__(self, job: Job, info: ModelInfo, summary: Summary) -> None:
        self._job, self._info, self._warn = job, info, summary.warn
        self._reserved = control_tokens(info)
        self._code = lru_cache(maxsize=256)(lambda typed: values.language(typed, info.langs))
        self._seen: set[int] = set()

    def language(self, row: Utterance) -> str:
        """From the row, else the job, else the text's script."""
        declared = row.lang or self._job.lang
        if declared is None:
            return self._guess(row)
        try:
            lang = self._code(declared)
        except ValueError as error:
            raise InputError(f"{error}.") from None
        if not fits_script(row.text, lang):
            self._warn(f"the text is not in the script of its language, {lang}.", row.line)
        return lang

    def say(self, row: Utterance, lang: str) -> tuple[str, tuple[str, ...]]:
        """The spoken text, and its pieces."""
        if token := self._reserved.search(row.text):
            raise InputError(f"the text holds the reserved token {quoted(token[0])}. Remove it.")
        spelt_out = self._job.normalize and lang in LANGS
        spoken = disarm(normalise(row.text, lang) if spelt_out else row.text, self._info.reserved)
        spoken = spoken.strip()
        if not SPEAKABLE.search(spoken):
            raise InputError("the text has nothing to speak once it is cleaned. Remove the row.")
        if not spelt_out and _DIGIT.search(spoken):
            self._warn("digits are not spelt out, so the audio may not match the text.", row.line)
        if len(spoken) < _SHORT_CHARS:
            self._warn("the text is very short, and a voice may drift on so little.", row.line)
        known = len(self._seen)
        self._seen.add(hash((lang, row.text)))
        if len(self._seen) == known:
            self._warn("duplicate text: an earlier row says the same.", row.line)
        return spoken, tuple(split_text(spoken, lang, self._job.piece_seconds))

    def _guess(self, row: Utterance) -> str:
        lang, ambiguous = detect_lang(row.text)
        spoken = self._info.langs
        if lang is None:
            raise InputError(f"the text's script does not tell its language. {_SAY_WHICH}")
        if spoken and lang not in spoken:
            found = f"the text's script says {lang}, and the model speaks only {listed(spoken)}."
            raise InputError(f"{found} Use another model, or remove the row.")
        if ambiguous and len(spoken) != 1:
            rival = _SAME_SCRIPT.get(lang, "another language")
            doubt = f"no language is given and the script is ambiguous: read as {lang}"
            self._warn(f"{doubt}, but {rival} looks the same. {_SAY_WHICH}", row.line)
        return lang
