"""Amounts with a currency sign."""

from maya_batch.text.lexicon import Lexicon, rewrite
from maya_batch.text.number_words import NUMBER, attach, decimal, with_noun
from maya_batch.text.numeric.rule import DASH, NUMBER_ENDS, Match, Needs, Rule, suffix_pattern
from maya_batch.text.numeric.units import PER, say_per
from maya_batch.text.patterns import ABBREVIATION_DOT, LETTER, WORD_END, WORD_START, any_of


def sign_pattern(words: Lexicon) -> str:
    """A currency sign before an amount, as the group `sign`, up to the amount's first digit."""
    return rf"(?:{WORD_START}|(?!{LETTER}))(?P<sign>{any_of(words.currency_signs)})\.? ?"


def rules(words: Lexicon) -> list[Rule]:
    """The rules for money: a range, a sign in front, and a sign behind."""
    sign, amount = sign_pattern(words), f"(?P<amount>{NUMBER})"
    short = rf"{any_of(words.short_scales)}(?![0-9]|-{LETTER}|(?<= .)/)"
    long = f"(?i:{any_of(words.scales)})"
    inflected = rf"(?P<inflected>{any_of(words.scale_stems)}{LETTER}++)"
    scale = (  # 3 lakh, 3 lakh crore, or 3 lakh 50 thousand
        rf"(?:(?:[ -]?(?P<scale>{long})| ?(?P<scale>{short})){WORD_END}"
        rf"(?:[ -](?P<scale>{long}|(?i:cr)|[0-9]{{1,3}} {long}){WORD_END}){{0,3}}"
        rf"(?: {inflected})?| ?{inflected})"
    )
    named_again = rf"(?: (?P<name>{any_of(words.money_words)}){WORD_END})?"
    ending = rf"(?:/-)?{named_again}{PER}{suffix_pattern(words)}"
    low, to = f"(?P<low>{NUMBER})", any_of([words.links.range])
    return [
        Rule(
            rf"{sign}{low}(?:{DASH}| {DASH} ){amount}{NUMBER_ENDS}{scale}?{ending}",
            _money,
            Needs.LEAD,
        ),
        Rule(rf"{sign}{low}{to}{amount}{scale}{ending}", _money, Needs.LEAD),
        Rule(rf"{sign}(?P<minus>-)?{amount}{scale}?{ending}", _money, Needs.LEAD),
        Rule(
            rf"{amount}{scale}?(?: ?(?P<sign>{any_of(words.currency_signs)}){WORD_END}"
            rf"(?!\.? ?[0-9])(?:(?<={LETTER}){ABBREVIATION_DOT})?|(?=/-(?![0-9]))){ending}",
            _money,
            Needs.NAME,
        ),
    ]


def _money(match: Match, words: Lexicon) -> str | None:
    parts = match.groupdict("")
    unit, hundredth = words.currencies[words.currency_signs.get(parts["sign"], "INR")]
    amount, low = parts["amount"], parts.get("low")
    if low and _value(low) >= _value(amount):
        return None
    scaled = _scaled(amount, match.captures("scale"), words)
    if parts["inflected"]:  # its ending has to stay last in the phrase
        spoken = f"{scaled} {parts['inflected']} {parts['name']}".rstrip()
    elif parts["scale"]:
        spoken = f"{scaled} {parts['name'] or unit}"
    else:
        spoken = _units_and_hundredths(amount, parts["name"] or unit, hundredth, words)
    if low:
        spoken = decimal(low, words) + words.links.range + spoken
    if parts["inflected"] and not parts["name"]:
        spoken = f"{unit} {spoken}"
    if parts.get("minus"):
        spoken = f"{words.signs['−']} {spoken}"
    return attach(spoken + say_per(match, words), parts["suffix"], words)


def _scaled(amount: str, scales: list[str], words: Lexicon) -> str:
    if not scales:
        return rewrite(decimal(amount, words), words.before_noun)
    spoken = []
    for written in [f"{amount} {scales[0]}", *scales[1:]]:
        count, _, scale = written.rpartition(" ")
        scale = words.scale_name(scale)
        spoken.append(
            rewrite(with_noun(count, scale, words) if count else scale, words.before_noun)
        )
    return " ".join(spoken)


def _units_and_hundredths(amount: str, unit: str, hundredth: str, words: Lexicon) -> str:
    whole, _, fraction = amount.partition(".")
    if len(fraction) != 2 or not hundredth:
        return with_noun(amount, unit, words)
    units = with_noun(whole, unit, words)
    if fraction == "00":
        return units
    hundredths = with_noun(fraction.lstrip("0"), hundredth, words)
    return f"{units} {hundredths}" if whole.strip("0") else hundredths


def _value(written: str) -> float:
    return float(written.replace(",", ""))
