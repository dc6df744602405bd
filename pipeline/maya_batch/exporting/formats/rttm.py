"""For diarisation: each dialogue as a mono mix, with who speaks when and what they say."""

from collections.abc import Iterable

import yaml

from maya_batch.exporting.formats.base import (
    SIDECAR,
    Target,
    Writer,
    json_line,
    plain_field,
    speaker_label,
)
from maya_batch.exporting.sample import Sample

_SUBSETS = {"train": "train", "validation": "development", "test": "test"}


class Layout(Writer):
    """Writes one split as RTTM, with the UEM, list and STM that go with it."""

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._rttm, self._uem, self._list, self._stm = (
            self.files.enter_context(self.open_text(f"dialogues.{suffix}"))
            for suffix in ("rttm", "uem", "lst", "stm")
        )
        self._sidecar = self.files.enter_context(self.open_text(SIDECAR))

    def write(self, sample: Sample) -> None:
        key, turns = sample.clip.key, sample.record["turns"]
        path = self.save_audio(sample, f"audio/{self.audio_name(sample)}")
        self._list.write(f"{key}\n")
        milliseconds = sample.frames * 1000 // sample.record["sample_rate"]  # never past the end
        self._uem.write(f"{key} 1 0.000 {milliseconds / 1000:.3f}\n")
        turns = [turn | {"speaker_label": speaker_label(turn["voice"])} for turn in turns]
        segments = sorted(
            (*span, turn["speaker_label"]) for turn in turns for span in turn["segments"]
        )
        for start, end, label in segments:
            times = f"{start:.3f} {end - start:.3f}"
            self._rttm.write(f"SPEAKER {key} 1 {times} <NA> <NA> {label} <NA> <NA>\n")
        for turn in turns:
            times = f"{turn['start_seconds']:.3f} {turn['end_seconds']:.3f}"
            self._stm.write(
                f"{key} 1 {turn['speaker_label']} {times} {plain_field(turn['text'])}\n"
            )
        self._sidecar.write(json_line({"path": path, **sample.record, "turns": turns}))


def write_protocol(root: Target, splits: Iterable[str]) -> None:
    """Write the `database.yml` by which pyannote finds the audio and the labels of `splits`."""
    folders = {split: f"{split}/" if root.options.splits else "" for split in splits}
    audio = [f"{folder}audio/{{uri}}.{root.options.audio_format}" for folder in folders.values()]
    subsets = {
        _SUBSETS[split]: {
            "uri": f"{folder}dialogues.lst",
            "annotation": f"{folder}dialogues.rttm",
            "annotated": f"{folder}dialogues.uem",
        }
        for split, folder in folders.items()
    }
    protocols = {"SpeakerDiarization": {"Dialogues": {"scope": "database", **subsets}}}
    database = {"Databases": {"MayaBatch": audio}, "Protocols": {"MayaBatch": protocols}}
    (root.folder / "database.yml").write_text(yaml.safe_dump(database), encoding="utf-8")
