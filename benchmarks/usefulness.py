"""Whether a synthetic corpus helps a small recogniser with real speakers that it never heard.

    python benchmarks/usefulness.py FOLDER

FOLDER is the Free Spoken Digit Dataset. Needs the `piper` and `asr` extras, and uses one core.
docs/usefulness.md gives the method and the results.
"""

import argparse
import contextlib
import json
import os
import shlex
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

from maya_batch import cli

try:
    import torch
    from torch import nn
    from transformers.audio_utils import mel_filter_bank
except ImportError as error:
    sys.exit(f"{error}. In the maya-batch folder, run: pip install '.[piper,asr]'")

VOICES = "piper:en_US-ljspeech-medium,en_US-john-medium,en_GB-cori-high"
DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
AUGMENTATIONS = {
    "speed": "--speed 0.9,1,1.1",
    "reverb": "--reverb 0.3",
    "noise": "--noise noises --noise-share 0.5",
    "telephone": "--telephone 0.2",
}
EXPORTS = {"plain": "", **AUGMENTATIONS, "all four": " ".join(AUGMENTATIONS.values())}
NO_CORPUS = "none"

RATE = 8000
FFT_SIZE, HOP = 256, 80
BANDS, FRAMES, WIDTH, BATCH = 32, 32, 64, 32
TRIM_DB, RANGE_DB = 30, 60
MEL_FILTERS = torch.tensor(mel_filter_bank(FFT_SIZE // 2 + 1, BANDS, 60, 3800, RATE)).float().T

Errors = dict[str, list[float]]
"""For each test speaker, the percentage of clips that each model got wrong."""


class Clips(NamedTuple):
    features: torch.Tensor  # [clips, BANDS, FRAMES]
    digits: torch.Tensor


def features_of(path: Path) -> torch.Tensor:
    """A clip's log-mel spectrum: trimmed, stretched to `FRAMES`, and less each band's mean."""
    try:
        audio, rate = soundfile.read(path, dtype="float32", always_2d=True)
    except soundfile.SoundFileError as error:
        sys.exit(f"{path}: cannot read this recording ({error}). Download it again.")
    if not audio.any():
        sys.exit(f"{path}: this recording is silent. Download it again.")
    samples = torch.from_numpy(soxr.resample(audio.mean(axis=1), rate, RATE))
    window = torch.hann_window(FFT_SIZE)
    spectrum = torch.stft(
        samples, FFT_SIZE, HOP, window=window, pad_mode="constant", return_complex=True
    )
    mel = MEL_FILTERS @ spectrum.abs().square()
    energy = mel.sum(dim=0)
    loud = torch.nonzero(energy >= energy.max() * 10 ** (-TRIM_DB / 10))[:, 0]
    log_mel = (mel[:, loud[0] : loud[-1] + 1] / mel.max() + 10 ** (-RANGE_DB / 10)).log()
    stretched = nn.functional.interpolate(log_mel[None], FRAMES, mode="linear")[0]
    return stretched - stretched.mean(dim=1, keepdim=True)


def read_clips(labelled: Iterable[tuple[Path, int]]) -> Clips:
    paths, digits = zip(*labelled, strict=True)
    return Clips(torch.stack([features_of(path) for path in paths]), torch.tensor(digits))


def read_speakers(folder: Path) -> dict[str, Clips]:
    """The real recordings of each speaker, from the dataset's folder or its `recordings`."""
    inner = folder / "recordings"
    found = defaultdict(list)
    for path in sorted((inner if inner.is_dir() else folder).glob("[0-9]_*_*.wav")):
        found[path.stem[2:].rpartition("_")[0]].append((path, int(path.name[0])))
    if len(found) < 3:
        sys.exit(
            f"{folder}: this needs recordings of three speakers or more, named like "
            f"7_jackson_32.wav, and found {len(found)}. Download and unpack "
            "https://github.com/Jakobovski/free-spoken-digit-dataset, and give its folder."
        )
    for speaker, labelled in found.items():
        if missing := set(range(len(DIGITS))) - {digit for _, digit in labelled}:
            sys.exit(f"{folder}: {speaker} never says {min(missing)}. Unpack the whole dataset.")
    return {speaker: read_clips(labelled) for speaker, labelled in sorted(found.items())}


def maya_batch(folder: Path, arguments: str) -> None:
    """Run the real command in `folder`, with its output on standard error."""
    try:
        with contextlib.chdir(folder), contextlib.redirect_stdout(sys.stderr):
            cli.main(shlex.split(arguments))
    except SystemExit as ended:
        if ended.code:
            sys.exit(f"This ended with {ended.code}: maya-batch {arguments}")


def write_noise(folder: Path, seed: int) -> None:
    """Ten seconds each of white, pink and brown noise."""
    folder.mkdir()
    random = np.random.default_rng(seed)
    for slope, name in enumerate(("white", "pink", "brown")):
        spectrum = np.fft.rfft(random.standard_normal(10 * RATE))
        hertz = np.fft.rfftfreq(10 * RATE, 1 / RATE)
        noise = np.fft.irfft(spectrum * (hertz >= 50) / hertz.clip(50) ** (slope / 2))
        soundfile.write(folder / f"{name}.wav", 0.5 * noise / np.abs(noise).max(), RATE)


def synthesise(model: str, takes: int, seed: int) -> Iterator[tuple[str, Clips]]:
    """Make a corpus of spoken digits, and yield each of its `EXPORTS`."""
    digit_of = {f"{word}{end}": n for n, word in enumerate(DIGITS) for end in ".?!"}
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "digits.txt").write_text("\n".join(digit_of))
        write_noise(folder / "noises", seed)
        run = f"run digits.txt -o corpus --lang en --model {shlex.quote(model)} --takes {takes}"
        maya_batch(folder, f"{run} --seed {seed}")
        export = f"export corpus --format nemo --sample-rate {RATE} --trim-silence --threads 1"
        for name, flags in EXPORTS.items():
            maya_batch(folder, f"{export} -o '{name}' --seed {seed} {flags}")
            out = folder / name
            rows = map(json.loads, (out / "manifest.json").read_text().splitlines())
            yield name, read_clips((out / r["audio_filepath"], digit_of[r["text"]]) for r in rows)


def train(sources: list[Clips], steps: int, seed: int) -> nn.Module:
    """A recogniser whose batches are drawn equally from `sources`. With none, it is untrained."""
    torch.manual_seed(seed)
    layers: list[nn.Module] = []
    for inputs, stride in ((BANDS, 2), (WIDTH, 2), (WIDTH, 1)):
        layers += [nn.Conv1d(inputs, WIDTH, 5, stride, 2), nn.BatchNorm1d(WIDTH), nn.ReLU()]
    head = [nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Dropout(0.2), nn.Linear(WIDTH, len(DIGITS))]
    model = nn.Sequential(*layers, *head)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=steps)
    for _ in range(steps if sources else 0):
        batch = join(sample(source, BATCH // len(sources)) for source in sources)
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(batch.features), batch.digits).backward()
        optimiser.step()
        schedule.step()
    return model.eval()


def sample(clips: Clips, count: int) -> Clips:
    chosen = torch.randint(len(clips.digits), (count,))
    return Clips(clips.features[chosen], clips.digits[chosen])


def join(parts: Iterable[Clips]) -> Clips:
    return Clips(*map(torch.cat, zip(*parts, strict=True)))


@torch.no_grad()
def error_percent(model: nn.Module, clips: Clips) -> float:
    return 100 * (model(clips.features).argmax(dim=1) != clips.digits).float().mean().item()


def rotations(names: list[str]) -> dict[int, list[list[str]]]:
    """Every choice of none, one, and all but one of the speakers to train on, by their number."""
    all_but_one = [[name for name in names if name != left_out] for left_out in names]
    return {0: [[]], 1: [[name] for name in names], len(names) - 1: all_but_one}


def held_out_errors(
    speakers: dict[str, Clips], choices: list[list[str]], corpus: list[Clips], steps: int, seed: int
) -> Errors:
    """Train on each choice of speakers with `corpus`, and test on every other speaker."""
    errors = defaultdict(list)
    for heard in choices:
        real = [join(speakers[name] for name in heard)] if heard else []
        model = train(real + corpus, steps, seed)
        for name in speakers.keys() - heard:
            errors[name].append(error_percent(model, speakers[name]))
    return errors


def print_table(results: dict[tuple[int, str], list[Errors]], names: list[str]) -> None:
    """A Markdown row for each case, from its errors with each seed."""
    header = ["Real speakers", "Corpus", "Error %", "Range", "Change", *names]
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    tables = {  # [seeds, test speakers]
        case: np.array([[np.mean(errors[name]) for name in names] for errors in seeds])
        for case, seeds in results.items()
    }
    for (heard, corpus), table in sorted(tables.items(), key=lambda item: item[0][0]):
        by_seed = table.mean(axis=1)
        change = table.mean() - tables[heard, NO_CORPUS].mean()
        cells = [str(heard), corpus, f"{table.mean():.1f}"]
        cells += [f"{by_seed.min():.1f}–{by_seed.max():.1f}"]
        cells += ["" if corpus == NO_CORPUS else f"{change:+.1f}"]
        print(f"| {' | '.join(cells + [f'{error:.0f}' for error in table.mean(axis=0)])} |")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="the Free Spoken Digit Dataset")
    parser.add_argument("--model", default=VOICES, help="as for run; give any path in full")
    parser.add_argument("--seeds", type=positive, default=3, help="repeats of the whole experiment")
    parser.add_argument("--takes", type=positive, default=15, help="of each of the 30 texts")
    parser.add_argument("--steps", type=positive, default=400, help="of training, for each model")
    options = parser.parse_args()
    started = time.monotonic()
    torch.set_num_threads(1)
    os.environ["OMP_NUM_THREADS"] = "1"  # for the run's worker
    speakers = read_speakers(options.folder)
    print(f"Real clips: {sum(len(clips.digits) for clips in speakers.values())}")
    results = defaultdict(list)
    for seed in range(options.seeds):
        exports = dict(synthesise(options.model, options.takes, seed))
        sizes = ", ".join(f"{name} {len(clips.digits)}" for name, clips in exports.items())
        print(f"Synthetic clips with seed {seed}: {sizes}", flush=True)
        for name in (NO_CORPUS, *exports):
            print(f"Training with seed {seed} and the corpus: {name}", file=sys.stderr)
            corpus = [exports[name]] if name in exports else []
            for heard, choices in rotations(list(speakers)).items():
                errors = held_out_errors(speakers, choices, corpus, options.steps, seed)
                results[heard, name].append(errors)
    print_table(results, list(speakers))
    wall, cpu = time.monotonic() - started, sum(os.times()[:4])
    print(f"Took {wall / 60:.1f} minutes, and {cpu / 60:.1f} of CPU time.")


if __name__ == "__main__":
    main()
