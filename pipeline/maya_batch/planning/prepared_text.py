"""Decides how a text is read aloud: its language, its spoken form and its pieces."""

import re
from typing import NamedTuple

from maya_batch.engines.base import ModelInfo
from maya_batch.job import Job
from maya_batch.manifest.utterance import SPEAKABLE
from maya_batch.settings import values
from maya_batch.text.languages import LANGS, detect_lang, fits_script
from maya_batch.text.normalise import normalise
from maya_batch.text.prompt_syntax import strip_reserved
from maya_batch.text.split import split_text
from maya_batch.wording import listed, quoted

_SHORT_CHARS = 12  # under a second of speech
_DIGIT = re.compile(r"\d")
_SAME_SCRIPT = {"en": "romanised text", "hi": "Marathi", "bn": "Assamese"}
_SAY_WHICH = "Give --lang or a lang column."


class PreparedText(NamedTuple):
    """How a text will be said, or the `problem` that keeps it from being said."""

    lang: str = ""
    spoken_text: str = ""
    pieces: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    problem: str | None = None


class _BadText(Exception):
    """A text cannot be spoken. The message gives the cause and the fix."""


def control_tokens(info: ModelInfo) -> re.Pattern[str]:
    """Finds the model's reserved strings, and anything written `<|like_this|>`."""
    return re.compile("|".join([r"<\|[^\s<>|]{1,64}\|>", *map(re.escape, info.reserved)]))


class TextPreparer:
    """Prepares each text by itself, so that copies in several processes can share a manifest."""

    def __init__(self, job: Job, info: ModelInfo) -> None:
        self._job, self._info = job, info
        self._control_tokens = control_tokens(info)

    def __call__(self, text: str, declared: str | None) -> PreparedText:
        """Prepare `text`. Its language is `declared`, else the job's, else its script's."""
        warnings: list[str] = []
        declared = declared or self._job.lang
        try:
            lang = (
                self._declared(text, declared, warnings)
                if declared
                else self._guess(text, warnings)
            )
            spoken = self._spoken(text, lang, warnings)
        except _BadText as error:
            return PreparedText(problem=str(error))
        pieces = split_text(spoken, lang, self._job.piece_seconds)
        return PreparedText(lang, spoken, tuple(pieces), tuple(warnings))

    def _declared(self, text: str, declared: str, warnings: list[str]) -> str:
        spoken = self._info.langs
        try:
            lang = declared if declared in spoken else values.language(declared, spoken)
        except ValueError as error:
            raise _BadText(f"{error}.") from None
        if not fits_script(text, lang):
            warnings.append(f"the text is not in the script of its language, {lang}.")
        return lang

    def _guess(self, text: str, warnings: list[str]) -> str:
        lang, ambiguous = detect_lang(text)
        spoken = self._info.langs
        if lang is None:
            raise _BadText(f"the text's script does not tell its language. {_SAY_WHICH}")
        if spoken and lang not in spoken:
            found = f"the text's script says {lang}, and the model speaks only {listed(spoken)}."
            raise _BadText(f"{found} Use another model, or remove the row.")
        if ambiguous and len(spoken) != 1:
            rival = _SAME_SCRIPT.get(lang, "another language")
            warning = f"no language is given and the script is ambiguous: read as {lang}"
            warnings.append(f"{warning}, but {rival} looks the same. {_SAY_WHICH}")
        return lang

    def _spoken(self, text: str, lang: str, warnings: list[str]) -> str:
        if token := self._control_tokens.search(text):
            raise _BadText(f"the text holds the reserved token {quoted(token[0])}. Remove it.")
        spelt_out = self._job.normalize and lang in LANGS
        spoken = normalise(text, lang) if spelt_out else text
        if self._info.escape_text:
            spoken = self._info.escape_text(spoken)
        spoken = strip_reserved(spoken, self._info.reserved).strip()
        if not SPEAKABLE.search(spoken):
            raise _BadText("the text has nothing to speak once it is cleaned. Remove the row.")
        if not spelt_out and _DIGIT.search(spoken):
            warnings.append("digits are not spelt out, so the audio may not match the text.")
        if len(spoken) < _SHORT_CHARS:
            warnings.append("the text is very short, and a voice may drift on so little.")
        return spoken
