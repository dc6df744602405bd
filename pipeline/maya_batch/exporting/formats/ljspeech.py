"""LJSpeech: `wavs/`, and a `metadata.csv` of key, text and spoken text with pipes between."""

import re

from maya_batch.exporting.clip import Sample
from maya_batch.exporting.formats.base import SIDECAR, Target, Writer, json_line, one_line

_OPENING_QUOTE = re.compile(r'(?<![^\s(\[])"')


class Layout(Writer):
    """Writes one split as LJSpeech."""

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._metadata = self.files.enter_context(self.open_text("metadata.csv"))
        self._sidecar = self.files.enter_context(self.open_text(SIDECAR))

    def write(self, sample: Sample) -> None:
        clip = sample.clip
        self.save_audio(sample, f"wavs/{self.audio_name(sample)}")
        self._metadata.write(f"{clip.key}|{_field(clip.text)}|{_field(clip.spoken_text)}\n")
        self._sidecar.write(json_line(sample.record))


def _field(text: str) -> str:
    """`text` in a form that reads the same to `str.split` and to a CSV parser."""
    return _OPENING_QUOTE.sub("“", one_line(text.replace("|", " "))).replace('"', "”")
