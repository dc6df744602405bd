"""Warnings: the ways in which an export that succeeded may not be what its user expects."""

import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

from maya_batch.corpus.decisions import REDO
from maya_batch.corpus.hours import rounds_notice
from maya_batch.corpus.paths import loading_notice
from maya_batch.exporting import filters
from maya_batch.exporting.options import ExportOptions
from maya_batch.exporting.selection import Selection
from maya_batch.wording import counted, listed, printable, quoted

_CAUSES = {
    "--labels": (
        "A label is empty, or has digits or symbols whose reading is unknown, such as % or /. "
        "Spell them out in the text or with a --lexicon, and run the job with --redo-changed."
    ),
    "--main-speaker": "No turn is by a speaker of that name. Spell it as the script does.",
    filters.HALF_EDITED: "Some turns are from before an edit to their dialogue. Finish the run.",
    filters.MISSING_TURN: (
        "A dialogue is left out whole if a turn was rejected, dropped or not yet made. "
        "`maya-batch status` counts those, and `run --redo-rejected` tries rejected ones again."
    ),
    filters.SILENT_TURN: "A dialogue is left out whole if a turn has no sound at all.",
    filters.NO_DIALOGUE: (
        "This format holds only dialogues, which are made from rows that have `turns`. "
        "Export other rows with another --format."
    ),
}


def about_corpus(selection: Selection) -> Iterator[str]:
    """What the export lacks because the corpus does."""
    corpus = selection.corpus
    if unfinished := corpus.unfinished():
        yield (
            f"The corpus is unfinished, with {len(unfinished):,} of "
            f"{counted(len(corpus.state.plan.shards), 'shard')} still to make. "
            + (
                "Finish the run and export again to have them all."
                if corpus.state.work
                else "It was joined or copied before its runs had ended."
            )
        )
    elif notice := rounds_notice(corpus):
        yield notice
    if marked := corpus.choices[REDO]:
        yield (
            f"A new take is still to be made of {counted(marked, 'row')}, as `curate` asked. "
            + (
                "Run the job and export again to have them."
                if corpus.state.work
                else "No run can add to a join or a copy, so they are not exported."
            )
        )
    if corpus.unverifiable_notice:
        yield corpus.unverifiable_notice
    if corpus.strays:
        yield (
            f"The corpus has no record of {listed(corpus.strays, 5)}, whose rows are not exported."
        )
    if missing := selection.missing:
        yield (
            f"The corpus is missing {counted(len(missing), 'shard')} "
            f"({listed(missing, limit=5)}), whose rows are not exported. "
            "Put the files back and export again to have them."
        )


def about_left_out(selection: Selection, left_out: Mapping[str, int]) -> Iterator[str]:
    """The clips that were left out though no filter that the user chose is aimed at them."""
    for name, count in left_out.items():
        first = selection.first_left_out.get(name)
        example = "" if first is None else f", first {quoted(first)}"
        if count and (cause := _cause(name, selection)):
            yield f"Left out by {name}: {counted(count, 'clip')}{example}. {cause}"


def advice_on(selection: Selection, left_out: Mapping[str, int]) -> list[str]:
    """What `about_left_out` says of the causes, without the counts."""
    causes = (_cause(name, selection) for name, count in left_out.items() if count)
    return list(dict.fromkeys(filter(None, causes)))


def _cause(name: str, selection: Selection) -> str:
    if name == filters.NO_WORD_TIMES:
        corpus = shlex.quote(printable(str(selection.corpus.root)))
        return (
            "Moshi needs the time of each word on the model's side. Add them with `maya-batch "
            f"score {corpus} --asr MODEL`, where MODEL is a CTC recogniser for the language, such "
            "as facebook/wav2vec2-base-960h for English, and export again."
        )
    cause = _CAUSES.get(name, "")
    of_the_whole = (filters.MISSING_TURN, filters.HALF_EDITED, "--main-speaker")
    if selection.dialogues_left_out[name] and name not in of_the_whole:
        return f"A dialogue is left out whole if one of its turns is refused. {cause}".strip()
    return cause


def about_output(options: ExportOptions, folder: Path) -> Iterator[str]:
    """Where the layout's usual reader would not find it."""
    if options.format in ("audiofolder", "webdataset") and (notice := loading_notice(folder)):
        yield notice


def about_cuts(clips: int) -> Iterator[str]:
    """A run keeps cut speech only when told to, and a trainer has no way to notice it."""
    if clips:
        yield (
            f"The speech of {counted(clips, 'clip')} was cut short, under --max-frames or "
            "--no-checks or kept in review, and may say less than its transcript. "
            "Each clip's stop_reason tells."
        )


def about_export(
    options: ExportOptions, selection: Selection, clips: Mapping[str, int], gain_limited: int
) -> Iterator[str]:
    """Where the options could not be met in full, given the `clips` written to each split."""
    if selection.unchecked_by_lang:
        yield f"--max-cer let through {selection.describe_unchecked()} that nothing has checked."
    if gain_limited:
        yield (
            f"{counted(gain_limited, 'clip')} would have clipped at --loudness "
            f"{options.loudness:g} and got less gain. "
            "A lower target gives them all the same loudness."
        )
    for split in options.split_names:
        if not clips.get(split):
            yield (
                f"No clip fell to the {split} split, so it has no folder. "
                "Give it a larger share of --splits, or export more texts."
            )
    if options.overlap and not selection.dialogues:
        yield "--overlap did nothing, since no dialogue was exported."
    if options.format == "ljspeech" and len(selection.voices) > 1 and not options.speaker_column:
        yield (
            f"LJSpeech has no column for the speaker, and these are {len(selection.voices):,} "
            "voices. Add --speaker-column, choose one with --voice, or read each clip's from "
            "clips.jsonl."
        )
    shared = [voice for voice, models in selection.voices.items() if len(models) > 1]
    if shared and (options.format == "rttm" or options.speaker_column):
        yield (
            f"Several models have a voice of one name ({listed(shared, 5)}), and those count as "
            "one speaker. If they are different people, export their corpora apart."
        )
