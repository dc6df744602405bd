"""Numbers that name something and count nothing: phone numbers, passwords, codes, versions."""

import regex

from maya_batch.text.lexicon import Lexicon
from maya_batch.text.number_words import attach, cardinal, spell
from maya_batch.text.numeric.context import (
    FAR_WORDS,
    NEAR_WORDS,
    has_identifier_cue,
    is_counted,
    seems_counted,
    word_after,
    word_before,
    words_after,
    words_before,
)
from maya_batch.text.numeric.rule import DASH, NUMBER_ENDS, YEAR, Match, Needs, Rule, suffix_pattern
from maya_batch.text.patterns import any_of

_DOTTED = r"(?P<parts>[0-9]{1,6}(?:\.[0-9]{1,6}){2,7})(?![0-9])"
_DIGITS = regex.compile("[0-9]+")
_WORD_AND_NUMBER = regex.compile(
    r"[A-Za-z]*[A-Z][a-z]{2,}[0-9]{1,4}|[a-z]{4,}[0-9]+|[A-Z]+-[0-9]{1,3}|[0-9]+[A-Z]?[a-z]{3,}"
)
_IN_RANGE = regex.compile(rf"(?<=[0-9] ?{DASH} ?)[0-9]|[0-9]++ ?{DASH} ?[0-9]")
_SEPARATE_NUMBERS = regex.compile(rf"{YEAR}(?: {YEAR})++|[0-9]{{1,4}} [0-9](?:-[0-9]){{2,3}}")
_LOCAL_NUMBER = regex.compile("[0-9]{3,5}-0[0-9]{3,}")
_AFTER_STATE = regex.compile(r"(?r), [A-Z]{2},? ")
_COPULAS = ("is", "was")
_PHONE_DIGITS = 10
_POSTCODE_DIGITS = 6
_SHORTEST_CODE = 5


def marked_rules(words: Lexicon) -> list[Rule]:
    """The rules for what is marked as an identifier, and so is no date, year or measurement."""
    version = r"(?:(?<![A-Za-z])[Vv]|(?<=(?i:version) ))"
    plate = rf"{plate_lead(words)}[0-9]{{1,2}}[A-Z]?[ -]?[A-Z]{{1,3}}[ -]?[0-9]{{4}}(?!\w)"
    return [
        Rule(version + _DOTTED, _dotted, Needs.MORE_DIGITS),
        Rule(r"40[13](?:\([kb]\)|(?<=1)[kK]|(?<=3)b)(?![\w(])", _savings_plan, Needs.TAIL),
        Rule(plate, lambda match, words: spell(match[0], words), Needs.LEAD),
        Rule(
            rf"(?P<digits>[0-9]{{3,6}}){NUMBER_ENDS}(?![A-Za-z%°]){suffix_pattern(words)}", _ending
        ),
    ]


def plate_lead(words: Lexicon) -> str:
    """What stands before the first digit of an Indian number plate."""
    return rf"(?<!\w){any_of(words.plate_prefixes)}[ -]"


def rules(words: Lexicon) -> list[Rule]:
    """The rules for identifiers, the most particular first."""
    suffix = suffix_pattern(words)
    first_group = r"(?:\([0-9]{1,5}\) ?-?|[0-9]{1,9}(?:[ -]| ?\([0-9]{1,5}\) ?))"
    groups = rf"{first_group}[0-9]{{1,12}}(?:[ -][0-9]{{2,12}}|-[0-9]){{0,7}}"
    dotted_phone = (
        r"(?:[0-9]{1,3}\.)?[0-9]{3}\.[0-9]{3,4}\.[0-9]{4}|0[0-9]{1,4}(?:\.[0-9]{2,8}){2,4}"
        r"|0[0-9]{2,4}\.[0-9]{6,8}"
    )
    return [
        Rule(rf"(?P<groups>{dotted_phone}){NUMBER_ENDS}{suffix}", _spelt, Needs.MORE_DIGITS),
        Rule(_DOTTED, _dotted, Needs.MORE_DIGITS),
        Rule(
            rf"(?P<groups>{groups}){NUMBER_ENDS}(?![A-Za-z%°]){suffix}", _groups, Needs.MORE_DIGITS
        ),
        Rule(
            r"(?<![A-Za-z0-9])[A-Z0-9]{1,16}(?:[-/][A-Z0-9]{1,16}){1,7}(?![A-Za-z0-9])",
            _parted,
            Needs.TAIL,
        ),
        Rule(r"(?<![A-Za-z0-9])[A-Za-z0-9]{5,64}+(?![A-Za-z0-9]|[.,:][0-9])", _code, Needs.TAIL),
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


def _savings_plan(match: Match, words: Lexicon) -> str | None:
    """Say the names of America's 401(k) and 403(b) plans. "401k views" is a count."""
    if words.lang != "en" or (not match[0].endswith(")") and is_counted(match, words)):
        return None
    return f"four oh {spell(match[0][2:], words, ' ')}"


def _spelt(match: Match, words: Lexicon) -> str:
    return attach(spell(match["groups"], words), match["suffix"], words)


def _ending(match: Match, words: Lexicon) -> str | None:
    """Say the last digits of a card or a phone, as in "the card ending in 7305"."""
    before, after = words_before(match, words, FAR_WORDS), words_after(match, FAR_WORDS)
    if not words.ending_words.among(before[:NEAR_WORDS] + after[:2]):
        return None
    if (
        not words.card_words.among(before + after)
        or _is_amount(match, words)
        or is_counted(match, words)
    ):
        return None
    return attach(spell(match["digits"], words), match["suffix"], words)


def _groups(match: Match, words: Lexicon) -> str | None:
    written = match["groups"]
    groups = _DIGITS.findall(written)
    total = sum(map(len, groups))
    if _is_amount(match, words) or is_counted(match, words):
        return None
    if total >= _SHORTEST_CODE and min(map(len, groups)) > 1 and _has_cue(match, words):
        return _spelt(match, words)
    if _SEPARATE_NUMBERS.fullmatch(written) or _is_range(written, groups):
        return None
    is_labelled = total > _POSTCODE_DIGITS and word_before(match, words) in words.label_words
    is_phone = total >= _PHONE_DIGITS or is_labelled or _LOCAL_NUMBER.fullmatch(written)
    return _spelt(match, words) if is_phone or written.count("-") > 1 else None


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
        is_identifier = not _IN_RANGE.match(match.string, match.start()) and (
            _has_cue(match, words) or _is_labelled(match, words) or not _is_long_count(match, words)
        )
    else:
        is_identifier = len(digits) > 2 and (
            _has_cue(match, words) or _is_labelled(match, words) or _is_zip_code(match, words)
        )
    if not is_identifier or _is_amount(match, words):
        return None
    return attach(spell(digits, words), match["suffix"], words)


def _is_word_and_number(written: str, words: Lexicon) -> bool:
    """Whether `written` only lacks a space, as Covid19, 10days, F-16 and FY2025-26 do."""
    label = written.rstrip("0123456789-").lower()
    return label in words.year_cues_before or bool(_WORD_AND_NUMBER.fullmatch(written))


def _has_cue(match: Match, words: Lexicon) -> bool:
    """Whether a cue is near. It yields to what is counted, as in "the code has 250 lines"."""
    if not has_identifier_cue(match, words):
        return False
    before = word_before(match, words)
    is_direct = before in _COPULAS or before in words.identifier_cues - words.label_words
    if is_direct:
        return True
    if before not in words.label_words and match[0].endswith("000"):  # खाते में 5000 जमा हुए
        return False
    return not is_counted(match, words) and (
        before in words.label_words or not seems_counted(match, words)
    )


def _is_labelled(match: Match, words: Lexicon) -> bool:
    """Tell "order 48213" from "order 250 chairs"."""
    digits = match["digits"]
    if word_before(match, words) not in words.label_words or digits.endswith("00"):
        return False
    if len(digits) >= _SHORTEST_CODE:
        return not is_counted(match, words)
    return not seems_counted(match, words)


def _is_long_count(match: Match, words: Lexicon) -> bool:
    digits = match["digits"]
    if len(digits) >= _PHONE_DIGITS:
        return digits.endswith("0000000") or is_counted(match, words)
    before = words_before(match, words, 2)
    if not words.count_cues.isdisjoint(before) or " ".join(before[::-1]) in words.count_phrases:
        return True
    return digits.endswith("000") or seems_counted(match, words)


def _is_zip_code(match: Match, words: Lexicon) -> bool:
    if len(match["digits"]) != _SHORTEST_CODE or word_after(match):
        return False
    in_address = not words.address_words.isdisjoint(words_before(match, words, FAR_WORDS))
    return in_address or bool(_AFTER_STATE.match(match.string, 0, match.start()))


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
