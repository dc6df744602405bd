"""Times of day."""

from bisect import bisect

import regex

from maya_batch.text.lexicon import Lexicon
from maya_batch.text.number_words import attach, cardinal, follow, singular
from maya_batch.text.numeric.context import (
    FAR_WORDS,
    is_counted,
    word_after,
    words_after,
    words_before,
)
from maya_batch.text.numeric.rule import DASH, Match, Needs, Rule, suffix_pattern
from maya_batch.text.patterns import ABBREVIATION_DOT, LETTER, WORD_END, any_of

_DAY_PART_STARTS = (4, 12, 16, 20)
_CLOCK = regex.compile(r"[0-9]{1,2}(?:[.:][0-5][0-9])?(?!\.?[0-9])")
_MINUTE_STEM = 4
_LONGEST_PARTICLE = 3  # as in "सुबह के 6.45" and "सुबह ठीक 6.45"


def rules(words: Lexicon) -> list[Rule]:
    """The rules for times: with a.m. or p.m., with a colon, or with a dot and a cue."""
    hour12, hour24 = "(?:1[0-2]|0?[1-9])", "(?P<hour>2[0-4]|[01]?[0-9])"
    minute, second = "(?P<minute>[0-5][0-9])", "(?::(?P<second>[0-5][0-9]))?"
    half = rf" ?(?P<half>[AaPp])(?:[Mm]{WORD_END}(?![0-9])|\. ?[Mm]{WORD_END}{ABBREVIATION_DOT})"
    oclock = rf" ?(?P<oclock>{any_of(words.oclock_words)}{LETTER}*+)"
    minutes = any_of([] if words.lang == "en" else [words.clock.split()[-1][:_MINUTE_STEM]])
    ending = rf"(?:{oclock}|(?<=[.:]..) (?P<minutes>{minutes}{LETTER}*+))?{suffix_pattern(words)}"
    military = rf"(?<=[0-9]{{2}}[:.][0-9]{{2}}) ?(?:hrs|hours){WORD_END}"
    to = rf"(?: ?{DASH} ?|{any_of([words.links.range])})"
    marked_end = (
        rf"{to}[0-9]{{1,2}}(?:[.:][0-5][0-9])? ?(?:[AaPp]\.?[Mm]\b|{any_of(words.oclock_words)})"
    )
    return [
        Rule(
            rf"(?:(?P<from>{hour12}){to})?(?P<hour>{hour12})(?:[:.]{minute}{second})?{half}{ending}",
            _time,
        ),
        Rule(
            rf"{hour24}:{minute}{second}(?![0-9]|:[0-9])(?:{half}|{military})?{ending}",
            _time,
            Needs.MORE_DIGITS,
        ),
        Rule(
            rf"{hour24}\.{minute}(?![0-9%°A-Za-z]|\.[0-9])(?P<ranged>(?={marked_end}))?"
            rf"(?:(?<=(?:at|from|by|to) [0-9.]++)(?P<military>{military}))?{ending}",
            _dotted_time,
            Needs.MORE_DIGITS,
        ),
    ]


def _dotted_time(match: Match, words: Lexicon) -> str | None:
    """Say a time that is written with a dot, if the words around show that it is no decimal."""
    if match["oclock"]:  # in some languages that word also means hours, as a length of time
        is_time = not match["oclock"].startswith(words.links.hour) or _has_day_part(match, words)
    elif match["military"] or match["ranged"] is not None:
        is_time = True
    else:
        is_amount = is_counted(match, words) or word_after(match).startswith(words.unit_stems)
        is_time = not is_amount and _has_time_cue(match, words)
    return _time(match, words) if is_time else None


def _has_time_cue(match: Match, words: Lexicon) -> bool:
    before, after = words_before(match, words, FAR_WORDS), words_after(match)
    for skipped in (1, 2):  # the first time of a range, and perhaps a word for "to"
        if len(before) > skipped and _CLOCK.match(before[skipped - 1]):
            before = before[skipped:]
            break
    nearest, earlier, *_ = [*before, "", ""]
    is_particle = len(nearest) <= _LONGEST_PARTICLE or nearest in words.count_cues
    if _is_day_part(nearest, words) or (is_particle and _is_day_part(earlier, words)):
        return True
    if words.time_cues.among(after[:1]):
        return True
    return nearest in words.time_leads and words.time_cues.among(before + after)


def _time(match: Match, words: Lexicon) -> str:
    parts = match.groupdict("")
    hour, minute = int(parts["hour"]), int(parts["minute"] or 0)
    half = parts.get("half", "").lower()
    if words.lang == "en":
        spoken = _english_clock(hour, minute, half, words)
    else:
        spoken = _indian_clock(hour, minute, parts["oclock"], words)
    if minute and parts["minutes"]:  # the writer's own word for minutes, with its ending
        spoken = f"{spoken.rpartition(' ')[0]} {parts['minutes']}"
    if second := int(parts.get("second") or 0):
        pattern = singular(words.seconds, words) if second == 1 else words.seconds
        spoken += " " + pattern.format(cardinal(second, words))
    if first := int(parts.get("from") or 0):
        spoken = cardinal(first, words) + words.links.range + spoken
    if half and words.day_parts and not _has_day_part(match, words):
        spoken = f"{_day_part(first or hour, hour, half, words)} {spoken}"
    return attach(spoken, parts.get("suffix"), words)


def _english_clock(hour: int, minute: int, half: str, words: Lexicon) -> str:
    spoken = cardinal(hour, words)
    if minute:
        minutes = cardinal(minute, words) if minute > 9 else f"oh {cardinal(minute, words)}"
        spoken = words.clock.format(hour=spoken, minute=minutes)
    elif not half:
        spoken += f" {words.oclock}" if 1 <= hour <= 12 else f" {words.hundreds} hours"
    return f"{spoken} {half} m" if half else spoken


def _indian_clock(hour: int, minute: int, oclock: str, words: Lexicon) -> str:
    """Say a time in an Indian language.

    `oclock` is the writer's own word. One with a further ending, such as "until", must stay.
    """
    hours, minutes = cardinal(hour, words), cardinal(minute, words)
    if minute and (not oclock or oclock in words.oclock_words):
        return words.clock.format(hour=hours, minute=minutes)
    if oclock and words.oclock.startswith("+"):
        oclock = f"+{oclock}"
    return follow(f"{hours} {minutes}" if minute else hours, oclock or words.oclock, words)


def _has_day_part(match: Match, words: Lexicon) -> bool:
    return any(_is_day_part(word, words) for word in words_before(match, words, 2))


def _is_day_part(word: str, words: Lexicon) -> bool:
    return word.startswith((*words.day_parts, *words.day_part_words))


def _day_part(first: int, last: int, half: str, words: Lexicon) -> str:
    """The part of the day in which a span of hours begins. `half` belongs to its `last` hour."""
    hour = (last % 12 + (12 if half == "p" else 0) - (last - first) % 12) % 24
    return words.day_parts[bisect(_DAY_PART_STARTS, hour) - 1]
