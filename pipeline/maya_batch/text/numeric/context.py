"""What the words around a number show about it."""

import re
from functools import lru_cache

from maya_batch.text.lexicon import Lexicon, lexicon
from maya_batch.text.numeric.rule import Match

NEAR_WORDS = 3
FAR_WORDS = 8

_NEAR_CHARACTERS = 64
_STOPS = tuple(".!?।॥")
_PUNCTUATION = ".!?।॥,;:()'‘’-–—"
_DURATION_LEADS = ("for", "after", "every", "within", "wait", "rest")
_CLAUSE_END = re.compile(r"[,;](?![0-9])|[.!?](?= |$)|[।॥]")
_GLUED_COMMA = re.compile(r",(?![0-9 ])")
_ENGLISH_PLURAL = re.compile(r" (?:([a-z]++) )??([a-z]{2,}[^siu\W]s)(?![\w'’-])")


def words_before(match: Match, words: Lexicon, count: int = NEAR_WORDS) -> list[str]:
    """The few words that precede `match` in its sentence, in lower case, the nearest first."""
    start = match.start()
    return _before(match.string[max(0, start - _NEAR_CHARACTERS) : start], words)[:count]


def words_after(match: Match, count: int = NEAR_WORDS) -> list[str]:
    """The few words that follow `match` in its clause, in lower case."""
    end = match.end()
    return _after(match.string[end : end + _NEAR_CHARACTERS])[:count]


def word_before(match: Match, words: Lexicon) -> str:
    """The nearest of `words_before`, or an empty string."""
    return next(iter(words_before(match, words, 1)), "")


def word_after(match: Match) -> str:
    """The nearest of `words_after`, or an empty string."""
    return next(iter(words_after(match, 1)), "")


def is_measured(match: Match, words: Lexicon) -> bool:
    """Whether a currency, a scale or a unit follows the number."""
    after = word_after(match)
    if after in words.amount_words or after in words.measure_words or after[:1] in ("%", "°"):
        return True
    return after in words.unit_words and after not in words.doubtful_units and len(after) > 1


def is_counted(match: Match, words: Lexicon) -> bool:
    """Whether what follows the number is surely the thing that it counts or measures."""
    return word_after(match) in words.count_nouns or is_measured(match, words)


def seems_counted(match: Match, words: Lexicon) -> bool:
    """Like `is_counted`, but a plural after the number will do, or "about" before it."""
    if is_counted(match, words) or word_before(match, words) in words.count_cues:
        return True
    after, later, *_ = [*words_after(match), "", ""]
    if after in words.function_words or after in lexicon("en").function_words:
        return False
    plural = _ENGLISH_PLURAL.match(match.string, match.end())
    is_plural = plural and plural[2] not in lexicon("en").function_words
    return bool(is_plural or words.count_nouns.ends(after) or later in words.count_nouns)


def is_duration(match: Match, words: Lexicon) -> bool:
    """Tell "hold it for 30s" from "in her 30s" and "for 80s music"."""
    after = word_after(match)
    is_last = not after or (after in words.function_words and after != "of")
    return len(match[0]) <= len("120s") and is_last and word_before(match, words) in _DURATION_LEADS


def has_identifier_cue(match: Match, words: Lexicon) -> bool:
    """Whether a word such as "OTP" is near, and not as part of a phrase such as "number of"."""
    before, after = words_before(match, words, NEAR_WORDS + 1), words_after(match)
    cues = words.identifier_cues.intersection(before[:NEAR_WORDS] + after)
    if not cues:
        return False
    around = " ".join([*reversed(before), "|", *after])
    counts = [phrase for phrase in words.count_phrases if phrase in around]
    return any(not any(cue in phrase for phrase in counts) for cue in cues)


@lru_cache(maxsize=4)  # several rules ask about each number
def _before(text: str, words: Lexicon) -> list[str]:
    near = []
    tokens = _GLUED_COMMA.sub(", ", text).lower().replace("-", " ").split()
    for token in reversed(tokens[-FAR_WORDS:]):
        word = token.strip(_PUNCTUATION)
        if token in words.identifier_cues:  # some have a dot of their own
            word = token
        elif token.endswith(_STOPS) and ("." not in word or word[-1].isdigit()):
            break
        if word:
            near.append(word)
    return near


@lru_cache(maxsize=4)
def _after(text: str) -> list[str]:
    tokens = _CLAUSE_END.split(text, maxsplit=1)[0].lower().split()[:FAR_WORDS]
    return [word for token in tokens if (word := token.strip(_PUNCTUATION))]
