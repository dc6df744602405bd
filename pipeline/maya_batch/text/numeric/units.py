"""Measurements: a number with a unit, a percent sign or a degree sign."""

import regex

from maya_batch.text.lexicon import Lexicon, lexicon, rewrite
from maya_batch.text.number_words import NUMBER, attach, decimal, singular, spell, with_noun
from maya_batch.text.numeric.context import is_duration, seems_counted, word_after, word_before
from maya_batch.text.numeric.rule import Match, Needs, Rule, suffix_pattern
from maya_batch.text.patterns import ABBREVIATION_DOT, LETTER, WORD_END, any_of

_PER_WORD = rf"(?:{NUMBER} ?)?(?:sq\.? ?)?\p{{L}}{LETTER}*+(?:(?<=m)\^?[23](?![0-9]))?"
PER = rf"(?:/(?P<per>{_PER_WORD})){{0,3}}"
"""The optional end of km/h, ₹50/kg or 40 mg/kg/day, which `say_per` says."""

_PER_PARTS = regex.compile(
    rf"(?P<amount>{NUMBER})? ?(?P<sq>sq\.? ?)?(?P<unit>.+?)\^?(?P<power>[23])?"
)
_ARTICLE = regex.compile(r"(?r)(?:(?<!\S)an?|(?:^|[.!?] )An?) ")
_OPEN_QUOTE = regex.compile(r"(?r)(?<!\w)['‘](?:[^'‘’]|\w['’]\w){0,200}")
_HOUR = ("h", "hr")
_LENGTH = "(?:[kcm]?m|ft|in|yd|mi)"
_AFTER_FEET = regex.compile(r"(?r)[0-9] ?(?:ft\.?|feet|foot) ")
_BEFORE_POUNDS = regex.compile(r" [0-9]{1,2} ?lb")
_ADJECTIVE = regex.compile(r" \p{Ll}")


def rules(words: Lexicon) -> list[Rule]:
    """The rules for measurements, the most particular first."""
    amount, suffix = f"(?P<amount>{NUMBER})", suffix_pattern(words)
    scale = rf"(?: (?P<scale>{any_of(words.scales)})(?= ))?"
    angle = r"(?P<amount>[0-9]{1,3})° ?(?P<min>[0-9]{1,2}(?:\.[0-9]++)?)['’′]"
    return [
        Rule(rf"{angle}(?: ?(?P<sec>[0-9]{{1,2}}(?:\.[0-9]++)?)″?)?", _angle, Needs.MORE_DIGITS),
        Rule(rf"{amount}(?P<mark>['’′])(?! ?[0-9]|{LETTER})", _feet, Needs.TAIL),
        Rule(rf"{amount}(?P<scale>[KMBm])(?![\w-])", _scaled_count, Needs.TAIL),
        Rule(rf"{amount}{scale}{unit_pattern(words)}{PER}{suffix}", _measurement, Needs.NAME),
        Rule(rf"{amount}(?=/{LETTER}{{2}}){PER}(?![-/0-9])", _rate, Needs.TAIL),
    ]


def unit_pattern(words: Lexicon) -> str:
    """A unit after a number, which `say_unit` says. The V of "3 V-shaped" is none."""
    power = (
        rf"(?P<power>[Ss]q|cu)\.? ?(?P<unit>{_LENGTH}|[KM]m|Ft|kms|yds)"
        rf"|(?P<unit>{_LENGTH})\^?(?P<power>[23])"
    )
    ends = rf"{WORD_END}(?![0-9]|(?<=[ -].)[-'’&.]{LETTER})"
    goes_on = r"\p{Ll}" if words.full_stop == "." else LETTER
    dot = rf"(?:(?<=\. ?{LETTER}+){ABBREVIATION_DOT}|\.(?= {goes_on}|/))?"  # कि.मी. or "ft. high"
    unit = rf"(?:{power}|(?P<unit>{any_of(words.unit_words)}))"
    return rf"(?:(?P<gap>[ -]?){unit}{ends}(?P<dot>{dot})| ?(?P<unit>[%°″]))"


def say_unit(match: Match, words: Lexicon) -> str:
    """The plural of the unit that `unit_pattern` found."""
    return _unit_name(match["unit"], match["power"], words)


def say_per(match: Match, words: Lexicon) -> str:
    """The words for `PER`, with the space before them."""
    return "".join(f" {words.links.per} {_divisor(per, words)}" for per in match.captures("per"))


def say_bare_rate(match: Match, words: Lexicon) -> str | None:
    """Say a word and its `PER`, such as mg/dL or "beats/min", if that divides by a unit."""
    unit, last = match["unit"], match.captures("per")[-1]
    is_short = unit in words.unit_words and unit not in words.doubtful_units
    is_unit = last in words.unit_words and (is_short or len(last) > 1) and last != "in"
    if not (is_unit or (last in words.period_words and unit not in words.period_words)):
        return None
    return (_unit_name(unit, None, words) if is_short else unit) + say_per(match, words)


def _unit_name(written: str, power: str | None, words: Lexicon) -> str:
    """A unit in the plural, or in letter names where the language has no word for it."""
    unit = words.unit_spellings.get(written, written)
    if power:
        shape = words.cubic if power in ("cu", "3") else words.square
        return f"{shape} {words.lengths.get(unit.lower()) or _unit_name(unit.lower(), None, words)}"
    return words.units.get(unit) or words.signs.get(unit) or spell(unit, words, " ")


def _divisor(written: str, words: Lexicon) -> str:
    parts = _PER_PARTS.fullmatch(written)
    assert parts, "any text fits"
    name, power = parts["unit"], parts["sq"] or parts["power"]
    if name in _HOUR:
        name = words.links.hour
    elif name in words.unit_words:
        name = _unit_name(name, power, words)
        name = name if parts["amount"] else singular(name, words)
    elif not parts["amount"]:
        return written
    return f"{decimal(parts['amount'], words)} {name}" if parts["amount"] else name


def _measurement(match: Match, words: Lexicon) -> str | None:
    if match["unit"] in words.doubtful_units and not _is_surely_a_unit(match, words):
        return None
    name = say_unit(match, words)
    if _is_adjective(match, words, is_hyphenated=match["gap"] == "-"):
        name = singular(name, words)
    if match["scale"]:
        count = with_noun(match["amount"], match["scale"], words)
        spoken = f"{rewrite(count, words.before_noun)} {name}"
    else:
        spoken = with_noun(match["amount"], name, words)
    return attach(spoken + say_per(match, words), match["suffix"], words)


def _is_adjective(match: Match, words: Lexicon, *, is_hyphenated: bool = False) -> bool:
    """Whether the measure describes the next word, as in "the 5-km run" or "a 5 kg bag"."""
    if not _ADJECTIVE.match(match.string, match.end()):
        return False
    has_article = bool(_ARTICLE.match(match.string, 0, match.start()))
    return is_hyphenated or (has_article and word_after(match) not in words.function_words)


def _feet(match: Match, words: Lexicon) -> str | None:
    """Say 6′ or "a 20' container". Elsewhere an apostrophe may close a quotation."""
    if match["mark"] != "′" and _OPEN_QUOTE.match(match.string, 0, match.start()):
        return None
    is_adjective = _is_adjective(match, words)
    is_size = word_after(match) in words.dimension_words or word_before(match, words) == "by"
    if not (is_adjective or is_size or match["mark"] == "′"):
        return None
    name = _unit_name("ft", None, words)
    return with_noun(match["amount"], singular(name, words) if is_adjective else name, words)


def _is_surely_a_unit(match: Match, words: Lexicon) -> bool:
    """Tell "8 in high" from "8 in all", and "12 st 4 lb" from "21st"."""
    text, unit, after = match.string, match["unit"], word_after(match)
    is_decimal, is_glued = "." in match["amount"], not match["gap"]
    if match["power"] or match["per"]:
        return True
    if match["gap"] == "-" and unit != "in":
        return False
    if unit == "in":
        is_english = words.lang == "en" or (after.isascii() and bool(after))
        if _AFTER_FEET.match(text, 0, match.start()) or match["dot"] or not is_english:
            return True
        return is_glued or after in words.dimension_words or (is_decimal and not after)
    if is_decimal or (unit == "st" and _BEFORE_POUNDS.match(text, match.end())):
        return True
    if is_glued and unit not in ("t", "ac"):
        return unit == "s" and is_duration(match, words)
    is_ordinal = unit == "st" and match["amount"].endswith("1")
    is_last = not (after.isascii() and after.isalpha()) or after in lexicon("en").function_words
    return unit == "s" or (is_last and not is_ordinal)


def _scaled_count(match: Match, words: Lexicon) -> str | None:
    """Say 2.5M or "10M views". 3M, 4K and 221B are names, and 5m is a length."""
    scale = match["scale"]
    if scale in "Km":
        is_count = word_after(match) in words.count_nouns and (scale == "K" or words.lang == "en")
    else:
        is_count = "." in match["amount"] or seems_counted(match, words)
    return with_noun(match["amount"], words.scale_name(scale), words) if is_count else None


def _rate(match: Match, words: Lexicon) -> str | None:
    first = match.captures("per")[0]
    if first.isascii() and not first.islower() and first not in words.unit_words:
        return None
    return decimal(match["amount"], words) + say_per(match, words)


def _angle(match: Match, words: Lexicon) -> str:
    names = {"amount": words.signs["°"], "min": words.units["min"], "sec": words.units["sec"]}
    return " ".join(
        with_noun(match[part], name, words) for part, name in names.items() if match[part]
    )
