"""`--labels`: spoken text as bare words in one case, as a CTC trainer takes it."""

import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import accumulate, pairwise

import regex

from maya_batch.exporting.clip import Clip, TimedText
from maya_batch.quality.limits import TAG
from maya_batch.text.patterns import LETTER

_JOINERS = r"\u200c\u200d"
_APOSTROPHES = "'’‘ʼ`´"
_SIGNS = "#%&@§¶‰‱′″٪"  # punctuation to Unicode, but a model may say a word for each

_INVISIBLE = regex.compile(rf"(?![{_JOINERS}\u200b])\p{{Cf}}")  # such as a soft hyphen
_APOSTROPHE = regex.compile(f"[{_APOSTROPHES}]")
_BETWEEN_WORDS = regex.compile(
    rf"(?<={LETTER})'(?=\p{{L}})(*SKIP)(*FAIL)"
    rf"|(?<=[\u0900-\u0dff] ?)\|+"  # typed for a danda
    rf"|(?![{_SIGNS}])[\p{{P}}\p{{Cc}}\u200b]"
)
_STRAY_MARKS = regex.compile(rf"[\p{{M}}{_JOINERS}]+")
_ONLY_WORDS = regex.compile(rf"(?:{LETTER}|[' ])++")


def labelled(clip: Clip, case: str) -> Clip:
    """`clip` with a label for its transcript, and for each of its pieces and words."""
    label = label_of(clip.spoken_text, case)
    return replace(
        clip,
        text=label,
        spoken_text=label,
        pieces=tuple(piece._replace(text=label_of(piece.text, case)) for piece in clip.pieces),
        words=None if clip.words is None else tuple(_labelled_words(clip.words, case)),
    )


def label_of(spoken_text: str, case: str) -> str:
    """The words of `spoken_text`. Digits and symbols stay, for `is_only_words` to find."""
    text = _APOSTROPHE.sub("'", _INVISIBLE.sub("", TAG.sub(" ", spoken_text)))
    words = _BETWEEN_WORDS.sub(" ", text).split()
    text = " ".join(word for word in words if not _STRAY_MARKS.fullmatch(word))
    return unicodedata.normalize("NFC", text.upper() if case == "upper" else text.lower())


def is_only_words(label: str) -> bool:
    """Whether `label` has words, and nothing whose reading is unknown."""
    return bool(_ONLY_WORDS.fullmatch(label))


def _labelled_words(words: Iterable[TimedText], case: str) -> Iterator[TimedText]:
    """One entry for each word of the label: "well-known" shares its time out by letters."""
    for text, start, end in words:
        if parts := label_of(text, case).split():
            letters = list(accumulate(map(len, parts), initial=0))
            times = [start + (end - start) * count / letters[-1] for count in letters]
            for part, span in zip(parts, pairwise(times), strict=True):
                yield TimedText(part, *span)
