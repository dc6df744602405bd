"""`maya-batch report`: write a page for listening to a corpus."""

import click

from maya_batch.wording import printable


@click.command("report")
@click.argument("folder", metavar="DIR")
def command(folder: str) -> None:
    """Write DIR/report.html: a corpus's figures, and the rows to listen to."""
    from maya_batch.corpus.reader import open_corpus
    from maya_batch.quality.report import write_report

    click.echo(printable(str(write_report(open_corpus(folder)))))
