"""`maya-batch doctor`: check this machine and a model."""

from typing import Any

import click

from maya_batch.cli.options import options
from maya_batch.doctor import doctor
from maya_batch.engines.base import Finding

_VERDICTS = {True: "pass: ", False: "FAIL: ", None: ""}


@click.command("doctor")
@options("model", "codec", "precision", "memory_gb")
@click.option("--download", is_flag=True, help="Fetch Maya's weights (5 GB) if they are not here.")
def command(**flags: Any) -> None:
    """Check this machine and a model. With Maya's real weights, prove the engine on them."""
    doctor(on_finding=_print, **flags)


def _print(finding: Finding) -> None:
    click.echo(f"{finding.subject:<9} {_VERDICTS[finding.passed]}{finding.detail}")
