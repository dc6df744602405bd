"""`maya-batch status`: show a corpus's progress."""

import json

import click


@click.command()
@click.argument("folder", metavar="DIR")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(folder: str, as_json: bool) -> None:
    """Show a corpus's progress, speed and time left, also during a run."""
    from maya_batch.api.status import status
    from maya_batch.corpus.status import format_status

    figures = status(folder)
    click.echo(json.dumps(vars(figures)) if as_json else format_status(figures))
