"""One self-contained page that shows what a corpus holds, and takes decisions on its rows."""

import base64
import hashlib
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from maya_batch.corpus.card import describe_choices
from maya_batch.corpus.files import write_text, writing_to
from maya_batch.corpus.reader import Corpus
from maya_batch.errors import InputError
from maya_batch.quality.report import charts, storage
from maya_batch.quality.report.commands import command_line, shell_words
from maya_batch.quality.report.paging import PageRequest, find_page
from maya_batch.quality.report.players import overview_players, page_players
from maya_batch.quality.report.survey import is_bad_row, take_survey
from maya_batch.wording import counted, format_duration


@dataclass(frozen=True)
class WrittenPage:
    """Where a report is. For a page of chosen rows, also which it is and how to get the next."""

    path: Path
    position: str | None = None
    next_command: str | None = None
    next_after: str | None = None
    """The value of `--after` for the next page, if there is one."""


def write_report(corpus: Corpus, output: Path | None = None) -> Path:
    """Write the corpus's figures and a few rows of each kind, to `output` or its `report.html`."""
    path = _destination(corpus, output)
    survey = take_survey(corpus)
    lists = (survey.rejected_picks(), survey.worst.picks(), survey.sample.picks())
    _write(path, _render("overview.html", corpus, survey=survey, lists=overview_players(lists)))
    return path


def write_page(corpus: Corpus, request: PageRequest, output: Path | None = None) -> WrittenPage:
    """Write one page of chosen rows, to `output` or the corpus's `report.html`."""
    path = _destination(corpus, output)
    page = find_page(corpus, request)
    flags, to_file = page.next_flags(), ["-o", str(output)] if output else []
    next_command = command_line("report", corpus.root, flags + to_file) if flags else None
    written = WrittenPage(path, page.position, next_command, page.next_after)
    html = _render(
        "chosen.html",
        corpus,
        survey=page.survey,
        players=page_players(page.picks),
        choice=shell_words(request.choice.flags()),
        written=written,
    )
    _write(path, html)
    return written


def _write(path: Path, html: str) -> None:
    with writing_to(path.parent):
        write_text(path, html.encode(errors="replace").decode())  # a folder's name may not be UTF-8


def _destination(corpus: Corpus, output: Path | None) -> Path:
    """Refuse a name that a browser would not open, and with it every file of a corpus."""
    if output is None:
        return corpus.root / "report.html"
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"-o {output}: give a file name that ends in .html.")
    with writing_to(output.parent):
        if output.is_dir() or not output.parent.is_dir():
            raise InputError(f"-o {output}: give a file in a folder that exists.")
    return output


def _render(template: str, corpus: Corpus, **values: Any) -> str:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"span": format_duration, "counted": counted, "grouped": "{:,}".format}
    pages.tests["bad_row"] = is_bad_row
    script = "".join(
        (files(__name__) / "page" / name).read_text("utf-8")
        for name in ("decisions.js", "review.js")
    )
    return pages.get_template(template).render(
        name=corpus.root.resolve().name,
        corpus=corpus,
        missing=len(corpus.missing()) + len(corpus.missing(rejected=True)),
        plot=charts.plot,
        bars=charts.bars,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        script_data=storage.script_data(corpus),
        standing={
            row: made for own in corpus.receipts.values() for row, made in own.decisions.items()
        },
        reviewed=describe_choices(corpus.choices),
        curate_command=command_line("curate", corpus.root, ["--decisions", "decisions.jsonl"]),
        browse_command=command_line("report", corpus.root, ["--all"]),
        **values,
    )
