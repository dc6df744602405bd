"""`maya-batch doctor`: check this machine and a model."""

from typing import Any

import click

from maya_batch.cli.options import options
from maya_batch.doctor import examine
from maya_batch.errors import MayaBatchError
from maya_batch.settings import load_job

_VERDICTS = {True: "pass: ", False: "FAIL: ", None: ""}


@click.command("doctor")
@options("model", "codec", "precision", "memory_gb")
@click.option("--download", is_flag=True, help="Fetch Maya's weights (5 GB) if they are not here.")
def command(download: bool, **flags: Any) -> None:
    """Check this machine and a model. With Maya's real weights, prove the engine on them."""
    failures = 0
    for subject, detail, passed in examine(load_job("-", **flags).engine_options, download):
        click.echo(f"{subject:<9} {_VERDICTS[passed]}{detail}")
        failures += passed is False
    if failures:
        raise MayaBatchError(f"{failures} of these checks failed.")
