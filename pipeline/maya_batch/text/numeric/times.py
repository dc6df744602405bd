"""Times of day."""

from bisect import bisect

from maya_batch.text.lexicon import Lexicon
from maya_batch.text.number_words import attach, cardinal, follow
from maya_batch.text.numeric.rule import DASH, Match, Rule, suffix_pattern, words_before
from maya_batch.text.patterns import ABBREVIATION_DOT, LETTER, WORD_END, any_of

_DAY_PART_STARTS = (4, 12, 16, 20)


def rules(words: Lexicon) -> list[Rule]:
    """The rules for times: with a.m. or p.m., with a colon, or with a dot and "o'clock"."""
    hour12, hour24 = "(?:1[0-2]|0?[1-9])", "(?P<hour>2[0-4]|[01]?[0-9])"
    minute, second = "(?P<minute>[0-5][0-9])", "(?::(?P<second>[0-5][0-9]))?"
    half = rf" ?(?P<half>[AaPp])(?:[Mm]{WORD_END}(?![0-9])|\. ?[Mm]{WORD_END}{ABBREVIATION_DOT})"
    oclock = rf" ?(?P<oclock>{any_of(words.oclock_words)}{LETTER}*+)"
    ending = rf"(?:{oclock})?{suffix_pattern(words)}"
    military = rf"(?<=[0-9]{{2}}:[0-9]{{2}}) ?(?:hrs|hours){WORD_END}"
    until = rf"(?:(?P<from>{hour12})(?: ?{DASH} ?|{any_of([words.links.range])}))?"
    patterns = [
        rf"{until}(?P<hour>{hour12})(?:[:.]{minute}{second})?{half}{ending}",
        rf"{hour24}:{minute}{second}(?![0-9]|:[0-9])(?:{half}|{military})?{ending}",
    ]
    rules = [Rule(pattern, _time) for pattern in patterns]
    return [*rules, Rule(rf"{hour24}\.{minute}{oclock}", _dotted_time)]


def _dotted_time(match: Match, words: Lexicon) -> str | None:
    """Say a time that is written with a dot.

    In some languages the o'clock word also means hours, so 2.50 may be a length of time.
    """
    is_duration = match["oclock"].startswith(words.links.hour) and not _has_day_part(match, words)
    return None if is_duration else _time(match, words)


def _time(match: Match, words: Lexicon) -> str:
    parts = match.groupdict("")
    hour, minute = int(parts["hour"]), int(parts["minute"] or 0)
    half = parts.get("half", "").lower()
    if words.lang == "en":
        spoken = _english_clock(hour, minute, half, words)
    else:
        spoken = _indian_clock(hour, minute, parts["oclock"], words)
    if second := int(parts.get("second") or 0):
        spoken += " " + words.seconds.format(cardinal(second, words))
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
    stems = (*words.day_parts, *words.day_part_words)
    return any(word.startswith(stems) for word in words_before(match, words, 2))


def _day_part(first: int, last: int, half: str, words: Lexicon) -> str:
    """The part of the day in which a span of hours begins. `half` belongs to its `last` hour."""
    hour = (last % 12 + (12 if half == "p" else 0) - (last - first) % 12) % 24
    return words.day_parts[bisect(_DAY_PART_STARTS, hour) - 1]
