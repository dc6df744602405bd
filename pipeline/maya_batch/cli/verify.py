"""`maya-batch verify`: check a corpus against its receipts."""

from typing import Any

import click

from maya_batch.cli.options import options


@click.command()
@click.argument("folder", metavar="DIR")
@click.option(
    "--mend",
    is_flag=True,
    help="First finish commits that were cut short, and write damaged receipts anew.",
)
@click.option(
    "--replay",
    type=click.IntRange(min=1),
    metavar="N",
    help="Also make N shards again and compare the audio. The flags below are for that.",
)
@options("model", "codec", "speaker_encoder", "trust_remote_code")
def command(folder: str, **flags: Any) -> None:
    """Reread every shard against its receipt, and name what is missing or damaged."""
    from maya_batch.api.verify import verify

    verify(folder, on_line=click.echo, **flags)
