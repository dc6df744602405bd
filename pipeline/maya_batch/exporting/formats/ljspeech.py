"""LJSpeech: `wavs/`, and a `metadata.csv` of key, text and spoken text with pipes between.

With `--speaker-column` the voice stands in place of the text, as Piper's trainer reads it.
"""

from maya_batch.exporting.formats.base import SIDECAR, Target, Writer, json_line, plain_field
from maya_batch.exporting.sample import Sample


class Layout(Writer):
    """Writes one split as LJSpeech."""

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._metadata = self.files.enter_context(self.open_text("metadata.csv"))
        self._sidecar = self.files.enter_context(self.open_text(SIDECAR))

    def write(self, sample: Sample) -> None:
        record = sample.record
        second = record["voice" if self.options.speaker_column else "text"]
        self.save_audio(sample, f"wavs/{self.audio_name(sample)}")
        self._metadata.write(f"{record['key']}|{_field(second)}|{_field(record['spoken_text'])}\n")
        self._sidecar.write(json_line(record))


def _field(text: str) -> str:
    return plain_field(text.replace("|", " "))
