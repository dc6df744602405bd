"""`--labels`: spoken text as bare words in one case, as a CTC trainer takes it."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise

import regex

from maya_batch.exporting.clip import Clip, TimedText
from maya_batch.quality.limits import TAG
from maya_batch.text.patterns import LETTER

_JOINERS = r"\u200c\u200d"
_APOSTROPHES = "'’‘ʼʻ`´"
_SIGNS = "/#%&@§¶‰‱′″٪"  # punctuation to Unicode, but a model may say a word for each

_INVISIBLE = regex.compile(rf"(?![{_JOINERS}\u200b])\p{{Cf}}")  # such as a soft hyphen
_APOSTROPHE = regex.compile(f"[{_APOSTROPHES}]")
_BETWEEN_WORDS = regex.compile(
    rf"(?<={LETTER})'(?=\p{{L}})(*SKIP)(*FAIL)"
    r"|(?<![.!]|\b\p{Latin}(?=.\p{Latin}\b))[.!](?=\p{Latin})(*SKIP)(*FAIL)"  # "B.Tech", not "U.S."
    rf"|(?<=[\u0900-\u0dff] ?)\|+"  # typed for a danda
    rf"|(?![{_SIGNS}])[\p{{P}}\p{{Cc}}\u200b]"
)
_TYPED_VISARGA = regex.compile(r"(?<=[\u0900-\u094d]):(?=[\u0904-\u0939])")  # as in दु:ख
_ACCENT = regex.compile(r"(?<=\p{Latin})\p{M}+")
_PLAIN_LETTERS = str.maketrans(
    {"æ": "ae", "œ": "oe", "ß": "ss", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ı": "i"}
)
_STRAY_MARKS = regex.compile(rf"[\p{{M}}{_JOINERS}]+")
_ONLY_WORDS = regex.compile(rf"(?:{LETTER}|[' ])++")


def labelled(clip: Clip, case: str) -> Clip:
    """`clip` with a label for its transcript, and for each of its pieces and words."""
    label_for = partial(label_of, case=case, lang=clip.row["lang"])
    label = label_for(clip.spoken_text)
    return replace(
        clip,
        text=label,
        spoken_text=label,
        pieces=tuple(piece._replace(text=label_for(piece.text)) for piece in clip.pieces),
        words=None if clip.words is None else tuple(_labelled_words(clip.words, label_for)),
    )


def label_of(spoken_text: str, case: str, lang: str | None = None) -> str:
    """The words of `spoken_text`. Digits and symbols stay, for `is_only_words` to find."""
    text = _APOSTROPHE.sub("'", _INVISIBLE.sub("", TAG.sub(" ", spoken_text)))
    if lang == "en":  # an English model's alphabet ends at z
        text = _ACCENT.sub("", unicodedata.normalize("NFD", text.lower())).translate(_PLAIN_LETTERS)
    words = _BETWEEN_WORDS.sub(" ", _TYPED_VISARGA.sub("\u0903", text)).split()
    text = " ".join(word for word in words if not _STRAY_MARKS.fullmatch(word))
    return unicodedata.normalize("NFC", text.upper() if case == "upper" else text.lower())


def is_only_words(label: str) -> bool:
    """Whether `label` has words, and nothing whose reading is unknown."""
    return bool(_ONLY_WORDS.fullmatch(label))


def _labelled_words(
    words: Iterable[TimedText], label_for: Callable[[str], str]
) -> Iterator[TimedText]:
    """One entry for each word of the label: "well-known" shares its time out by letters."""
    for text, start, end in words:
        if parts := label_for(text).split():
            letters = list(accumulate(map(len, parts), initial=0))
            times = [start + (end - start) * count / letters[-1] for count in letters]
            for part, span in zip(parts, pairwise(times), strict=True):
                yield TimedText(part, *span)
