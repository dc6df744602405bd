"""The benchmark's manifest: a fixed mix of lengths, languages and voices."""

import json
import random
from pathlib import Path

import numpy as np
import soundfile

from maya_batch.text.languages import LANGS
from maya_batch.text.length import FRAME_SECONDS, prior
from maya_batch.text.normalise import normalise
from maya_batch.text.nuktas import drop_nuktas

SHORTEST_SECONDS, LONGEST_SECONDS = 2.0, 20.0
MEAN_SECONDS = (SHORTEST_SECONDS + LONGEST_SECONDS) / 2
REFERENCE_SECONDS = 10
_REFERENCES = 8
_REFERENCE_RATE = 24_000
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def write_manifest(path: Path, rows: int, cloned_share: float, langs: tuple[str, ...]) -> None:
    """Write `rows` rows, of which about `cloned_share` clone one of eight 10 s clips."""
    rng = random.Random(0)
    langs = tuple(lang for lang in langs if lang in LANGS) or ("en",)
    words = {lang: [drop_nuktas(normalise(str(n), lang)) for n in range(100)] for lang in langs}
    references = [
        {
            "ref_audio": _write_clip(path.parent, index).name,
            "ref_text": _sentence(rng, words[langs[0]], langs[0], REFERENCE_SECONDS, digits=False),
            "ref_lang": langs[0],
        }
        for index in range(_REFERENCES if cloned_share else 0)
    ]
    with path.open("w", encoding="utf-8") as file:
        for index in range(rows):
            lang = langs[index % len(langs)]
            # Steps of the golden ratio spread any number of rows evenly over the lengths.
            share = (0.5 + index * _GOLDEN_RATIO) % 1
            seconds = SHORTEST_SECONDS + share * (LONGEST_SECONDS - SHORTEST_SECONDS)
            row = {
                "id": str(index),
                "lang": lang,
                "text": _sentence(rng, words[lang], lang, seconds),
            }
            if rng.random() < cloned_share:
                row |= rng.choice(references)
            file.write(json.dumps(row, ensure_ascii=False) + "\n")


def _sentence(
    rng: random.Random, words: list[str], lang: str, seconds: float, digits: bool = True
) -> str:
    """Number words that take about `seconds` to say. The first is left for the normaliser."""
    fit = prior(lang)
    room = (seconds / FRAME_SECONDS - fit.base_frames) / fit.frames_per_character
    numbers: list[int] = []
    while (room := room - len(words[number := rng.randrange(100)]) - 1) >= 0 or not numbers:
        numbers.append(number)
    first = str(numbers[0]) if digits else words[numbers[0]]
    return " ".join([first, *(words[number] for number in numbers[1:])]) + "."


def _write_clip(folder: Path, index: int) -> Path:
    path = folder / f"reference-{index}.wav"
    noise = np.random.default_rng(index).normal(0, 0.05, REFERENCE_SECONDS * _REFERENCE_RATE)
    soundfile.write(path, noise, _REFERENCE_RATE)
    return path
