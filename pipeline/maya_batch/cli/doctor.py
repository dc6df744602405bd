"""`maya-batch doctor`: check this machine and a model."""

import json
import os
from pathlib import Path
from typing import Any

import click

from maya_batch.cli.options import options
from maya_batch.corpus.paths import public_name, without_folders
from maya_batch.doctor import doctor
from maya_batch.engines.base import Finding
from maya_batch.errors import CheckError
from maya_batch.settings.table import LATE_REVISION, REVISION, keys_with

_WEIGHTS = keys_with(REVISION, LATE_REVISION)
_VERDICTS = {True: "pass: ", False: "FAIL: ", None: ""}


@click.command("doctor")
@options(*_WEIGHTS, "precision", "memory_gb")
@click.option("--download", is_flag=True, help="Fetch Maya's weights (5 GB) if they are not here.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, for a bug report.")
def command(as_json: bool, **flags: Any) -> None:
    """Check this machine and a model. With Maya's real weights, prove the engine on them."""
    if not as_json:
        doctor(on_finding=_print, **flags)
        return
    findings: list[Finding] = []
    try:
        doctor(on_finding=findings.append, **flags)
    except CheckError:
        click.echo(_report(findings, flags, passed=False))
        raise
    click.echo(_report(findings, flags, passed=True))


def _print(finding: Finding) -> None:
    click.echo(f"{finding.subject:<9} {_VERDICTS[finding.passed]}{finding.detail}")


def _report(findings: list[Finding], flags: dict[str, Any], passed: bool) -> str:
    """JSON that names none of the user's folders."""
    named = [flags[key] for key in _WEIGHTS if flags[key]]
    public = [each._replace(detail=_public(each.detail, named))._asdict() for each in findings]
    return json.dumps({"passed": passed, "findings": public}, indent=2, ensure_ascii=False)


def _public(detail: str, named: list[str]) -> str:
    """`detail` without folders.

    Those that are known go first, as a pattern cannot tell where a name with spaces ends.
    """
    for name in named:
        detail = detail.replace(name, public_name(name))
        if os.path.lexists(folder := os.path.expanduser(name)):  # noqa: PTH111 (never raises)
            detail = detail.replace(str(Path(folder)), Path(folder).name)
    if len(home := os.path.expanduser("~")) > 1:  # noqa: PTH111
        detail = detail.replace(home, "~")
    return without_folders(detail)
