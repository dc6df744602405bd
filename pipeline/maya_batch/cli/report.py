"""`maya-batch report`: write a page for reviewing a corpus."""

from typing import Any

import click

from maya_batch.api.report import MAX_PAGE_SIZE, PAGE_SIZE, report
from maya_batch.wording import printable


@click.command("report")
@click.argument("folder", metavar="DIR")
@click.option("--all", is_flag=True, help="Page through every row.")
@click.option("--rejected", is_flag=True, help="Only rejected rows.")
@click.option("--lang", multiple=True, metavar="LANGS", help="Only these languages.")
@click.option("--voice", multiple=True, metavar="NAMES", help="Only these voices.")
@click.option(
    "--word", multiple=True, metavar="WORD", help="Only rows with this word, in any case."
)
@click.option("--id", multiple=True, metavar="ID", help="Only this row.")
@click.option(
    "--ids-from", multiple=True, metavar="FILE", help="Only these rows: an id on each line."
)
@click.option("--page", type=click.IntRange(1), metavar="N", help="Which page of the rows.")
@click.option("--after", metavar="ID", help="Start after this id. Each page gives the next one's.")
@click.option(
    "--page-size",
    type=click.IntRange(1, MAX_PAGE_SIZE),
    metavar="N",
    help=f"Rows on a page.  [default: {PAGE_SIZE}]",
)
@click.option("-o", "--output", metavar="FILE", help="[default: DIR/report.html]")
def command(folder: str, **flags: Any) -> None:
    """Write a page for listening to rows, and marking them keep, drop or redo.

    With no flags it has the corpus's figures and a few rows of each kind. With any flag but -o it
    has one page of the rows that meet them all. --lang, --voice, --word, --id and --ids-from can
    be repeated.
    """
    written = report(folder, **flags)
    click.echo(printable(str(written.path)))
    if written.position:
        click.echo(f"{written.position}.", err=True)
    if written.next_command:
        click.echo(f"Next: {written.next_command}", err=True)
