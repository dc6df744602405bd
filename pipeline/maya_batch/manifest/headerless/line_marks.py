"""Tells an id, a counter or a time at a line's edge from a sentence's own first word."""

import re
from collections import Counter
from itertools import pairwise

from maya_batch.manifest.headerless import shapes
from maya_batch.manifest.record import MAX_ID_CHARS
from maya_batch.manifest.sample import most

NEARLY_ALL = 0.7

_LONG_LIST = 20
_PHONE_DIGITS = 12

_CLOCK = r"\d{1,3}:\d\d(?::\d\d)?(?:[.,]\d{1,3})?"
_SECONDS = r"\d+\.\d+s?"
_SPAN = r"\s*(?:-+>|[-–,])\s*"
TIME = re.compile(
    rf"[\[(]\s*(?:{_CLOCK}(?:{_SPAN}{_CLOCK})?|{_SECONDS}{_SPAN}{_SECONDS})\s*[\])]:?"
    rf"|{_CLOCK}(?:{_SPAN}{_CLOCK})?:?(?=\s|$)"
    rf"|{_SECONDS}(?:{_SPAN}|\s+){_SECONDS}(?=\s)"
)
COUNTER = re.compile(
    r"(?:[\[(]\d{1,6}[\])]|\d{1,6}[.)।]\)?)(?=\s|[^\d.,])|\d{1,6}(?::| [-–])(?=\s)"
)

_UTTERANCE_ID = re.compile(r"(?:\w+[-_])?(utt|utterance)[-_]?\d[\w.-]*", re.IGNORECASE)
_LIBRISPEECH_ID = re.compile(r"(\d{1,5}-\d{1,6})-0\d{3}")
_MACHINE_ID = re.compile(
    r"(?=.*\d)[^\W_][\w./-]*_[\w./-]*[^\W_]"  # spk1_0001
    r"|(?=.*[a-f]\d)(?=.*\d[a-f])[\da-f-]{16,}"  # a hash or a UUID
    r"|(?=.*\d)[a-z][\w.-]*/[\w./-]+",  # a path
    re.ASCII,
)
_NUMBERED_TWICE = re.compile(r"[A-Za-z]+\d{2,}(-[A-Za-z]*|[A-Za-z]+)0\d{2,}[\w-]*")  # LJ001-0001
_CODE = re.compile(r"[A-Za-z][\w./-]*\d[\w-]*|\d+[-_]?[A-Za-z]+[-_]?\d[\w-]*|\d+(-\d+){1,3}", re.A)
_DATE_OR_RANGE = re.compile(
    r"\d\d?-\d\d?-(\d\d|[12]\d{3})|[12]\d{3}(-\d\d?){1,2}|\d{1,4}-[1-9]\d{0,3}"
)
_MONTH = re.compile(
    r"(Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec)([a-z]*(ry|ber|ch|il|ust)|[ey])?\b"
)
_CONTINUATION = re.compile(
    r"(is|are|was|were|has|have|had|will|and|or|to|of|[ap]\.?m|का|की|के|को|से|में|पर|ने|और|बजे)"
    r"(?![^\s.,])",
    re.IGNORECASE,
)
_OPENING = re.compile(r"(the|an?|i|we|you|he|she|it|they|this|there|please|hello)\b", re.I)
_LEADING = re.compile(r"\"?([^\s,;\"]*)\"?([\s,;]*)(.*)", re.DOTALL)
_SPEAKER = re.compile(r"^\w[\w .'-]{0,40}?(?:\s{2,}+|\t)(?=\S+$)")  # as in "Speaker 1  0:07"
_TRAILING_ID = re.compile(r"\s\(([^\s()]{1,200})\)$")

_Leading = tuple[str, str, str]
"""A line's first word, the gap after it, and the rest."""


def is_machine_id(word: str) -> bool:
    """Whether a word has a shape that programs give to utterances and that nobody says."""
    if len(word) > MAX_ID_CHARS or not word:
        return False
    patterns = (_UTTERANCE_ID, _MACHINE_ID, _NUMBERED_TWICE, _LIBRISPEECH_ID)
    return shapes.is_audio_path(word) or any(pattern.fullmatch(word) for pattern in patterns)


def is_code(word: str) -> bool:
    """Whether a word mixes letters and digits, as `B12` does, or groups digits unlike a date."""
    return len(word) <= 200 and bool(_CODE.fullmatch(word)) and not _DATE_OR_RANGE.fullmatch(word)


def pattern_of(word: str) -> str:
    """`a-0` for `INV-1001`."""
    return re.sub(r"[^\W\d_]+", "a", re.sub(r"\d+", "0", word))


def is_mark_like(word: str, usual: str, text: str) -> bool:
    """Whether `word`, beside `text`, is an id, a counter or a time as `usual` is on other lines."""
    if re.sub(r"\d+", "0", word) == re.sub(r"\d+", "0", usual) or is_machine_id(word):
        return True
    if pattern_of(word) == pattern_of(usual):
        return len(word) == len(usual) or not (reads_on(text) or _UTTERANCE_ID.fullmatch(usual))
    if TIME.fullmatch(usual):
        return bool(TIME.fullmatch(word))
    if COUNTER.match(f"{usual} "):
        return bool(COUNTER.match(f"{word} "))
    return is_code(word) and not is_machine_id(usual) and not reads_on(text)


def reads_on(rest: str) -> bool:
    """Whether `rest` needs the word before it, as `is overdue.` does."""
    if _CONTINUATION.match(rest) and not rest.endswith("?"):
        return True
    return rest[:1].islower() and shapes.is_punctuated(rest) and not _OPENING.match(rest)


def has_kaldi_ids(texts: list[str], name: str) -> bool:
    """Whether lines surely start with an utterance's id and white space. `name` is the file's."""
    lines = list(map(_leading, texts))
    is_named = name == "text" or name.endswith(".trans.txt")
    found = [
        (word, rest)
        for word, gap, rest in lines
        if gap.isspace() and (is_machine_id(word) or (is_named and _is_padded_or_code(word)))
    ]
    words, rests = [word for word, _ in found], [rest for _, rest in found]
    if len(found) <= len(lines) / 2 or shapes.distinct_share(words) <= NEARLY_ALL:
        return False
    if most(_starts_with_a_field(rest) for rest in rests):
        return False
    if most(map(_UTTERANCE_ID.fullmatch, words)):
        return True
    if most(map(reads_on, rests)):
        return name.endswith(".trans.txt")
    if is_named and most(map(is_machine_id, words)):
        return len(words) > 1 or name != "text" or not shapes.is_punctuated(rests[0])
    if is_named:
        return _are_serial_codes(words)
    # A phone number or a number plate has such a shape too, but is in no series.
    is_series = most(one[:-3] == other[:-3] for one, other in pairwise(words))
    is_unsayable = most(_MACHINE_ID.fullmatch(word) or shapes.is_audio_path(word) for word in words)
    return len(words) > 1 and (is_series or is_unsayable)


def likely_mark(texts: list[str], name: str) -> str | None:
    """What nearly all lines seem to carry besides their text, in words. None for plain text."""
    if len(texts) > 1 and most(map(COUNTER.match, texts), NEARLY_ALL) and _are_counted(texts):
        return "start with a counter"
    if most(map(_starts_with_a_time, texts), NEARLY_ALL) and (texts[1:] or texts[0][0] == "["):
        return "start with a time"
    lines = list(map(_leading, texts))
    if (
        _start_with_ids(lines)
        or _start_with_joined_words(lines, name)
        or _start_with_numbers(lines, name)
        or _start_with_ids_by_turns(texts)
    ):
        return "start with an id"
    trailing = [found[1] for text in texts if (found := _TRAILING_ID.search(text[-220:]))]
    if len(trailing) > NEARLY_ALL * len(texts) and (
        most(map(is_machine_id, trailing)) or _are_serial_codes(trailing)
    ):
        return "end with an id"
    return None


def has_lines_of_times(texts: list[str]) -> bool:
    """Whether rising times stand on lines of their own between texts, as under a video."""
    lines = (_SPEAKER.sub("", text, count=1) for text in texts)
    times = [line for line in lines if TIME.fullmatch(line)]
    starts = [[int(part) for part in re.findall(r"\d+", time)] for time in times]
    rises = most(((len(a), a) < (len(b), b) for a, b in pairwise(starts)), NEARLY_ALL)
    return rises and len(texts) / 4 <= len(times) <= (len(texts) + 1) / 2


def _leading(text: str) -> _Leading:
    found: _Leading = _LEADING.findall(text)[0]
    return found


def _starts_with_a_field(rest: str) -> bool:
    """Whether what follows an id starts with a speaker, a time or a path, or is phonemes."""
    word, _, after = _leading(rest)
    is_field = is_machine_id(word) or is_code(word) or re.fullmatch(rf"{_SECONDS}|[-–:]", word)
    is_speaker = word.isdecimal() and (after[:1].isupper() or after[:1].isdecimal())
    return bool(is_field or is_speaker or TIME.match(rest) or shapes.is_phonemes(rest))


def _is_padded_or_code(word: str) -> bool:
    return is_code(word) or bool(re.fullmatch(r"0\d\d+", word))


def _may_be_id(word: str) -> bool:
    return is_code(word) or (word.isdecimal() and not re.fullmatch(r"1\d{3}|20\d\d", word))


def _starts_with_a_time(text: str) -> bool:
    time = TIME.match(text)
    rest = text[time.end() :].strip() if time else ""
    if not time or not rest:
        return False
    is_time_of_day = re.fullmatch(r"(0?[1-9]|[12]\d):\d\d", time[0])
    if is_time_of_day:
        return not reads_on(rest) and (rest[0].isupper() or rest[0] in "-–")
    return text[0] in "[(0" or not reads_on(rest)


def _are_counted(texts: list[str]) -> bool:
    """Whether the leading numbers are no years."""
    return not most(re.match(r"\W?(1\d{3}|20\d\d)\D", text) for text in texts) or len(texts) > 100


def _start_with_ids(lines: list[_Leading]) -> bool:
    found = [
        (word.rstrip(":."), gap, rest)
        for word, gap, rest in lines
        if rest
        and (is_machine_id(word.rstrip(":.")) or is_code(word.rstrip(":.")) or word.isdecimal())
        and not (word.isdecimal() and ((gap == "," and rest[0].isdecimal()) or _MONTH.match(rest)))
    ]
    if len(found) <= NEARLY_ALL * len(lines):
        return False
    words, gaps, rests = (list(each) for each in zip(*found, strict=True))
    if most(gap in (",", ";") for gap in gaps):  # prose would have a space after these
        return len(words) > 1 or not words[0].isdecimal()
    if shapes.distinct_share(words) < 1 and most(line[0].endswith(":") for line in lines):
        return False  # speakers' labels, which get a warning
    if most(map(_UTTERANCE_ID.fullmatch, words)):
        return True
    if most(map(_CONTINUATION.match, rests), NEARLY_ALL):
        return False
    if len(words) == 1:
        is_phone = _LIBRISPEECH_ID.fullmatch(words[0]) and not rests[0].isupper()
        return is_machine_id(words[0]) and not is_phone and not reads_on(rests[0])
    if most(map(is_machine_id, words)) or most(re.fullmatch(r"0\d+", word) for word in words):
        return True
    if most(map(reads_on, rests)):
        return most(re.fullmatch(r"[a-z]{2,}[-_]?\d+", word) for word in words) and _rise(words)
    if most(word.isdecimal() for word in words):
        return _are_serial_numbers(words, rests)
    return _are_serial_codes(words) or _are_speakers(words, rests)


def _start_with_joined_words(lines: list[_Leading], name: str) -> bool:
    """Whether lines start with distinct names, such as `asha_hello` or `ravi-001`."""
    shape = r"[^\W\d]\w*[-_][\w-]+" if name == "text" else r"[^\W\d]\w*_\w+|[a-z]\w*-0\d+"
    found = [(word, rest) for word, _, rest in lines if rest and re.fullmatch(shape, word[:200])]
    if len(found) < 2 or len(found) <= NEARLY_ALL * len(lines):
        return False
    is_distinct = shapes.distinct_share([word for word, _ in found]) > NEARLY_ALL
    return is_distinct and not most(reads_on(rest) for _, rest in found)


def _start_with_numbers(lines: list[_Leading], name: str) -> bool:
    """Whether lines start with plain numbers that are ids in no series, or offsets in a clip."""
    found = [(word, rest) for word, gap, rest in lines if word.isdecimal() and gap.isspace()]
    words, rests = [word[:30] for word, _ in found], [rest for _, rest in found]
    if len(found) < 2 or len(found) <= 0.9 * len(lines) or most(map(_MONTH.match, rests)):
        return False
    if most((re.match(r"\d{4,} \D", rest) for rest in rests), 0.9):  # as TIMIT's are
        return True
    if shapes.distinct_share(words) < 1 or most(map(reads_on, rests)):
        return False
    is_sorted = all(int(one) < int(other) for one, other in pairwise(words))
    width = len(words[0]) if len(set(map(len, words))) == 1 else 0
    has_kaldi_name, are_years = name == "text", not any(map(_may_be_id, words))
    if len(words) > _LONG_LIST:
        return has_kaldi_name or (not are_years and (is_sorted or width > 4))
    return width > _PHONE_DIGITS or (has_kaldi_name and is_sorted and width > 2 and not are_years)


def _start_with_ids_by_turns(texts: list[str]) -> bool:
    """Whether each line with an id and a tab has another below it, such as its phonemes."""
    return len(texts) > 3 and most((re.match(r"0\d\d+\t", text) for text in texts[::2]), 0.9)


def _are_serial_numbers(words: list[str], rests: list[str]) -> bool:
    if not most(map(_may_be_id, words)) and len(words) <= 300:
        return False
    if most(rest[:1].islower() and not _OPENING.match(rest) for rest in rests):
        return _rise(words) and len(words) > _LONG_LIST  # "1 apple", "2 apples"
    return _rise(words) or most(len(word) > 5 for word in words)


def _are_serial_codes(words: list[str]) -> bool:
    """Whether distinct codes or numbers share one pattern, and are long or count upwards."""
    [(_, alike)] = Counter(map(pattern_of, words)).most_common(1)
    if min(alike / len(words), shapes.distinct_share(words)) <= NEARLY_ALL or len(words) < 2:
        return False
    if not most(map(_may_be_id, words)):
        return False
    one_prefix = len({re.sub(r"\d", "", word) for word in words}) == 1
    is_long = most(sum(map(str.isdecimal, word)) > (2 if one_prefix else 4) for word in words)
    return is_long or _rise(words)


def _are_speakers(words: list[str], rests: list[str]) -> bool:
    """Whether a few codes such as `spk1` and `spk2` stand before whole sentences."""
    one_prefix = len({re.sub(r"\d", "", word) for word in words}) == 1
    is_lower = most(word[0].islower() for word in words)
    return one_prefix and is_lower and most(rest[:1].isupper() for rest in rests)


def _rise(words: list[str]) -> bool:
    """Whether the last number of most words is one more than that of the word before."""
    numbers = [int(found[-1][-18:]) for word in words if (found := re.findall(r"\d+", word))]
    return most(after == before + 1 for before, after in pairwise(numbers))
