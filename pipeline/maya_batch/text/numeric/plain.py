"""Ordinals, fractions, powers, and any number that no other rule has claimed."""

from maya_batch.text.lexicon import Lexicon, lexicon, rewrite
from maya_batch.text.number_words import NUMBER, attach, cardinal, decimal, singular
from maya_batch.text.numeric.context import word_after
from maya_batch.text.numeric.rule import NUMBER_ENDS, Match, Needs, Rule, suffix_pattern
from maya_batch.text.numeric.units import say_unit, unit_pattern
from maya_batch.text.patterns import WORD_END, any_of

_ENGLISH_PARTS = {2: ("half", "halves"), 4: ("quarter", "quarters")}
_NAMED_DENOMINATORS = {*range(2, 11), 16, 100}


def marked_rules(words: Lexicon) -> list[Rule]:
    """The rules for English ordinals, fractions and powers, which must not be taken for codes."""
    ordinal = any_of(lexicon("en").suffixes)
    detached = "(?<=1 )st|(?<=2 )nd|(?<=3 )rd|th"
    no_unit = rf"[ -]?{any_of(words.doubtful_units)}\b(?! {any_of(words.dimension_words)}\b)"
    fraction = "(?P<top>[1-9][0-9]?)/(?P<bottom>[1-9][0-9]{0,2})"
    return [
        Rule(
            rf"(?P<amount>{NUMBER})(?:(?P<suffix>{ordinal}|s)| (?P<suffix>{detached}))"
            rf"{WORD_END}(?![0-9])",
            _english_ending,
        ),
        Rule(
            rf"(?<!/)(?:(?P<whole>[0-9]{{1,3}})[ -])?{fraction}{NUMBER_ENDS}"
            rf"(?:{ordinal}s?{WORD_END})?(?:(?!{no_unit}){unit_pattern(words)})?",
            _fraction,
            Needs.MORE_DIGITS,
        ),
        Rule(rf"\^(?P<minus>[-−])?(?P<amount>{NUMBER})", _power, Needs.LEAD),
    ]


def rules(words: Lexicon) -> list[Rule]:
    """The last rule, which matches at any digit."""
    return [Rule(rf"(?P<amount>{NUMBER}){suffix_pattern(words)}", _number)]


def _english_ending(match: Match, _: Lexicon) -> str:
    """Say an ordinal such as 22nd, or a plural such as 6s. The number is English, like them."""
    english = lexicon("en")
    return attach(decimal(match["amount"], english), match["suffix"], english)


def _fraction(match: Match, words: Lexicon) -> str | None:
    top, bottom = int(match["top"]), int(match["bottom"])
    if top >= bottom:  # such as 24/7
        return None
    spoken = cardinal(top, words) + words.links.over + cardinal(bottom, words)
    if words.lang == "en" and bottom in _NAMED_DENOMINATORS:
        spoken = _english_fraction(top, bottom, words, after_whole=bool(match["whole"]))
    unit = say_unit(match, words) if match["unit"] else ""
    if match["whole"]:
        return f"{decimal(match['whole'], words)} {words.signs['&']} {spoken} {unit}".rstrip()
    return f"{spoken} {singular(unit, words)}".rstrip()


def _english_fraction(top: int, bottom: int, words: Lexicon, *, after_whole: bool) -> str:
    part = attach(cardinal(bottom, words), "th", words).removeprefix("one ")
    one, several = _ENGLISH_PARTS.get(bottom, (part, f"{part}s"))
    if top > 1:
        return f"{cardinal(top, words)} {several}"
    if after_whole:
        return f"an {one}" if one.startswith("e") else f"a {one}"
    return f"{cardinal(top, words)} {one}"


def _power(match: Match, words: Lexicon) -> str:
    minus = [words.signs["−"]] if match["minus"] else []
    spoken = " ".join([words.signs["^"], *minus, decimal(match["amount"], words)])
    return " " + words.signs.get(match[0], spoken)


def _number(match: Match, words: Lexicon) -> str:
    spoken = decimal(match["amount"], words)
    if match["suffix"] or not (words.one or words.before_noun):
        return attach(spoken, match["suffix"], words)
    noun = word_after(match)
    if match["amount"] == "1" and noun in words.amount_words:
        return words.one or spoken
    if noun[:1].isalpha() and noun not in words.not_nouns:
        return rewrite(spoken, words.before_noun)
    return spoken
