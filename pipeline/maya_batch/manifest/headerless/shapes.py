"""What a field looks like: a text, a label, a path, phonemes, or another field's spoken form."""

import re
import unicodedata
from collections.abc import Sequence

import regex

from maya_batch.manifest.sample import most

_AUDIO_PATH = re.compile(r".\.(wav|flac|mp3|ogg|opus|m4a|aac|sph|aiff?|webm|npy|pt)$", re.I)
_IPA = re.compile("[ˈˌːɐɑɒɪʊʃʒɹɾɜɚʌʈɖɳɦʰ]")
_PHONE = re.compile(r"\{?([A-Z]{2}[012]|[a-z]{1,6}[1-5])\}?")
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)*")
_PUNCTUATED = re.compile(r"[.!?…।॥۔؟。！？][\"'”’»)\]]*$")
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_UNSPACED_RUN = regex.compile(rf"[{_UNSPACED}]{{4}}")
_WORD = regex.compile(rf"[{_UNSPACED}]|[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]+", regex.V1)
_OPTIONAL_MARKS = re.compile("[\u0300-\u036f\u093c\u200c\u200d]")  # accents, nukta and joiners
_SPELT_OUT = re.compile(r"\d+|\w\.(?=\s*\w)|[&%@+=/°$€£₹]")
_ACRONYM = re.compile(r"\b[A-Z]{2,5}\b")
_DANDA = regex.compile(
    r"[[\p{L}\p{M}]&&[\u0900-\u0b7f]]\s*\|+\s*($|[\"”]*[\u0900-\u0b7f])", regex.V1
)


def is_audio_path(field: str) -> bool:
    """Whether a field names a file of audio or of features."""
    return bool(_AUDIO_PATH.search(field[-12:]))


def is_number(field: str) -> bool:
    """Whether a field is one number and nothing else."""
    return bool(_NUMBER.fullmatch(field))


def is_phonemes(field: str) -> bool:
    """Whether a field is IPA, ARPAbet or pinyin with tones."""
    if _IPA.search(field):
        return True
    if not re.search(r"[A-Za-z][0-5]", field):
        return False
    phones = field.split()
    marked = sum(bool(_PHONE.fullmatch(phone)) for phone in phones)
    return marked > 1 and most(
        (len(phone.strip("{}")) < 3 or _PHONE.fullmatch(phone) for phone in phones), 0.9
    )


def is_punctuated(field: str) -> bool:
    """Whether a field ends as a sentence does."""
    return bool(_PUNCTUATED.search(field[-8:]))


def is_never_text(field: str) -> bool:
    """Whether a field is a path or phonemes."""
    return is_phonemes(field) or (is_audio_path(field) and ("/" in field or " " not in field))


def is_sentence(field: str) -> bool:
    """Whether a field has several words or a sentence's end, and is no path or phonemes."""
    several = " " in field or is_punctuated(field) or _UNSPACED_RUN.search(field)
    return bool(several) and not is_never_text(field)


def is_label(field: str) -> bool:
    """Whether a field could name a speaker: one word, or up to three that start with capitals."""
    words = field.split()
    is_name = len(words) <= 3 and all(word[0].isupper() or word[0].isdigit() for word in words)
    return bool(words) and (not is_sentence(field) or is_name) and not is_punctuated(field)


def is_spoken_form(written: str, spoken: str, share: float = 0.5) -> bool:
    """Whether `spoken` keeps `share` of the words of `written` that need no spelling out."""
    if written == spoken:
        return True
    if is_number(spoken) or (is_never_text(spoken) and not is_never_text(written)):
        return False
    words, said = _words(written), _words(spoken)
    changed = len(_SPELT_OUT.findall(written))
    changed += 0 if written.isupper() and " " in written else len(_ACRONYM.findall(written))
    kept = sum(map(set(said).__contains__, words))
    if kept:
        return kept >= share * (len(words) - changed)
    return bool(said) and len(words) <= min(changed, len(said))


def distinct_share(values: Sequence[str]) -> float:
    """The share of `values` that repeat no earlier one."""
    return len(set(values)) / len(values) if values else 0.0


def has_only_dandas(line: str) -> bool:
    """Whether each pipe in a line ends a sentence in an Indic script, as a danda does."""
    return "|" not in _DANDA.sub("", line)


def _words(text: str) -> list[str]:
    return _WORD.findall(_OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", text).casefold()))
