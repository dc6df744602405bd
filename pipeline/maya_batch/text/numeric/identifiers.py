"""Numbers that name something and count nothing: phone numbers, passwords, codes, versions."""

import regex

from maya_batch.text.lexicon import Lexicon
from maya_batch.text.number_words import attach, cardinal, spell
from maya_batch.text.numeric.rule import (
    DASH,
    NEAR_WORDS,
    NUMBER_ENDS,
    Match,
    Rule,
    suffix_pattern,
    word_after,
    words_after,
    words_before,
)

_DOTTED = r"(?P<parts>[0-9]{1,6}(?:\.[0-9]{1,6}){2,7})(?![0-9])"
_DIGITS = regex.compile("[0-9]+")
_WORD_AND_NUMBER = regex.compile(
    r"[A-Za-z]*[A-Z][a-z]{2,}[0-9]{1,4}|[a-z]{4,}[0-9]+|[A-Z]+-[0-9]{1,3}|[0-9]+[A-Z]?[a-z]{3,}"
)
_IN_RANGE = regex.compile(rf"(?<=[0-9] ?{DASH} ?)[0-9]|[0-9]++ ?{DASH} ?[0-9]")
_PHONE_DIGITS = 10
_POSTCODE_DIGITS = 6
_SHORTEST_CODE = 5


def version_rules() -> list[Rule]:
    """The rule for a version that is marked as one, and so is no date."""
    marked = r"(?:(?<![A-Za-z])[Vv]|(?<=(?i:version) ))"
    return [Rule(marked + _DOTTED, _dotted)]


def rules(words: Lexicon) -> list[Rule]:
    """The rules for identifiers, the most particular first."""
    suffix = suffix_pattern(words)
    first_group = r"(?:\([0-9]{1,5}\) ?-?|[0-9]{1,9}(?:[ -]| ?\([0-9]{1,5}\) ?))"
    groups = rf"{first_group}[0-9]{{1,12}}(?:[ -][0-9]{{2,12}}|-[0-9]){{0,7}}"
    return [
        Rule(_DOTTED, _dotted),
        Rule(rf"(?P<groups>{groups}){NUMBER_ENDS}(?![A-Za-z%°]){suffix}", _groups),
        Rule(r"(?<![A-Za-z0-9])[A-Z0-9]{1,16}(?:[-/][A-Z0-9]{1,16}){1,7}(?![A-Za-z0-9])", _parted),
        Rule(r"(?<![A-Za-z0-9])[A-Za-z0-9]{5,64}+(?![A-Za-z0-9]|[.,:][0-9])", _code),
        Rule(rf"(?P<digits>[0-9]{{2,}}+)(?!\.[0-9]|,[0-9]{{2,3}}(?![0-9])){suffix}", _digit_run),
    ]


def _dotted(match: Match, words: Lexicon) -> str:
    parts = match["parts"].split(".")
    link = words.links.point if len(parts) < 4 else words.signs["."]  # an IP address
    spoken = f" {link} ".join(
        spell(part, words, " ") if part.startswith("0") else cardinal(int(part), words)
        for part in parts
    )
    return f"{spell('V', words)} {spoken}" if match[0][0].isalpha() else spoken


def _groups(match: Match, words: Lexicon) -> str | None:
    written = match["groups"]
    groups = _DIGITS.findall(written)
    total = sum(map(len, groups))
    cued = total >= _SHORTEST_CODE and min(map(len, groups)) > 1 and _has_cue(match, words)
    long = total >= _PHONE_DIGITS and not _is_range(written, groups)
    chain = written.count("-") > 1
    if not (cued or long or chain) or _is_amount(match, words):
        return None
    return attach(spell(written, words), match["suffix"], words)


def _is_range(written: str, groups: list[str]) -> bool:
    if len(groups) != 2 or "-" not in written:
        return False
    return int(groups[0]) < int(groups[1]) and all(group.endswith("00") for group in groups)


def _parted(match: Match, words: Lexicon) -> str | None:
    """A code in several parts, such as KA-01-AB-1234. F-16 and 5G/4G are none."""
    digits = sum(map(str.isdigit, match[0]))
    has_letter = any(map(str.isalpha, match[0]))
    if digits < 3 or not has_letter or _is_word_and_number(match[0], words):
        return None
    return spell(match[0], words)


def _code(match: Match, words: Lexicon) -> str | None:
    code = match[0]
    return None if code.isdigit() or _is_word_and_number(code, words) else spell(code, words)


def _digit_run(match: Match, words: Lexicon) -> str | None:
    digits = match["digits"]
    if digits.startswith("0"):
        is_day = word_after(match) in words.month_words or match["suffix"]
        is_identifier = len(digits) > 2 or not is_day
    elif len(digits) >= _POSTCODE_DIGITS:
        is_identifier = not _IN_RANGE.match(match.string, match.start())
    else:
        is_identifier = len(digits) > 2 and _has_cue(match, words)
    if not is_identifier or _is_amount(match, words):
        return None
    return attach(spell(digits, words), match["suffix"], words)


def _is_word_and_number(written: str, words: Lexicon) -> bool:
    """Whether `written` only lacks a space, as Covid19, 10days, F-16 and FY2025-26 do."""
    label = written.rstrip("0123456789-").lower()
    return label in words.year_cues_before or bool(_WORD_AND_NUMBER.fullmatch(written))


def _has_cue(match: Match, words: Lexicon) -> bool:
    before, after = words_before(match, words, NEAR_WORDS + 1), words_after(match)
    cues = words.identifier_cues.intersection(before[:NEAR_WORDS] + after)
    if not cues:
        return False
    around = " ".join([*reversed(before), "|", *after])
    counts = [phrase for phrase in words.count_phrases if phrase in around]
    return any(not any(cue in phrase for phrase in counts) for cue in cues)


def _is_amount(match: Match, words: Lexicon) -> bool:
    """Whether a currency is named next to the number, or next to the other end of its range."""
    first, second, third, *_ = [*words_after(match), "", "", ""]
    before, earlier, *_ = [*words_before(match, words), "", ""]
    ends_another_amount = earlier[-1:].isdigit() or earlier in words.scales
    return (
        first in words.amount_words
        or (first == words.links.range.strip() and second.isdigit() and third in words.money_words)
        or (before in words.money_words and not ends_another_amount)
    )
