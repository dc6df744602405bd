"""One self-contained page that shows what a corpus holds and what to listen to."""

from pathlib import Path

import jinja2

from maya_batch.corpus.files import write_text, writing_to
from maya_batch.corpus.reader import Corpus
from maya_batch.quality.report import charts
from maya_batch.quality.report.players import player
from maya_batch.quality.report.survey import take_survey
from maya_batch.wording import counted, format_duration


def write_report(corpus: Corpus) -> Path:
    """Write `report.html` in the corpus's folder, from the shards that are there now."""
    found = take_survey(corpus)
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"span": format_duration, "counted": counted, "grouped": "{:,}".format}
    page = pages.get_template("page.html").render(
        name=corpus.root.resolve().name,
        corpus=corpus,
        missing=len(corpus.missing()) + len(corpus.missing(rejected=True)),
        survey=found,
        plot=charts.plot,
        bars=charts.bars,
        player=player,
    )
    path = corpus.root / "report.html"
    with writing_to(corpus.root):
        write_text(path, page.encode(errors="replace").decode())  # a folder's name may not be UTF-8
    return path
