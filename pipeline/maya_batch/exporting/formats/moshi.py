"""For moshi-finetune: each dialogue as a stereo WAV, with the times of the words on its left.

That trainer takes every `*jsonl` in a folder for a list of audio, so each record goes in the JSON
beside its WAV and not in a sidecar.
"""

import json
from itertools import compress

from maya_batch.exporting.dialogue import Dialogue
from maya_batch.exporting.formats.base import Target, Writer, json_line
from maya_batch.exporting.sample import Sample


class Layout(Writer):
    """Writes one split for moshi-finetune."""

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._list = self.files.enter_context(self.open_text("dialogues.jsonl"))

    def write(self, sample: Sample) -> None:
        assert isinstance(sample.clip, Dialogue)
        path, record = self.save_audio(sample), sample.record
        self._list.write(json_line({"path": path, "duration": record["duration_seconds"]}))
        main = list(compress(record["turns"], sample.clip.are_main(self.options.main_speaker)))
        alignments = [
            [word["word"], [word["start_seconds"], word["end_seconds"]], "SPEAKER_MAIN"]
            for turn in main
            for word in turn["words"] or ()
        ]
        with self.open_text(f"{path.removesuffix('.wav')}.json") as file:
            # In ASCII, since the trainer opens it in the locale's encoding.
            json.dump(
                {"alignments": alignments, "main_speaker": main[0]["speaker"], **record}, file
            )
