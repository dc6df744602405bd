"""`maya-batch export`: rewrite a corpus for a trainer."""

from typing import Any

import click

from maya_batch.exporting import export
from maya_batch.exporting.options import AUDIO_FORMATS, FORMATS, ExportOptions, flag
from maya_batch.wording import printable

_SWITCH = None
_FLAGS = {
    "tarred": (_SWITCH, "With --format nemo: write tar shards."),
    "speaker_column": (_SWITCH, "With --format ljspeech: write id|speaker|text, for Piper."),
    "shard_size": ("N", f"Clips to a tar or subfolder.  [default: {ExportOptions.shard_size}]"),
    "splits": ("TRAIN,VAL,TEST", "Percentages, such as 90,5,5. A text or dialogue stays in one."),
    "spoken_text": (_SWITCH, "Use what was said as the transcript, not what was typed."),
    "labels": ("lower|upper", "Use what was said, in one case, with no tags or punctuation."),
    "audio_format": (
        "|".join(AUDIO_FORMATS),
        "[default: wav for nemo, kaldi, ljspeech, rttm, moshi; else flac]",
    ),
    "sample_rate": ("HZ", "Resample.  [default: the corpus's rate]"),
    "loudness": ("LUFS", "Bring each clip to this loudness, such as -23, without clipping."),
    "trim_silence": (_SWITCH, "Cut the silence from both ends of each clip."),
    "per_piece": (_SWITCH, "Write one clip for each piece of a row."),
    "overlap": ("SHARE", "The share of a dialogue's turns, 0 to 1, that cut in on the last."),
    "main_speaker": (
        "NAME",
        "With --format moshi: the model's side.  [default: the second to speak]",
    ),
    "lang": ("LANGS", "Keep only these languages, with commas between them."),
    "voice": ("NAMES", "Keep only these voices, with commas between them."),
    "min_seconds": ("S", "Leave out clips that would be shorter."),
    "max_seconds": ("S", "Leave out clips that would be longer."),
    "max_cer": ("RATE", "Leave out clips with a higher character error rate, such as 0.1."),
    "unchecked": ("keep|drop", "With --max-cer: what to do with clips that have no error rate."),
    "speed": ("FACTORS", "Write each training clip once at each speed, such as 0.9,1,1.1."),
    "reverb": (
        "SHARE",
        "The share of training clips, 0 to 1, heard in a room.  [default: 0; 1 with --rirs]",
    ),
    "rirs": ("FOLDER", "Use the impulse responses in this folder, not simulated rooms."),
    "noise": ("FOLDER", "Mix the recordings in this folder into training clips."),
    "noise_share": ("SHARE", "The share of training clips that get noise.  [default: 1]"),
    "snr_db": ("LOW,HIGH", "The range of signal-to-noise ratios.  [default: 5,20]"),
    "telephone": ("SHARE", "The share of training clips, 0 to 1, cut to the telephone band."),
    "seed": ("N", "Seeds the augmentation, pauses and overlaps.  [default: 0]"),
    "threads": ("N", "Threads that encode.  [default: one to a core, up to 16]"),
    "overwrite": (_SWITCH, "Replace an earlier export in OUT."),
}


def _option(key: str) -> click.Option:
    """Build one flag. Its value arrives as typed, and `export` checks it."""
    metavar, text = _FLAGS[key]
    if metavar is _SWITCH:
        return click.Option([flag(key)], is_flag=True, help=text)
    return click.Option([flag(key)], metavar=metavar, help=text)


@click.command(
    "export",
    params=[
        click.Argument(["corpus"], metavar="DIR"),
        click.Option(["--format"], required=True, metavar="FORMAT", help=", ".join(FORMATS) + "."),
        click.Option(["-o", "--output"], required=True, metavar="OUT", help="A new folder."),
        *map(_option, _FLAGS),
    ],
)
def command(corpus: str, **flags: Any) -> None:
    """Rewrite a corpus in the layout that a trainer reads."""
    summary = export(corpus, **flags)
    click.echo(f"Wrote {printable(str(summary.output))} at {summary.sample_rate} Hz")
    for line in summary.lines():
        click.echo(f"  {line}")
    for warning in summary.warnings:
        click.echo(f"Warning: {warning}", err=True)
