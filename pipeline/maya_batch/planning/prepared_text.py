"""Decides how a text is read aloud: its language, its three forms and its pieces."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from maya_batch.engines.base import ModelInfo
from maya_batch.job import Job
from maya_batch.manifest.dialogue import TypedTurn
from maya_batch.manifest.utterance import SPEAKABLE
from maya_batch.settings import values
from maya_batch.text.alignment import Alignment
from maya_batch.text.languages import (
    ENGLISH_LOCALES,
    LANGS,
    detect_lang,
    fits_script,
    parse_locale,
)
from maya_batch.text.locale_check import depends_on_locale
from maya_batch.text.normalise import normalise
from maya_batch.text.prompt_syntax import strip_reserved
from maya_batch.text.readings import Reading, TextReader, for_model, splits_a_respelling
from maya_batch.text.split import character_limit, piece_spans
from maya_batch.text.unspoken import unspoken
from maya_batch.text.user_lexicon import Entry
from maya_batch.wording import listed, quoted

_SHORT_CHARS = 12  # under a second of speech
_DIGIT = re.compile(r"\d")
_SAME_SCRIPT = {"en": "romanised text", "hi": "Marathi", "bn": "Assamese"}
_SAY_WHICH = "Give --lang or a lang column."
_INDIAN_ENGLISH = (
    "plain en is Indian English: large numbers are said in lakhs and crores, and dates are read "
    "day first. For millions, make the language en-US or en-GB; to keep this, en-IN."
)
_UNMATCHED_PIECE = (
    "a piece ends where the typed text cannot be matched with the spoken one, so that piece's "
    "text is its spoken text."
)


class PreparedText(NamedTuple):
    """How a text will be said, or the `problem` that keeps it from being said. See `Script`."""

    lang: str = ""
    spoken_text: str = ""
    pieces: tuple[str, ...] = ()
    typed_pieces: tuple[str, ...] = ()
    model_pieces: tuple[str, ...] = ()
    own_readings: tuple[str, ...] = ()
    locale: str | None = None
    unspoken: Sequence[str] = ()
    warnings: Sequence[str] = ()
    problem: str | None = None


class _BadText(Exception):
    """A text cannot be spoken. The message gives the cause and the fix."""


def control_tokens(info: ModelInfo) -> re.Pattern[str]:
    """Finds the model's reserved strings, and anything written `<|like_this|>`."""
    return re.compile("|".join([r"<\|[^\s<>|]{1,64}\|>", *map(re.escape, info.reserved)]))


class TextPreparer:
    """Prepares each text by itself, so that copies in several processes can share a manifest."""

    def __init__(self, job: Job, info: ModelInfo, lexicon: Sequence[Entry] = ()) -> None:
        self._job, self._info = job, info
        self._control_tokens = control_tokens(info)
        self._reader = TextReader(lexicon)

    def __call__(self, text: str, declared: str | None, given: str | None = None) -> PreparedText:
        """Prepare `text`. Its language is `declared`, else the job's, else its script's.

        `given` is the user's own spoken form of it.
        """
        try:
            return self._prepare(text, declared or self._job.locale or self._job.lang, given)
        except _BadText as error:
            return PreparedText(problem=str(error))

    def with_shared_language(
        self, turns: Sequence[TypedTurn], texts: list[PreparedText]
    ) -> list[PreparedText]:
        """`texts`, with a turn such as "250" in the language of the last one that shows its own."""
        shown = [
            prepared.lang if turn.lang or any(map(str.isalpha, turn.text)) else ""
            for turn, prepared in zip(turns, texts, strict=True)
        ]
        lang, settled = next(filter(None, shown), ""), []
        for turn, prepared, own in zip(turns, texts, shown, strict=True):
            lang = own or lang
            settled.append(prepared if own or prepared.problem else self(turn.text, lang or None))
        return settled

    def _prepare(self, text: str, declared: str | None, given: str | None) -> PreparedText:
        warnings: list[str] = []
        lang = self._declared(text, declared, warnings) if declared else self._guess(text, warnings)
        locale = parse_locale(declared) if declared and declared != lang else None
        if token := self._control_tokens.search(f"{text} {given}" if given else text):
            raise _BadText(f"the text holds the reserved token {quoted(token[0])}. Remove it.")
        spelt_out = self._job.normalize and lang in LANGS and not given
        langs = (locale, lang) if locale else (lang,)
        spell = partial(self._spell, langs[0] if spelt_out else None)
        read = partial(self._reader.read, langs=langs, normalise=spell)
        reading = self._reader.respell(spell(given), langs) if given else read(text)
        warnings += _judge(reading, spelt_out)
        if spelt_out and lang == "en" and not locale and depends_on_locale(text):
            warnings.append(_INDIAN_ENGLISH)
        spans, typed = self._cut(text, reading, lang, None if given else read)
        spoken = reading.spoken_text
        pieces = tuple(spoken[start:end] for start, end in spans)
        if None in typed:
            warnings.append(_UNMATCHED_PIECE)
        model_pieces = tuple(self._for_model(reading, span, lang) for span in spans)
        return PreparedText(
            lang,
            spoken,
            pieces,
            tuple(own or piece for own, piece in zip(typed, pieces, strict=False)),
            () if model_pieces == pieces else model_pieces,
            (given, *reading.changes) if given else reading.changes,
            locale if spelt_out and locale in ENGLISH_LOCALES and _DIGIT.search(text) else None,
            _unspoken(given or text, reading, lang),
            warnings,
        )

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

    def _spell(self, lang: str | None, text: str) -> str:
        """`text` normalised in `lang`, if one is given, and with no prompt syntax of the model."""
        spoken = normalise(text, lang) if lang else text
        if self._info.escape_text:
            spoken = self._info.escape_text(spoken)
        return strip_reserved(spoken, self._info.reserved).strip()

    def _cut(
        self, text: str, reading: Reading, lang: str, read: Callable[[str], Reading] | None
    ) -> tuple[list[tuple[int, int]], list[str | None]]:
        """Each piece's place in the spoken text and, if it is cut, what was typed for each."""
        spoken, seconds = reading.spoken_text, self._job.piece_seconds
        if not seconds or len(spoken) <= (limit := character_limit(lang, seconds)):
            return [(0, len(spoken))], []
        alignment = Alignment(text, spoken, read and (lambda part: read(part).spoken_text))

        def suits(cut: int) -> bool:
            return alignment.typed_offset(cut) is not None and not splits_a_respelling(reading, cut)

        spans = piece_spans(spoken, lang, limit, suits)
        return spans, [alignment.typed_part(*span) for span in spans]

    def _for_model(self, reading: Reading, span: tuple[int, int], lang: str) -> str:
        if reading.respellings:
            text = self._spell(None, for_model(reading, *span))
        else:
            text = reading.spoken_text[slice(*span)]
        respell = self._info.respell
        return respell(text, lang) if respell and self._job.normalize else text


def _judge(reading: Reading, spelt_out: bool) -> list[str]:
    """The warnings about a spoken text. Raises `_BadText` if there is nothing in it."""
    spoken = reading.spoken_text
    if not (SPEAKABLE.search(spoken) or reading.respellings):
        raise _BadText("the text has nothing to speak once it is cleaned. Remove the row.")
    warnings = [
        f"the lexicon's say for {quoted(written)} is not used, as those words are not in the "
        "spoken text. Give that entry a spoken form too."
        for written in reading.unused
    ]
    if not spelt_out and _DIGIT.search(spoken):
        warnings.append("digits are not spelt out, so the audio may not match the text.")
    if len(spoken) < _SHORT_CHARS:
        warnings.append("the text is very short, and a voice may drift on so little.")
    return warnings


def _unspoken(text: str, reading: Reading, lang: str) -> list[str]:
    """The symbols and units that neither the normaliser nor the lexicon has words for."""
    found = unspoken(reading.mended_text or text, reading.spoken_text, lang)
    if not (found and reading.changes):
        return found
    respelt = {reading.spoken_text[start:end] for start, end, _ in reading.respellings}
    return [each for each in found if each in text and each not in respelt]
