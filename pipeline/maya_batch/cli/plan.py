"""`maya-batch plan`: check a source and size its job."""

import json
import sys
from typing import Any

import click

from maya_batch import engines
from maya_batch.cli.options import job_options
from maya_batch.planning import Planner, format_findings, format_preview, format_totals
from maya_batch.script import Script
from maya_batch.settings import load_job

_SKIPPED_ROWS = 3
_UNSAFE = {code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), 0x2028, 0x2029)}


@click.command("plan")
@job_options
@click.option("--json", "as_json", is_flag=True, help="Print one object for each good row.")
def command(source: str, as_json: bool, **flags: Any) -> None:
    """Check SOURCE and size its job. Needs no model files and writes nothing.

    SOURCE is a manifest (- for standard input), a document or a folder of them, a .toml job
    file or hf:NAME_OR_FOLDER.
    """
    job = load_job(source, **flags)
    planner = Planner(job, engines.family(job.model).describe(job.model))
    for row in planner.rows():
        if as_json and isinstance(row, Script):
            sys.stdout.buffer.write(_json_line(row, planner.estimate(row).seconds))
    sys.stdout.flush()
    if not as_json:
        parts = (format_totals(planner.summary), format_preview(planner.summary))
        click.echo("\n\n".join(filter(None, parts)))
    planner.check()
    if findings := format_findings(planner.summary):
        click.echo(findings, err=True)
    if planner.summary.bad_rows:
        sys.exit(_SKIPPED_ROWS)


def _json_line(script: Script, seconds: float) -> bytes:
    """Encode a row as UTF-8 JSON, with nothing that a terminal obeys or that ends a line."""
    typed_pieces, _, model_pieces = zip(*script.piece_forms, strict=True)
    row = {
        "id": script.id,
        "text": script.text,
        "spoken_text": script.spoken_text,
        "model_text": script.model_text,
        "lang": script.lang,
        "voice": script.voice.name,
        "seed": script.seed,
        "pieces": script.pieces,
        "typed_pieces": typed_pieces,
        "model_pieces": model_pieces,
        "expected_seconds": round(seconds, 2),
    }
    line = json.dumps(row, ensure_ascii=False)
    return f"{line if line.isprintable() else line.translate(_UNSAFE)}\n".encode()
