"""`maya-batch status`: show a corpus's progress."""

import json

import click


@click.command()
@click.argument("folder", metavar="DIR")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(folder: str, as_json: bool) -> None:
    """Show a corpus's progress, speed and time left, also during a run."""
    from maya_batch.corpus.reader import open_corpus
    from maya_batch.corpus.status import format_status, status

    figures = status(open_corpus(folder))
    click.echo(json.dumps(figures) if as_json else format_status(figures))
