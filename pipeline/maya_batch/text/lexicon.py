"""A language's words, read from words/<lang>.toml on top of words/common.toml."""

import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from functools import cache, cached_property
from importlib.resources import files
from typing import Any, NamedTuple

import regex

Words = frozenset[str]
"""In a file, one string with white space between the words, and `_` for a space within one.

Each also counts without nuktas.
"""
Series = tuple[str, ...]
"""Written like `Words`, but in order."""
Rewrites = tuple[tuple[regex.Pattern[str], str], ...]
"""In a file, pairs of a pattern and its replacement. They apply in order."""


class Cues:
    """Words to look for near a number. Written like `Words`, where `win*` also finds "winning".

    `*s` is an ending, which is too weak a sign for `in` and is asked for by `ends`.
    """

    def __init__(self, text: str = "") -> None:
        self._words = _word_set(text)
        self._stems = tuple(word[:-1] for word in self._words if word.endswith("*"))
        self._endings = tuple(word[1:] for word in self._words if word.startswith("*"))

    def __contains__(self, word: str) -> bool:
        return word in self._words or word.startswith(self._stems)

    def among(self, words: Iterable[str]) -> bool:
        """Whether any of `words` is a cue."""
        return any(map(self.__contains__, words))

    def ends(self, word: str) -> bool:
        """Whether `word` has one of the endings."""
        return word.endswith(self._endings)


class Links(NamedTuple):
    """Words that stand between numbers. Those with their own spaces may attach to one side."""

    point: str
    range: str
    ratio: str
    over: str
    by: str
    per: str
    hour: str
    """As in km/h."""
    feet: str = ""
    """As in 5'10."""
    wickets: str = ", "
    """As in the cricket score 245/6."""


@dataclass(frozen=True, eq=False)
class Lexicon:
    """Everything that the rules know about one language. Each field is a key of its file."""

    lang: str
    letters: Series
    """The names of A to Z."""
    signs: dict[str, str]
    links: Links

    currencies: dict[str, list[str]]
    """By ISO code, the name of the unit and of its hundredth."""
    currency_signs: dict[str, str]
    currency_words: Words
    """Further names and forms of a currency, which mark a number as an amount."""
    scales: Words
    short_scales: dict[str, str]
    units: dict[str, str]
    spelt_units: Words
    """Units that are said in letter names, unless `units` has a word."""
    unit_spellings: dict[str, str]
    doubtful_units: Words
    """Units that are also words or endings, as in "5 in" and "21st"."""
    dimension_words: Words
    """Words after which such a unit is one."""
    period_words: Words
    """Words before which a slash means "per"."""
    square: str
    cubic: str

    measure_words: Cues
    """Units that are written out."""
    count_nouns: Cues
    """Things that are counted. An English plural needs no entry."""
    count_cues: Words
    """Words that lead up to a count."""
    numbered_things: Words
    """Words that a number follows, in digits or in Roman numerals."""

    identifier_cues: Words
    """Words near which a number is said digit by digit."""
    count_phrases: list[str]
    """Phrases in which such a word means a count instead."""
    label_words: Words
    """Weaker cues, which mark only the number right after them, and neither a year nor a count."""
    card_words: Cues
    ending_words: Cues
    """With one of `card_words`, these mark the last digits of a longer number."""
    address_words: Words
    plate_prefixes: Words

    score_cues: Cues
    score_links: Words
    """What may follow a score whose first number is the lower."""
    cricket_words: Cues
    named_dates: Words
    """Dates such as 9/11 that are said as two numbers."""

    months: Series
    year_cues_before: Words
    year_cues_after: Words
    year_hints_before: Words
    """Words that mark a year only when no noun seems to follow the number."""
    era_words: Words
    """Words for the era in which years count down."""
    month_abbreviations: dict[str, str]
    clock: str
    oclock: str
    """What follows a whole hour. Here and in `hundreds`, a leading + makes the word a suffix."""
    oclock_words: Words
    seconds: str

    suffixes: Words
    """Endings that are written against digits, such as those of ordinals."""
    joins: Rewrites
    """Sound changes in "word+suffix"."""
    abbreviations: dict[str, str]
    titles: Words
    """Words whose dot never ends a sentence."""
    citation_marks: Words
    """What stands in square brackets as a note to the reader."""
    address_signs: dict[str, str]
    """Signs that have a name of their own in a web address or a path."""

    respell: Rewrites = ()
    """Spelling changes for the number words of indic-numtowords."""
    corrections: dict[str, str] = field(default_factory=dict)
    """Numbers under 100 that indic-numtowords has wrong."""
    places: list[tuple[int, str]] = field(default_factory=list)
    """Set where large numbers are not left to indic-numtowords. The largest comes first."""
    one: str = ""
    """The form of "one" before a noun, if it has one."""
    singular: dict[str, str] = field(default_factory=dict)
    before_noun: Rewrites = ()
    not_nouns: Words = frozenset()
    scale_words: dict[str, str] = field(default_factory=dict)
    """Translations of the values of `short_scales`."""
    scale_stems: Words = frozenset()
    """How scale words begin, where they can take a case ending."""
    lengths: dict[str, str] = field(default_factory=dict)
    """The names that spelt units take after `square` or `cubic`."""
    rare_signs: dict[str, str] = field(default_factory=dict)
    """Signs that other languages may leave as typed."""
    detached_suffixes: Words = frozenset()
    """Those of `suffixes` that are no word alone, and so may be typed after a space."""
    function_words: Words = frozenset()
    """Common words that name nothing, and so cannot be what a number counts."""
    full_stop: str = "."
    time_cues: Cues = field(default_factory=Cues)
    time_leads: Words = frozenset()
    """After one of these and near one of `time_cues`, 6.45 is a time."""
    date: str = "{day} {month} {year}"
    month_first: bool = False
    """Whether 03/04 is in March."""
    day_suffix: str = ""
    hundreds: str = ""
    """Set where years from 1100 to 1999 count hundreds."""
    year_hints_after: Words = frozenset()
    """Words that mark a year unless the number is round."""
    day_parts: Series = ()
    """Morning, afternoon, evening and night."""
    day_part_words: Words = frozenset()
    closing_abbreviations: dict[str, str] = field(default_factory=dict)
    """Those that can end a sentence."""
    number_abbreviations: dict[str, str] = field(default_factory=dict)
    """Those that are abbreviations only before a digit."""
    name_abbreviations: dict[str, str] = field(default_factory=dict)
    """Those that are abbreviations only before a name."""
    street_abbreviations: dict[str, str] = field(default_factory=dict)
    """Those that are abbreviations only after the name of a street."""
    trailing_abbreviations: dict[str, str] = field(default_factory=dict)
    """Those that are abbreviations only after a number."""
    sentence_enders: Words = frozenset()
    """Common last words that are short enough to be taken for initials."""

    @cached_property
    def money_words(self) -> Words:
        """Every word for a currency."""
        names = {unit for unit, _ in self.currencies.values()}
        return self.currency_words | names | {self.singular.get(name, name) for name in names}

    @cached_property
    def amount_words(self) -> Words:
        """Words that make the number before them an amount."""
        hundredths = {hundredth for _, hundredth in self.currencies.values() if hundredth}
        return self.money_words | hundredths | self.scales | {self.signs["%"]}

    def scale_name(self, written: str) -> str:
        """The word for a short scale such as `bn` or `M`. Any other word stays."""
        english = self.short_scales.get(written)
        return self.scale_words.get(english, english) if english else written

    @cached_property
    def unit_words(self) -> Words:
        """Every way of writing a unit in short."""
        return self.spelt_units | self.units.keys() | self.unit_spellings.keys()

    @cached_property
    def unit_stems(self) -> tuple[str, ...]:
        """How the names of units begin, whatever their ending. Units of time are left out."""
        times = {self.units[unit] for unit in ("sec", "min", "hr", "d", "wk", "mo", "yr")}
        names = {*self.units.values(), *self.lengths.values()} - times
        forms = names | {self.singular.get(name, name) for name in names}
        return tuple(_LAST_SIGN.sub("", form) for form in forms)

    @cached_property
    def month_words(self) -> Words:
        """The months' names in this language and in English, in lower case."""
        return _word_set(" ".join(self.months + lexicon("en").months).lower())


def _word_set(text: str) -> Words:
    words = f"{text} {text.translate(_NO_NUKTAS)}".split()
    return frozenset(word.replace("_", " ") for word in words)


_NO_NUKTAS = str.maketrans("", "", "\u093c\u0a3c")  # Hindi and Punjabi are often typed without
_LAST_SIGN = regex.compile(r"(?<=...)(?:\p{M}|లు)$")
_LOCALE_FILES = {"en-IN": ["en"], "en-GB": ["en", "en-GB"], "en-US": ["en", "en-GB", "en-US"]}
_READERS: dict[object, Callable[[Any], object]] = {
    Words: _word_set,
    Cues: Cues,
    Series: lambda text: tuple(text.split()),
    Rewrites: lambda pairs: tuple((regex.compile(old), new) for old, new in pairs),
    Links: lambda table: Links(**table),
}


@cache
def lexicon(lang: str) -> Lexicon:
    """The words of one of the 12 languages, or of a kind of English such as `en-US`."""
    entries = _read("common")
    names = _LOCALE_FILES.get(lang, [lang])
    for name in names:
        for key, own in _read(name).items():
            entries[key] = _merge(entries[key], own) if key in entries else own
    for entry in fields(Lexicon):
        if entry.name in entries and entry.type in _READERS:
            entries[entry.name] = _READERS[entry.type](entries[entry.name])
    return Lexicon(lang=names[0], **entries)


@cache
def prose_words(key: str) -> Words:
    """One of the lists in words/english_prose.toml."""
    return _word_set(_read("english_prose")[key])


def rewrite(text: str, rewrites: Rewrites) -> str:
    """`text` after each of `rewrites` in turn."""
    for pattern, replacement in rewrites:
        text = pattern.sub(replacement, text)
    return text


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "words" / f"{name}.toml").read_text("utf-8"))


def _merge(common: Any, own: Any) -> Any:
    if isinstance(own, str):
        return f"{common} {own}"
    return common | own if isinstance(own, dict) else common + own
