"""Takes apart a `--model` value that lists Piper voices, such as `piper:A,voices/b.onnx`."""

import os
from pathlib import Path
from typing import NamedTuple

PIPER = "piper:"
ALL_SPEAKERS = "+speakers"


class ListedVoice(NamedTuple):
    """One entry of the list."""

    source: str
    """A voice's name, or a path."""
    suffix: str
    """`ALL_SPEAKERS`, or empty."""


def split_voices(model: str, folder: Path = Path()) -> list[ListedVoice]:
    """The entries of `model`, whose paths start from `folder`. A comma inside a path stays."""
    listing = model.removeprefix(PIPER)
    if os.path.isfile(folder / listing):  # noqa: PTH113 (never raises)
        return [_entry(listing)]
    entries: list[ListedVoice] = []
    for part in listing.split(","):
        if entries and "/" in entries[-1].source and not entries[-1].source.endswith(".onnx"):
            part = f"{''.join(entries.pop())},{part}"
        entries.append(_entry(part.strip()))
    return entries


def join_voices(entries: list[ListedVoice]) -> str:
    """The `--model` value with these entries."""
    return PIPER + ",".join(map("".join, entries))


def _entry(text: str) -> ListedVoice:
    source = text.removesuffix(ALL_SPEAKERS)
    return ListedVoice(source, text[len(source) :])
