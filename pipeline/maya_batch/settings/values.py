"""Checks for one value, whether it comes from a flag, a job file or a manifest's cell.

Each takes the value as typed and returns it in its settled form, or raises `ValueError` with a
phrase that follows the setting's name: "must be a number from 0 to 5, not '7'".
"""

import codecs
import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from maya_batch.job import ALL_LANGS
from maya_batch.text.languages import LANGS, parse_lang, parse_locale
from maya_batch.wording import did_you_mean, listed, quoted

Check = Callable[[Any], Any]
INT64_MAX = 2**63 - 1
MAX_TAKES = 1000

_NUMBER = re.compile(r"[+-]?(\d{1,40}\.?\d{0,40}|\.\d{1,40})([eE][+-]?\d{1,2})?")
_DECIMAL_COMMA = re.compile(r"\d+,\d+")
_GROUPED = re.compile(
    r"[1-9]\d{0,2}([,. \xa0\u202f]\d{2})*([,. \xa0\u202f]\d{3})+"
)  # 1.000: 1 or 1000?
_WEIGHTED = re.compile(r"(.+?)\s*[:=]\s*([-+]?[\d.]+)", re.DOTALL)
_LANGUAGE_TAG = re.compile(r"([a-z]{2,3})([-_][a-z0-9]{2,8})*")
_LANGUAGE_NAMES = (
    "Assamese Bengali English Gujarati Hindi Kannada Malayalam Marathi Odia Punjabi Tamil Telugu"
)


@dataclass(frozen=True)
class Number:
    """A number within limits. A whole one may be written `42.0`, as spreadsheets do."""

    low: float
    high: float = math.inf
    whole: bool = False
    above: bool = False
    """`low` itself is not allowed."""

    def __call__(self, value: Any) -> Any:
        text = str(value).strip()
        if _GROUPED.fullmatch(text) and (self.whole or "." not in text):
            raise ValueError(f"must be written without separators, not {quoted(value)}")
        if _DECIMAL_COMMA.fullmatch(text):
            text = text.replace(",", ".")
        if _NUMBER.fullmatch(text):
            exact = Decimal(text)
            number = int(exact) if self.whole else float(exact)
            fits = self.low <= number <= self.high and not (self.above and number == self.low)
            if fits and (not self.whole or number == exact):
                return number
        raise ValueError(f"must be {self}, not {quoted(value)}")

    def __str__(self) -> str:
        kind = "a whole number" if self.whole else "a number"
        if self.high == INT64_MAX:
            return f"{kind} that fits 64 bits"
        if self.high == math.inf:
            return f"{kind} above {self.low}" if self.above else f"{kind}, {self.low} or more"
        start = f"above {self.low}, up" if self.above else f"from {self.low}"
        return f"{kind} {start} to {self.high}"


@dataclass(frozen=True)
class Choice:
    """One of a few words, in any case."""

    words: tuple[str, ...]

    def __call__(self, value: Any) -> str:
        word = str(value).strip().lower()
        if word not in self.words:
            raise ValueError(f"must be {self}, not {quoted(value)}")
        return word

    def __str__(self) -> str:
        return f"one of {listed(self.words)}"


def switch(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"must be true or false without quotes, not {quoted(value)}")
    return value


def string(value: Any) -> str:
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str) or not text.strip() or "\0" in text:
        raise ValueError(f"must be some text, not {quoted(value)}")
    return text


def model_choice(value: Any) -> str:
    """A word from a list that the model declares, in any case. Planning checks it against that."""
    return string(value).strip().lower()


def names(value: Any) -> tuple[str, ...]:
    """A list, or one string with commas."""
    items = value if isinstance(value, list | tuple) else string(value).split(",")
    return tuple(string(item).strip() for item in items)


def language(value: Any, spoken: Sequence[str] = ()) -> str:
    """A language's code, which must be among `spoken` when the model says what it speaks."""
    text = str(value).strip()
    other = _LANGUAGE_TAG.fullmatch(text.lower())
    code = parse_lang(text) or (other[1] if other else None)
    if code and (code in spoken or not spoken):
        return code
    near = "" if code in LANGS else did_you_mean(text, _spellings(spoken or LANGS))
    if not spoken:
        advice = "Give its code, such as hi or fr"
        raise ValueError(f"{quoted(value)} is not a known name of a language.{near} {advice}")
    advice = f"Use one of {listed(spoken)}"
    raise ValueError(f"{quoted(value)} is not a language that the model speaks.{near} {advice}")


def language_or_locale(value: Any) -> str:
    """A language's code, or for English with a region that is known, one such as `en-US`."""
    return parse_locale(str(value)) or language(value)


def _spellings(codes: Sequence[str]) -> list[str]:
    return [*codes, *(name for name in _LANGUAGE_NAMES.split() if parse_lang(name) in codes)]


def encoding(value: Any) -> str:
    try:
        name = codecs.lookup(string(value)).name
        " ".encode(name)  # refuses codecs that are not for text, such as zip
    except (LookupError, UnicodeError):
        raise ValueError(f"must be one such as cp1252 or utf-16-le, not {quoted(value)}") from None
    return name


def part(value: Any) -> tuple[int, int]:
    text = "/".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ValueError(f"must be I/N with I from 1 to N, such as 2/8, not {quoted(value)}")
    return int(match[1]), int(match[2])


def seconds_range(value: Any) -> tuple[float, float]:
    """`2,15`, or a list of the two."""
    ends = value if isinstance(value, list | tuple) else str(value).split(",")
    with suppress(ValueError):
        low, high = map(Number(0, 3600), ends)
        if low < high and high >= 1:
            return low, high
    raise ValueError(
        f"must be MIN,MAX in seconds, such as 2,15, with MAX from 1 to 3600 and above MIN, "
        f"not {quoted(value)}"
    )


def pool_weights(pool: str) -> dict[str, float]:
    """`Ahana:3, Nakul` as names and weights."""
    weights = {}
    for entry in filter(None, map(str.strip, pool.split(","))):
        match = _WEIGHTED.fullmatch(entry)
        name, weight = match.groups() if match else (entry, 1)
        if name in weights:
            raise ValueError(f"names {quoted(name)} twice. To hear more of it, write NAME:2")
        try:
            weights[name] = Number(0, 1_000_000, above=True)(weight)
        except ValueError as error:
            raise ValueError(f"has a weight for {quoted(name)} that {error}") from None
    if not weights:
        raise ValueError("names no voice")
    return weights


def pool(value: Any) -> str:
    """A pool of voices in the flag's form. A job file may give a list, or a table of weights."""
    if isinstance(value, Mapping):
        value = [f"{name}:{Number(0, above=True)(weight):g}" for name, weight in value.items()]
    text = ",".join(names(value))
    pool_weights(text)
    return text


def by_language(check: Check) -> Check:
    """A table with a value for each language that it names."""

    def table(value: Any) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            raise ValueError(f"must be a table with languages for keys, not {quoted(value)}")
        return {language(lang): check(item) for lang, item in value.items()}

    return table


def hours(value: Any) -> dict[str, float]:
    """`100` for all languages together; `hi:100,ta:50`, or a table, for each by itself."""
    amount = Number(0, 1_000_000, above=True)
    if not isinstance(value, Mapping | list | tuple) and not re.search("[:=]", str(value)):
        with suppress(ValueError):
            return {ALL_LANGS: amount(value)}
    try:
        if isinstance(value, Mapping):
            pairs: list[Any] = list(value.items())
        else:
            pairs = [re.split("[:=]", entry) for entry in names(value)]
        given = [(lang, amount(number)) for lang, number in pairs]
    except ValueError:
        given = []
    if not given:
        raise ValueError(
            f"must be a number above 0 such as 100, or one for each language such as "
            f"hi:100,ta:50, not {quoted(value)}"
        )
    targets = {language(lang): number for lang, number in given}
    if len(targets) < len(given):
        raise ValueError(f"names a language twice in {quoted(value)}. Give each one figure")
    return targets


def pools(value: Any) -> dict[str, str]:
    """A table with a pool of voices for each language that it names."""
    table: dict[str, str] = by_language(pool)(value)
    if len(table) < len(value):
        raise ValueError("names a language twice. Give each one pool: en stands for all English")
    return table
