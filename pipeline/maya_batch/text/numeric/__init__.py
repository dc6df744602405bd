"""Says every number in a text, each by the first rule that fits how it is written."""

import re
from collections.abc import Callable
from functools import cache, lru_cache

import regex

from maya_batch.text.lexicon import Lexicon
from maya_batch.text.numeric import dates, identifiers, money, plain, scores, times, units, years
from maya_batch.text.numeric.grouping import join_thousands
from maya_batch.text.numeric.month_names import write_out_months
from maya_batch.text.numeric.rule import Match, Needs, Say
from maya_batch.text.patterns import LETTER

_DIGITS = re.compile(r"[0-9][0-9]*(?:\.[0-9]+)?")
_MORE_DIGITS = re.compile("[0-9]++[^0-9]{1,16}+[0-9]")
_NEXT_WORD = re.compile(r" \S{0,32} ?")
_REACH = 256  # without an end, `regex` scans the whole text for a rule's fixed words each time
_OPENS_WITH_WORD = regex.compile(rf"^-?(?={LETTER})|^(?=\[)")
_ENDS_WITH_WORD = regex.compile(rf"(?r)(?<={LETTER})-?$|(?<=[.,?!\]])$")
_MINUS = regex.compile(r"(?r)(?<![^ (:=?!])[-–]$")


class _CompiledRules:
    """A language's rules, compiled."""

    def __init__(self, words: Lexicon) -> None:
        self.words = words
        rules = [
            *identifiers.marked_rules(words),
            *money.rules(words),
            *times.rules(words),
            *dates.rules(words),
            *years.rules(words),
            *units.rules(words),
            *scores.rules(words),
            *plain.marked_rules(words),
            *identifiers.rules(words),
            *plain.rules(words),
        ]
        compiled = [(regex.compile(pattern).match, say, needs) for pattern, say, needs in rules]

        def without(*lacking: Needs) -> list[tuple[Callable[..., Match | None], Say]]:
            return [(match_at, say) for match_at, say, needs in compiled if needs not in lacking]

        self._all, self._unled = without(), without(Needs.LEAD)
        self._lone = without(Needs.LEAD, Needs.MORE_DIGITS)

        @lru_cache(maxsize=1 << 12)
        def before_word(word: str) -> list[tuple[Callable[..., Match | None], Say]]:
            """The rules that could match a lone number with a space and `word` after it."""
            return [
                (match_at, say)
                for match_at, say, needs in compiled
                if needs is Needs.NOTHING
                or (needs is Needs.NAME and match_at(f"1{word}", partial=True))
            ]

        self._before_word = before_word
        self._lead = regex.compile(
            rf"(?r){money.sign_pattern(words)}-?|\(|\^[-−]?|(?<!\S)['‘’]|{identifiers.plate_lead(words)}"
            r"|(?:[A-Z]{1,16}[-/]){1,4}[A-Z]{0,16}|[A-Za-z]{1,64}"
        )
        links = words.links
        self.links = {"-": links.range, "–": links.range, "/": links.over, ":": links.ratio}
        self.links |= dict.fromkeys("'’′", f" {links.feet} ")

    def read(self, text: str, done: int, digits: re.Match[str]) -> tuple[int, int, str]:
        """The span and the words of the number at `digits`, which starts no earlier than `done`."""
        digit, horizon = digits.start(), digits.end() + _REACH
        lead = self._lead.match(text, done, digit)
        tries = [(lead.start(), self._all)] if lead else []
        if _MORE_DIGITS.match(text, digit):
            tries.append((digit, self._unled))
        elif word := _NEXT_WORD.match(text, digits.end()):
            tries.append((digit, self._before_word(word[0])))
        else:
            tries.append((digit, self._lone))
        for start, rules in tries:
            for match_at, say in rules:
                match = match_at(text, start, horizon, concurrent=False)
                if match and match.end() > digit and (spoken := say(match, self.words)):
                    return start, match.end(), spoken
        raise AssertionError("the last rule matches at any digit")


_compiled_rules = cache(_CompiledRules)


def say_numbers(text: str, words: Lexicon) -> str:
    """`text` with words for its numbers, whose digits must be ASCII. Spaces may be doubled."""
    if not _DIGITS.search(text):
        return text
    text = join_thousands(write_out_months(text, words), words)
    parts = []
    done = 0
    while digits := _DIGITS.search(text, done):
        reader = _compiled_rules(words)
        start, end, spoken = reader.read(text, done, digits)
        gap = text[done:start]
        parts += [_between(gap, reader) if done else _before(gap, words), spoken]
        done = end
    return "".join([*parts, _after(text[done:])])


def _between(gap: str, reader: _CompiledRules) -> str:
    is_minus = gap in (" -", " –")
    if not is_minus and gap != ": " and (link := reader.links.get(gap.strip())):
        return link
    if len(gap) > 1 or gap.isalpha():
        return _before(_after(gap), reader.words)
    return f"{gap.strip('_')} "


def _before(gap: str, words: Lexicon) -> str:
    """The text before a number, parted from it, with a minus sign at its end said."""
    if gap.endswith(" "):
        return gap
    return _ENDS_WITH_WORD.sub(" ", _MINUS.sub(f"{words.signs['−']} ", gap), count=1)


def _after(gap: str) -> str:
    return gap if gap.startswith(" ") else _OPENS_WITH_WORD.sub(" ", gap, count=1)
