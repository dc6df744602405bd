"""Which clips an export leaves out, and why."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import compress

from maya_batch.errors import InputError
from maya_batch.exporting.clip import Clip
from maya_batch.exporting.dialogue import Dialogue
from maya_batch.exporting.labels import is_only_words, label_of
from maya_batch.exporting.options import DIALOGUE_FORMATS, ExportOptions, flag
from maya_batch.text.languages import parse_lang
from maya_batch.wording import did_you_mean, listed, quoted

MISSING_TURN = "a missing turn"
HALF_EDITED = "a half-made edit"
SILENT_TURN = "a silent turn"
NO_DIALOGUE = "not being in a dialogue"
NO_WORD_TIMES = "having no word times"

_UNCHECKED = "--unchecked drop"
_SHORTEST_SECONDS = 0.001  # a run with --no-checks can keep an empty piece
_ROUNDING_SECONDS = 0.01  # more than cutting and resampling can take off a clip


def filters_in_force(options: ExportOptions) -> list[str]:
    """The names of the filters that `options` ask for, in the order in which they apply."""
    names = [flag(key) for key in ("lang", "voice") if getattr(options, key)]
    names += ["--labels"] * bool(options.labels)
    names += [_UNCHECKED] * (options.unchecked == "drop")
    limits = ("max_cer", "min_seconds", "max_seconds")
    return names + [flag(key) for key in limits if getattr(options, key) is not None]


def refusal(clip: Clip | Dialogue, options: ExportOptions) -> str | None:
    """The first filter that refuses `clip`, of those that need none of its audio."""
    if isinstance(clip, Dialogue):
        return _dialogue_refusal(clip, options)
    return NO_DIALOGUE if options.format in DIALOGUE_FORMATS else _clip_refusal(clip, options)


def _dialogue_refusal(dialogue: Dialogue, options: ExportOptions) -> str | None:
    if not dialogue.is_whole:
        return MISSING_TURN
    if not dialogue.is_of_one_version:
        return HALF_EDITED
    for turn in dialogue.turns:
        if name := _clip_refusal(turn, options, may_be_wordless=True):
            return name
    if options.format != "moshi":
        return None
    main = list(compress(dialogue.turns, dialogue.are_main(options.main_speaker)))
    if not main:
        return "--main-speaker"
    untimed = (turn for turn in main if turn.words is None)  # "[laughs]" has no word to time
    return NO_WORD_TIMES if any(label_of(turn.spoken_text, "lower") for turn in untimed) else None


def _clip_refusal(clip: Clip, options: ExportOptions, may_be_wordless: bool = False) -> str | None:
    if options.lang and clip.row["lang"] not in options.lang:
        return "--lang"
    if options.voice and clip.row["voice"] not in options.voice:
        return "--voice"
    if clip.source_seconds < _SHORTEST_SECONDS:
        return "having no audio"
    label = clip.spoken_text
    if options.labels and not (is_only_words(label) or (may_be_wordless and not label)):
        return "--labels"
    if clip.cer is None:
        return _UNCHECKED if options.unchecked == "drop" else None
    return "--max-cer" if options.max_cer is not None and clip.cer > options.max_cer else None


def is_surely_too_long(clip: Clip, options: ExportOptions) -> bool:
    """Whether --max-seconds will refuse `clip`, so that hours of audio need not be decoded."""
    if options.max_seconds is None or options.trim_silence:
        return False
    return clip.source_seconds / clip.speed > options.max_seconds + _ROUNDING_SECONDS


def length_refusal(seconds: float, options: ExportOptions) -> str | None:
    """The filter that refuses a clip of this length, once it is trimmed and at its speed."""
    if options.min_seconds is not None and seconds < options.min_seconds:
        return "--min-seconds"
    if options.max_seconds is not None and seconds > options.max_seconds:
        return "--max-seconds"
    return None


def in_corpus_spelling(
    options: ExportOptions, langs: Collection[str], voices: Collection[str]
) -> ExportOptions:
    """`options` with its languages and voices as the corpus spells them. A typo is refused."""
    codes = [name if name in langs else parse_lang(name) or name for name in options.lang]
    return replace(
        options,
        lang=_among(langs, codes, "--lang"),
        voice=_among(voices, options.voice, "--voice"),
    )


def _among(present: Collection[str], names: Iterable[str], option: str) -> tuple[str, ...]:
    found = []
    for name in names:
        alike = [each for each in sorted(present) if each.casefold() == name.casefold()]
        if not alike:
            raise InputError(
                f"{option} {quoted(name)}: the corpus has no such rows."
                f"{did_you_mean(name, present)} It has {listed(sorted(present))}."
            )
        found += [name] if name in present else alike
    return tuple(found)
