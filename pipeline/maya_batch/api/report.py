"""`maya_batch.report`: writes a page for listening to rows."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from maya_batch.errors import InputError
from maya_batch.settings.keywords import AnyPath, as_path, checked, repeated
from maya_batch.settings.values import Number

if TYPE_CHECKING:
    from maya_batch.quality.report import WrittenPage

PAGE_SIZE, MAX_PAGE_SIZE = 50, 200


def report(
    folder: AnyPath,
    *,
    all: bool = False,
    rejected: bool = False,
    lang: str | Iterable[str] = (),
    voice: str | Iterable[str] = (),
    word: str | Iterable[str] = (),
    id: str | Iterable[str] = (),
    ids_from: AnyPath | Iterable[AnyPath] = (),
    page: int | None = None,
    after: str | None = None,
    page_size: int | None = None,
    output: AnyPath | None = None,
    progress: bool = True,
) -> WrittenPage:
    """Write a page for listening to rows, as `maya-batch report` does. It prints nothing.

    With no keyword but `output` it is an overview. With any other it is a page of the chosen rows.
    """
    # Here, so that `maya-batch --help` does not wait for them.
    from maya_batch.corpus.reader import open_corpus
    from maya_batch.quality.report import WrittenPage, write_page, write_report
    from maya_batch.quality.report.choice import RowChoice
    from maya_batch.quality.report.paging import PageRequest

    page = checked("--page", page, Number(1, whole=True))
    page_size = checked("--page-size", page_size, Number(1, MAX_PAGE_SIZE, whole=True))
    if page and after is not None:
        raise InputError("--page and --after each say where to start. Give one of them.")
    langs, voices, words, ids = (tuple(map(str, repeated(v))) for v in (lang, voice, word, id))
    files = tuple(as_path("--ids-from", path) for path in repeated(ids_from))
    choice = RowChoice(rejected, langs, voices, words, ids, files)
    corpus = open_corpus(as_path("The folder", folder))
    path = None if output is None else as_path("--output", output)
    if not (all or page or page_size or after is not None or choice != RowChoice()):
        return WrittenPage(write_report(corpus, path))
    request = PageRequest(choice, page or 1, page_size or PAGE_SIZE, checked("--after", after, str))
    return write_page(corpus, request, path)
