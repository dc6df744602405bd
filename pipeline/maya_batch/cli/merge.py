"""`maya-batch merge`: make one corpus of several."""

import click

from maya_batch.cli.run import stopping_on_signals


@click.command()
@click.argument("folders", metavar="DIR...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="OUT", required=True, help="A new or empty folder.")
@click.option(
    "--sample-rate",
    type=click.IntRange(4_000, 192_000),
    metavar="HZ",
    help="Resample to this. Default: the lowest rate among the corpora.",
)
def command(folders: tuple[str, ...], output: str, sample_rate: int | None) -> None:
    """Join the parts of a job, or corpora of different jobs and models, into one."""
    from maya_batch.api.merge import merge
    from maya_batch.corpus.status import format_status

    with stopping_on_signals():
        summary = merge(folders, output=output, sample_rate=sample_rate)
    click.echo(format_status(summary.status))
