"""How often the checks catch damaged Piper speech, and how well words are timed.

    python benchmarks/quality_checks.py            # the tables in docs/quality.md
    python benchmarks/quality_checks.py --tuning   # the other clips, which limits are chosen on

Needs the extras piper and asr. Two voices take turns at quality_sentences.txt: its first 60 lines
are for tuning and the other 120 for the tables.
"""

import argparse
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from maya_batch.corpus.tally import problem_kind
from maya_batch.job import Job
from maya_batch.quality.inspector import Inspector
from maya_batch.text.normalise import normalise
from tests.support.speech import DAMAGE, RATE, join_errors, say

VOICES = ("piper:en_US-ljspeech-medium", "piper:en_US-john-medium")
TUNING_LINES = 60


def takes(lines, seed):
    return [say(normalise(line, "en"), seed + i, VOICES[i % 2]) for i, line in enumerate(lines)]


def copies(lines):
    """Each kind of clip: clean, and damaged in each way."""
    clean = takes(lines, 0)
    kinds = {"clean": clean}
    for name, damage in DAMAGE.items():
        kinds[name] = [replace(speech, audio=damage(speech.audio)) for speech in clean]
    kinds["wrong text"] = [replace(s, piece=clean[i - 1].piece) for i, s in enumerate(clean)]
    others = zip(clean, takes(lines, 1000), strict=True)
    kinds["last second said again, from another take"] = [
        replace(speech, audio=np.concatenate([speech.audio, other.audio[-RATE:]]))
        for speech, other in others
    ]
    return kinds


def tally(verdicts):
    kinds = Counter(problem_kind(verdict.problem) for verdict in verdicts if verdict.problem)
    which = ", ".join(f"`{kind}` {count}" for kind, count in kinds.most_common())
    return f"{kinds.total() / len(verdicts):.1%}" + (f" ({which})" if which else "")


def spread(values):
    return np.percentile(values, [0, 5, 50, 95, 100]).round(4).tolist() if values else None


def detection(lines, plain, listening, show_values):
    print("| Clips | Rejected by signal checks | Rejected with the recogniser too |\n|---|---|---|")
    for name, speeches in copies(lines).items():
        alone = plain.inspect(speeches)
        # A signal's problem comes first, so only the clips that have none need hearing.
        both = [
            verdict if verdict.problem else listening.inspect([speech])[0]
            for speech, verdict in zip(speeches, alone, strict=True)
        ]
        print(f"| {name} | {tally(alone)} | {tally(both)} |", flush=True)
        if show_values:
            for signal in vars(alone[0].signals):
                print(f"    {signal}", spread([getattr(v.signals, signal) for v in alone]))
            print("    cer", spread([v.cer for v in both if v.cer is not None]))


def word_times(lines, listening):
    print("\n| Parts joined by | Edges | Within 100 ms | Median | Largest |\n|---|---|---|---|---|")
    parts = takes(lines[:60], 0) + takes(lines[60:], 0)
    for gap in (0.0, 0.15):
        groups = (parts[i : i + 3] for i in range(0, len(parts), 3))
        errors = 1000 * np.concatenate([join_errors(listening, group, gap) for group in groups])
        counts = f"| {gap} s of silence | {len(errors)} | {np.sum(errors <= 100)} "
        print(f"{counts}| {np.median(errors):.0f} ms | {errors.max():.0f} ms |")


def cost(plain):
    speech = say("A piece of about ten seconds. " * 5)
    speech = replace(speech, audio=np.resize(speech.audio, 10 * RATE))
    started = time.process_time()
    plain.inspect([speech] * 1000)
    print(f"\nSignal checks: {time.process_time() - started:.2f} ms of CPU for a 10 s piece")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--asr", default="facebook/wav2vec2-base-960h")
    parser.add_argument("--tuning", action="store_true", help="also print the measured values")
    options = parser.parse_args()
    lines = Path(__file__).with_name("quality_sentences.txt").read_text().splitlines()
    lines = lines[:TUNING_LINES] if options.tuning else lines[TUNING_LINES:]
    plain, listening = Inspector(Job(""), RATE), Inspector(Job("", asr=options.asr), RATE)
    detection(lines, plain, listening, options.tuning)
    if "whisper" not in options.asr:
        word_times(lines, Inspector(Job("", asr=options.asr, checks=False), RATE))
    cost(plain)


if __name__ == "__main__":
    main()
