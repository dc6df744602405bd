"""Time and peak memory of `maya-batch plan` as a manifest grows.

    python benchmarks/plan_scale.py [--rows 100000 1000000] [--no-ids] [--lexicon 100000]

Rows go round the 12 languages. Each joins the two example sentences of its language, about 90
characters, with a number of its own, so no two are alike and every one needs normalising.
A lexicon has made-up words and phrases, and a word of each language, which changes every row.
"""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "manifests" / "twelve_languages.csv"
RSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024


def write_manifest(path: Path, rows: int, ids: bool) -> None:
    sentences = defaultdict(list)
    with EXAMPLES.open(encoding="utf-8") as file:
        for example in csv.DictReader(file):
            sentences[example["lang"]].append(example["text"])
    templates = [(lang, " ".join(texts)) for lang, texts in sentences.items()]
    with path.open("w", encoding="utf-8") as file:
        for number in range(rows):
            lang, template = templates[number % len(templates)]
            row = {"text": template.replace("250", str(number // len(templates)))}
            if ids:
                row |= {"id": f"utterance-{number:07}", "lang": lang}
            print(json.dumps(row, ensure_ascii=False), file=file)


def write_lexicon(path: Path, entries: int) -> None:
    with EXAMPLES.open(encoding="utf-8") as file:
        real = {row["lang"]: max(row["text"].split()[:3], key=len) for row in csv.DictReader(file)}
    rng, written = random.Random(0), dict.fromkeys(real.values())
    while len(written) < entries:
        letters = rng.choice(["abdegiklmnoprstu", "कगचजतदनपबमरलवसह"])
        words = ("".join(rng.choices(letters, k=7)) for _ in range(rng.choice([1, 1, 2, 3])))
        written[" ".join(words)] = None
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["written", "spoken", "say"])
        for number, words in enumerate(written):
            table.writerow([words, f"{words} a", ""] if number % 2 else [words, "", f"{words} a"])


def measure(manifest: Path, *flags: str) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds of all its processes, and peak MB of the largest."""
    started = time.monotonic()
    command = [sys.executable, "-m", "maya_batch", "plan", str(manifest), *flags]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("plan failed")
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return time.monotonic() - started, cpu_seconds, usage.ru_maxrss * RSS_UNIT_BYTES / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--no-ids", action="store_true", help="give rows no id and no language")
    parser.add_argument("--lexicon", type=int, metavar="ENTRIES", help="plan with a lexicon")
    arguments = parser.parse_args()
    print(f"{'rows':>10} {'wall s':>8} {'CPU s':>8} {'CPU µs/row':>11} {'peak MB':>8}")
    for rows in arguments.rows:
        with tempfile.TemporaryDirectory() as folder:
            manifest = Path(folder, "rows.jsonl")
            write_manifest(manifest, rows, ids=not arguments.no_ids)
            flags = []
            if arguments.lexicon:
                write_lexicon(lexicon := Path(folder, "lexicon.csv"), arguments.lexicon)
                flags = ["--lexicon", str(lexicon)]
            wall, cpu, peak = measure(manifest, *flags)
        print(f"{rows:>10,} {wall:>8.1f} {cpu:>8.1f} {cpu / rows * 1e6:>11.0f} {peak:>8.0f}")


if __name__ == "__main__":
    main()
