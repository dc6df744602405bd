"""A Kaldi data directory. Its tables must be in byte order, so they are sorted on disk."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from operator import itemgetter

from maya_batch.exporting.clip import Clip
from maya_batch.exporting.formats.base import (
    SIDECAR,
    Target,
    Writer,
    json_line,
    one_line,
    speaker_label,
)
from maya_batch.exporting.sample import Sample

_RESERVED_WORD = re.compile(r"</?s>|#0")  # Kaldi refuses a transcript that holds one


class Layout(Writer):
    """Writes one split as a Kaldi data directory."""

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._final_folder = target.final_folder
        self._sidecar = self.files.enter_context(self.open_text(SIDECAR))
        scratch = self.folder / "unsorted.sqlite"
        self.files.callback(scratch.unlink, missing_ok=True)
        self._lines = self.files.enter_context(closing(sqlite3.connect(scratch)))
        self._lines.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
            "CREATE TABLE lines (file TEXT, utterance TEXT, position INTEGER, value TEXT,"
            " PRIMARY KEY (file, utterance, position)) WITHOUT ROWID"
        )

    def write(self, sample: Sample) -> None:
        # The hyphen sorts before every character of a speaker's name, so that utterances fall in
        # the order of their speakers, as Kaldi requires.
        speaker = speaker_label(sample.record["voice"])
        utterance = f"{speaker}-{sample.clip.key}"
        lines = enumerate(self._values(sample, speaker))
        self._lines.executemany(
            "INSERT INTO lines VALUES (?, ?, ?, ?)",
            [(file, utterance, position, value) for position, (file, value) in lines],
        )
        self._sidecar.write(json_line({**sample.record, "key": utterance}))

    def finish(self) -> None:
        query = "SELECT file, utterance, value FROM lines ORDER BY file, utterance, position"
        for name, lines in groupby(self._lines.execute(query), itemgetter(0)):
            with self.open_text(name) as file:
                file.writelines(f"{utterance} {value}\n" for _, utterance, value in lines)
        query = "SELECT value, utterance FROM lines WHERE file = 'utt2spk' ORDER BY utterance"
        with self.open_text("spk2utt") as file:
            for speaker, lines in groupby(self._lines.execute(query), itemgetter(0)):
                file.write(speaker)
                file.writelines(f" {utterance}" for _, utterance in lines)
                file.write("\n")

    def _values(self, sample: Sample, speaker: str) -> Iterator[tuple[str, str]]:
        """What follows the utterance's id on each of its lines, with the file that it goes in."""
        assert isinstance(sample.clip, Clip)
        record = sample.record
        yield "wav.scp", str(self._final_folder / self.save_audio(sample))
        yield "text", _RESERVED_WORD.sub(lambda word: " ".join(word[0]), one_line(record["text"]))
        yield "utt2spk", speaker
        yield "utt2lang", _token(record["lang"])
        yield "utt2dur", f"{record['duration_seconds']:.6f}"
        yield "reco2dur", f"{record['duration_seconds']:.6f}"
        yield "utt2uniq", f"{speaker}-{sample.clip.source_key}"
        for word in record["words"] or ():
            start, end = word["start_seconds"], word["end_seconds"]
            yield "words.ctm", f"1 {start:.3f} {end - start:.3f} {_token(word['word'])}"


def _token(text: str) -> str:
    return one_line(text).replace(" ", "_") or "_"
