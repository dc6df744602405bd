"""`maya-batch voices`: list a model's voices."""

import json
from typing import Any

import click

from maya_batch.api.voices import voices
from maya_batch.cli.options import options
from maya_batch.engines.base import Voice
from maya_batch.wording import printable


@click.command("voices")
@click.argument("job_file", required=False)
@options("model", "clips", "clone_mode")
@click.option("--lang", metavar="LANG", help="Only those that --voice auto uses for this language.")
@click.option("--json", "as_json", is_flag=True, help="Print one object for each voice.")
def command(job_file: str | None, as_json: bool, **flags: Any) -> None:
    """List a model's voices, with those that JOB_FILE or --clips defines."""
    found = voices(job_file, **flags)
    for line in map(_json_line, found.voices) if as_json else _table(found.voices):
        click.echo(line)
    if found.open_voices:
        click.echo(f"{found.model} also takes names that are not listed here.", err=True)


def _json_line(voice: Voice) -> str:
    return json.dumps({key: getattr(voice, key) for key in ("name", "gender", "mode", "langs")})


def _table(listed: list[Voice]) -> list[str]:
    rows: list[tuple[str, ...]] = [("Voice", "Gender", "Mode", "Trained for")]
    for voice in listed:
        cells = (voice.name, voice.gender or "-", voice.mode, " ".join(voice.langs) or "-")
        rows.append(tuple(map(printable, cells)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
