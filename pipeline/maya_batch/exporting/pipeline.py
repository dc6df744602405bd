"""One export from start to end: check, select, render in threads, write in order, publish."""

import hashlib
import os
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

import soundfile
from tqdm import tqdm

from maya_batch.corpus.layout import KINDS, CorpusLayout
from maya_batch.corpus.reader import Corpus, open_corpus
from maya_batch.errors import DiskError, InputError
from maya_batch.exporting import metadata, warnings
from maya_batch.exporting.augmentation import Augmenter
from maya_batch.exporting.destination import check_output, staged
from maya_batch.exporting.dialogue import turns_of
from maya_batch.exporting.encoding import check_encodable
from maya_batch.exporting.formats import start_writer
from maya_batch.exporting.formats.base import Target, Writer, json_line
from maya_batch.exporting.long_fields import LongFields
from maya_batch.exporting.options import ExportOptions
from maya_batch.exporting.read_ahead import rendered
from maya_batch.exporting.render import Renderer
from maya_batch.exporting.sample import Sample
from maya_batch.exporting.selection import Selection
from maya_batch.exporting.summary import ExportSummary
from maya_batch.quality.verdict import is_complete
from maya_batch.wording import listed, printable

_DISK_FAULTS = (OSError, sqlite3.OperationalError, soundfile.LibsndfileError)


@dataclass
class _ExportTotals:
    left_out: Counter[str]
    clips: Counter[str] = field(default_factory=Counter)
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    gain_limited: int = 0
    cut_short: int = 0
    long_fields: LongFields = field(default_factory=LongFields)
    digest: hashlib.blake2b = field(default_factory=lambda: hashlib.blake2b(digest_size=16))

    def count(self, sample: Sample) -> None:
        self.clips[sample.clip.split] += 1
        self.seconds[sample.clip.split] += sample.record["duration_seconds"]
        self.gain_limited += sample.gain_limited
        self.cut_short += not all(is_complete(turn.stop_reason) for turn in turns_of(sample.clip))
        self.digest.update(json_line([sample.clip.split, sample.record]).encode())
        self.digest.update(sample.audio)


def run_export(source: Path, output: Path, options: ExportOptions) -> ExportSummary:
    """Export the corpus in `source`. Every refusal that can come before the work does."""
    corpus = open_corpus(source)
    sample_rate = options.sample_rate or corpus.sample_rate
    check_encodable(options.audio_format, sample_rate)
    output = _resolved(output, corpus)
    try:
        check_output(output, options.overwrite)
        augmenter = Augmenter(options, sample_rate)
        notice = metadata.short_notice(corpus)
        renderer = Renderer(options, corpus.sample_rate, sample_rate, augmenter, notice)
        selection = Selection(corpus, options)
        if not selection.size:
            raise _nothing_to_export(selection, selection.left_out)
        with staged(output, options.overwrite) as folder:
            return _fill(Target(folder, output, options), selection, renderer)
    except _DISK_FAULTS as error:
        raise DiskError(
            f"Cannot write {printable(str(output))}: {error}. Nothing there was changed. "
            "Check the disk's free space and the folder's permissions."
        ) from error


def _resolved(output: Path, corpus: Corpus) -> Path:
    output = Path(os.path.realpath(output))
    own = [CorpusLayout(corpus.root).hidden, *(corpus.root / kind for kind in KINDS)]
    if any(output.is_relative_to(path.resolve()) for path in own):
        raise InputError(
            f"{printable(str(output))} is among the corpus's own files. Give -o another folder."
        )
    return output


def _fill(root: Target, selection: Selection, renderer: Renderer) -> ExportSummary:
    options = root.options
    with closing(rendered(selection.with_audio(), renderer)) as results:
        written = _write(root, results, selection)
    if not written.clips:
        raise _nothing_to_export(selection, written.left_out)
    summary = ExportSummary(
        output=root.final_folder,
        sample_rate=renderer.sample_rate,
        clips={split: written.clips[split] for split in options.split_names},
        seconds={split: written.seconds[split] for split in options.split_names},
        left_out=dict(written.left_out),
        warnings=(
            *warnings.about_corpus(selection),
            *warnings.about_left_out(selection, written.left_out),
            *warnings.about_output(options, root.final_folder),
            *warnings.about_cuts(written.cut_short),
            *written.long_fields.warnings(),
            *warnings.about_export(options, selection, written.clips, written.gain_limited),
        ),
    )
    metadata.write_metadata(root, selection.corpus, summary, written.digest.hexdigest())
    return summary


def _write(root: Target, results: Iterator[Sample | str], selection: Selection) -> _ExportTotals:
    written = _ExportTotals(selection.left_out.copy())
    writers: dict[str, Writer] = {}
    hidden = None if root.options.progress else True  # None: shown on a terminal only
    with ExitStack() as stack:
        bar = tqdm(results, "Exporting", selection.size, unit="clip", leave=False, disable=hidden)
        for result in stack.enter_context(bar):
            if isinstance(result, str):
                written.left_out[result] += 1
                continue
            if (split := result.clip.split) not in writers:
                writers[split] = stack.enter_context(closing(start_writer(root.of_split(split))))
            sample = written.long_fields.written_once(result)
            writers[split].add(sample)
            written.count(sample)
        for writer in writers.values():
            writer.finish()
    return written


def _nothing_to_export(selection: Selection, left_out: Counter[str]) -> InputError:
    if counts := listed(f"{count:,} by {name}" for name, count in left_out.items() if count):
        advice = " ".join(warnings.advice_on(selection, left_out)) or "Loosen the filters."
        return InputError(f"Every clip was left out ({counts}). {advice}")
    causes = " ".join(warnings.about_corpus(selection))
    return InputError(
        f"{printable(str(selection.corpus.root))} has no kept rows to export. "
        + (causes or "`maya-batch status` says why they were rejected.")
    )
