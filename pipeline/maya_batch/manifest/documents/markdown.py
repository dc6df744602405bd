"""Markdown as plain text: a row for each paragraph, heading, list item and table row."""

from __future__ import annotations

import html
import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from maya_batch.manifest.decoding import Line, too_long
from maya_batch.manifest.documents.prose import paragraph_rows
from maya_batch.manifest.record import MAX_LINE_CHARS, MAX_NESTING, Record, Warn
from maya_batch.script import BadRow
from maya_batch.text.html_tags import without_tags

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MARKDOWN_SUFFIXES = (".md", ".markdown")

_BATCH_CHARS = 1_000_000
_MAX_FRONT_MATTER_LINES = 1_000
_FRONT_MATTER_KEY = re.compile(r"""[\w"'.-]+\s*[:=]|\[\w+\]""")
_FOOTNOTE_TEXT = re.compile(r"^\[\^[^\]\s]+\]:")
_NOT_A_LINK_TARGET = re.compile(r"^(?=\s*\[[^\]]+\]:\s*[^\s/#:.<]*\.*\s*$)(\s*)")
_TIMES_OR_CODE = re.compile(r"(?P<code>`[^`]*+`)|(?<=\d)\*(?=\d)")
_MARKS = re.compile(r"^\[[ xX]\]\s|^\[![A-Za-z]+\]|\[\^[^\]\s]+\]|\{#[\w-]+\}$")
_HIDDEN_HTML = re.compile(r"<!--.*?(-->|\Z)|<(script|style|pre)\b.*?(</\2>|\Z)|<[!?][^>]*>", re.S)
_HTML_IMAGE = re.compile(r"<img\b", re.IGNORECASE)


def markdown_rows(lines: Iterable[Line], warn: Warn) -> Iterator[Record | BadRow]:
    """The document's words, without its marks. `warn` is told of each kind that is left out."""
    reader = _MarkdownReader(cache(warn))
    batch: list[Line] = []
    size, due = 0, _BATCH_CHARS
    for line in reader.without_front_matter(iter(lines)):
        batch.append(line)
        size += len(line.text) + 1
        if size > due:
            rows, batch = reader.read(batch, is_last=False)
            yield from rows
            size = sum(len(kept.text) + 1 for kept in batch)
            due = max(_BATCH_CHARS, 2 * size)
            if size > MAX_LINE_CHARS:
                raise too_long(batch[0].number)
    yield from reader.read(batch, is_last=True)[0]


@cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING})
    parser.validateLink = lambda url: True  # type: ignore[method-assign]  # none is ever followed
    return parser.enable(["table", "strikethrough"])


class _MarkdownReader:
    """Reads one document, a batch of lines at a time."""

    def __init__(self, warn: Warn) -> None:
        self._warn = warn
        self._link_targets: dict[str, Any] = {}

    def without_front_matter(self, lines: Iterator[Line]) -> Iterator[Line]:
        """The lines below a block of YAML or TOML at the top."""
        head = list(islice(lines, _MAX_FRONT_MATTER_LINES))
        filled = [(at, line.text.rstrip()) for at, line in enumerate(head) if line.text.strip()]
        if filled and (fence := filled[0][1]) in ("---", "+++"):
            end = next((at for at, text in filled[1:] if text in (fence, "...")), 0)
            inside = [text for at, text in filled[1:] if at < end and not text.startswith("#")]
            if inside and _FRONT_MATTER_KEY.match(inside[0]):
                self._left_out("front matter is")
                head = head[end + 1 :]
        return chain(head, lines)

    def read(self, lines: list[Line], is_last: bool) -> tuple[list[Record | BadRow], list[Line]]:
        """The rows in `lines`, and the lines of a last block that the next batch may continue."""
        source = "".join(f"{_keep_words(line.text)}\n" for line in lines)
        tokens, kept = _parser().parse(source, self._link_targets), len(lines)
        if not is_last:
            blocks = [(at, t.map[0]) for at, t in enumerate(tokens) if t.map and _is_outermost(t)]
            at, kept = blocks[-1] if blocks else (0, kept)
            tokens = tokens[:at]
        return list(self._rows(iter(tokens), lines)), lines[kept:]

    def _rows(self, tokens: Iterator[Token], lines: list[Line]) -> Iterator[Record | BadRow]:
        year = ""
        for token in tokens:
            if not token.map:
                continue
            line = lines[token.map[0]]
            if token.type == "tr_open":
                yield from self._table_row(tokens, line)
            elif token.type == "list_item_open" and len(token.info) > 3:  # "1947. It was hot."
                year = f"{token.info}{token.markup} "
            elif token.type == "inline":
                yield from paragraph_rows(line.number, year + self._words(token))
                year = ""
            elif token.type == "html_block":
                text = html.unescape(self._html_words(token.content))
                yield from paragraph_rows(line.number, " ".join(text.split()))
            elif token.type in ("fence", "code_block"):
                self._left_out("code blocks, fenced or indented by four spaces, are")
                if token.type == "fence" and _is_unclosed(token):
                    problem = "this code block is never closed, so it hides all that follows."
                    yield BadRow(line.number, f"{problem} End it with {token.markup}.")
            elif token.level >= MAX_NESTING - 1:  # the parser leaves out what is deeper
                yield BadRow(line.number, f"this is nested deeper than {MAX_NESTING} levels.")

    def _table_row(self, tokens: Iterator[Token], line: Line) -> Iterator[Record | BadRow]:
        cells = []
        while (token := next(tokens)).type != "tr_close":
            if token.type == "inline":
                cells.append(self._words(token))
        typed = re.split(r"(?<!\\)\|", line.text.lstrip("> \t").removeprefix("|"))
        if any(cell.strip() for cell in typed[len(cells) :]):  # the parser drops these
            problem = "this table row has more cells than its header. Write a | in a cell as \\|."
            yield BadRow(line.number, problem)
            return
        *others, last = [cell for cell in cells if cell] or [""]
        parts = [cell if cell[-1] in ".,;:!?।" else f"{cell}," for cell in others]
        yield from paragraph_rows(line.number, " ".join([*parts, last]))

    def _words(self, inline: Token) -> str:
        parts = []
        for token in inline.children or ():
            if token.type in ("text", "code_inline"):
                parts.append(token.content)
            elif token.type in ("softbreak", "hardbreak"):
                parts.append(" ")
            elif token.type == "html_inline":
                parts.append(self._html_words(token.content))
            elif token.type == "image":
                self._left_out("images are")
            elif token.type == "s_open":
                self._warn("in Markdown, struck-out text is spoken like any other.")
        return " ".join(_MARKS.sub("", "".join(parts)).split())

    def _html_words(self, source: str) -> str:
        if _HTML_IMAGE.search(source):
            self._left_out("images are")
        shown, hidden = _HIDDEN_HTML.subn("", source)
        if hidden:
            self._left_out("HTML comments, scripts and <pre> blocks are")
        return without_tags(shown)

    def _left_out(self, what: str) -> None:
        self._warn(f"in Markdown, {what} not spoken.")


def _keep_words(line: str) -> str:
    """Keep a footnote or `[Ahana]: Hello.` from being a link target, and 2*3*4 from being 234."""
    line = _TIMES_OR_CODE.sub(lambda found: found["code"] or "&ast;", line)
    return _NOT_A_LINK_TARGET.sub(r"\1\\", _FOOTNOTE_TEXT.sub("- ", line))


def _is_outermost(token: Token) -> bool:
    return token.level == 0 or (token.level == 1 and token.type == "list_item_open")


def _is_unclosed(fence: Token) -> bool:
    assert fence.map
    return fence.map[1] - fence.map[0] < fence.content.count("\n") + 2
