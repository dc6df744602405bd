"""The voices of a release: the published list, and what its `voices.json` holds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maya_batch.engines.base import Voice
from maya_batch.engines.maya.geometry import CODES, LEVELS, SPEAKER_DIM
from maya_batch.engines.tensors import read_json
from maya_batch.errors import ModelError

LANGS = ("as", "bn", "en", "gu", "hi", "kn", "ml", "mr", "or", "pa", "ta", "te")
NAMED_TEMPLATE = "{{{name}}}: {text}"
WITH_VECTOR = ("spk", "icl_spk")
WITH_CLIPS = ("icl", "icl_spk")
_MODES = ("plain", "named", "spk", "icl", "icl_spk")
_SYNONYMS = {"joint_null": "plain", "spk_only": "spk", "icl_only": "icl", "clone": "icl_spk"}

# Languages with an hour or more of training, then the female and the male voices that have them.
_PUBLISHED = (
    (LANGS[1:], "Ahana Vaidehi Malini Charvi", "Anirban Nakul Siddhant Satvik"),
    (tuple(lang for lang in LANGS[1:] if lang != "pa"), "Jahnavi", "Vasant"),
    (("en", "hi"), "Nivedita Tanushree", "Abhay Shaunak Akshat"),
    (("hi",), "Ishwari Vrinda", "Ritvik"),
    (("en", "hi", "te"), "", "Sreekar"),
    (("en", "ta"), "Kayal", ""),
)


@dataclass(frozen=True, eq=False)
class EncodedClip:
    """A reference recording as the model reads it."""

    codes: NDArray[np.integer]
    """[frames, 32]"""
    text: str
    lang: str


@dataclass(frozen=True, eq=False)
class Speaker:
    """A voice with everything that its prompt needs."""

    voice: Voice
    vector: NDArray[np.float32] | None = None
    clips: tuple[EncodedClip, ...] = ()
    template: str = NAMED_TEMPLATE


PLAIN = Speaker(Voice("plain", mode="plain"))


def published_speakers() -> list[Speaker]:
    """The voices of release 1.0, so that planning needs no download."""
    named = [
        Speaker(Voice(name, langs, gender))
        for langs, *by_gender in _PUBLISHED
        for gender, names in zip(("female", "male"), by_gender, strict=True)
        for name in names.split()
    ]
    return [*named, PLAIN]


def read_speakers(release: Path) -> list[Speaker]:
    """The voices in a release folder. `plain` is always one of them."""
    path = release / "voices" / "voices.json"
    if not path.exists():
        return [PLAIN]
    content = read_json(path)
    header = content if isinstance(content, dict) else {"voices": content}
    entries = header.get("voices")
    if not isinstance(entries, list):
        raise ModelError(f'{path}: expected a list of voices, alone or under the key "voices".')
    speakers = []
    for number, entry in enumerate(entries, start=1):
        try:
            speakers.append(_speaker(entry, header, path.parent))
        except (AttributeError, EOFError, LookupError, OSError, TypeError, ValueError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise ModelError(f"{path}: voice {number}: {cause}. Correct that entry.") from error
    return speakers if any(s.voice.name == "plain" for s in speakers) else [*speakers, PLAIN]


def find_speaker(speakers: list[Speaker], name: str) -> Speaker | None:
    """The voice called `name`, or else the only one that differs from it in case alone."""
    matches = [s for s in speakers if s.voice.name == name]
    matches = matches or [s for s in speakers if s.voice.name.lower() == name.lower()]
    return matches[0] if len(matches) == 1 else None


def _speaker(entry: dict[str, Any], header: dict[str, Any], folder: Path) -> Speaker:
    name = entry.get("name") or entry.get("display_name") or entry.get("id")
    if not name:
        raise KeyError("name")
    mode = entry.get("mode") or "named"
    mode = _SYNONYMS.get(mode, mode)
    if mode not in _MODES:
        raise ValueError(f"its mode {mode!r} is none of {', '.join(_MODES)}")
    vector = _vector(folder / entry["ecapa"]) if mode in WITH_VECTOR else None
    clips: tuple[EncodedClip, ...] = ()
    if mode in WITH_CLIPS:
        limit = entry.get("max_ref_clips", header.get("max_ref_clips", 1))
        clips = tuple(_clip(clip, folder) for clip in entry["ref_clips"][:limit])
        if not clips:
            raise KeyError("ref_clips")
    template = header.get("template") or NAMED_TEMPLATE
    template.format(name=name, text="")  # check the template now, before any piece uses it
    voice = Voice(str(name), tuple(entry.get("langs") or ()), entry.get("gender"), mode)
    return Speaker(voice, vector, clips, template)


def _vector(path: Path) -> NDArray[np.float32]:
    vector: NDArray[np.float32] = np.load(path).astype(np.float32).reshape(-1)
    if vector.shape != (SPEAKER_DIM,) or not np.isfinite(vector).all():
        raise ValueError(f"{path.name} must hold {SPEAKER_DIM} finite numbers")
    return vector


def _clip(entry: dict[str, Any], folder: Path) -> EncodedClip:
    codes = np.load(folder / entry["codes"])
    if codes.dtype.kind not in "iu" or codes.ndim != 2 or len(codes) != LEVELS or not codes.size:
        raise ValueError(f"{entry['codes']} must hold integers of shape [{LEVELS}, frames]")
    if codes.min() < 0 or codes.max() >= CODES:
        raise ValueError(f"{entry['codes']} has a code outside 0..{CODES - 1}")
    if entry["lang"] not in LANGS:
        raise ValueError(f"its clip's language {entry['lang']!r} is none of {', '.join(LANGS)}")
    return EncodedClip(codes.T, str(entry["text"]), entry["lang"])
