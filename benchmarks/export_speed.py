"""Speed and peak memory of `maya-batch export`.

    python -m benchmarks.export_speed

Every row holds the same Piper clip under a text of its own. Needs the `piper` and `test` extras.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from maya_batch.corpus.audio import encode_flac
from tests.support.beep_corpus import beep_row, write_corpus
from tests.support.speech import RATE, say

SENTENCE = "The ferry leaves the north pier at dawn, and it is back in the harbour before the rain."
RSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024
CASES = [
    (500, "--format webdataset --splits 90,5,5"),
    (5000, "--format webdataset --splits 90,5,5"),
    (500, "--format kaldi --sample-rate 16000 --trim-silence --loudness -23"),
    (5000, "--format kaldi --sample-rate 16000 --trim-silence --loudness -23"),
    (500, "--format webdataset --audio-format mp3"),
    (100, "--format webdataset --audio-format opus --sample-rate 16000"),
]
# A child's peak memory starts at its parent's, so each export is started from a bare interpreter.
MEASURED = (
    "import resource, subprocess, sys; "
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    "usage = resource.getrusage(resource.RUSAGE_CHILDREN); "
    "print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)"
)


def make_corpus(folder: Path, rows: int) -> float:
    """Write the corpus and return its seconds of speech."""
    audio = say(SENTENCE).audio
    row = beep_row("", SENTENCE, rate=RATE, duration_seconds=len(audio) / RATE)
    row["audio"]["bytes"] = encode_flac(audio, RATE)
    copies = [row | {"id": str(n), "text": f"{n}. {SENTENCE}"} for n in range(rows)]
    for copy in copies:
        copy |= {"spoken_text": copy["text"], "pieces": [row["pieces"][0] | {"text": copy["text"]}]}
    write_corpus(folder, copies, shard_size=100, rate=RATE)
    return rows * len(audio) / RATE


def main() -> None:
    print(f"{'rows':>5} {'hours':>6} {'wall s':>7} {'CPU s':>6} {'s/CPU s':>8} {'peak MB':>8}")
    for rows, flags in CASES:
        with tempfile.TemporaryDirectory() as folder:
            seconds = make_corpus(Path(folder, "corpus"), rows)
            export = [sys.executable, "-m", "maya_batch", "export", "corpus", "-o", "out"]
            started = time.monotonic()
            usage = subprocess.check_output(
                [sys.executable, "-c", MEASURED, *export, *flags.split()], cwd=folder
            )
            wall, (cpu, peak) = time.monotonic() - started, map(float, usage.split())
        print(
            f"{rows:5} {seconds / 3600:6.2f} {wall:7.1f} {cpu:6.1f} {seconds / cpu:8.0f} "
            f"{peak * RSS_UNIT_BYTES / 1e6:8.0f}  {flags}"
        )


if __name__ == "__main__":
    main()
