"""Takes a layout for a file with no header on a sure sign, and else says how to name its fields."""

import re
from collections import Counter

from maya_batch.manifest.headerless import id_lines, line_marks, pipe_lists, shapes
from maya_batch.manifest.headerless.named_fields import split_rows
from maya_batch.manifest.headerless.splitting import FieldSplitter, find_separator
from maya_batch.manifest.headers import has_prose
from maya_batch.manifest.record import Record, SourceError, UnsureLayoutError
from maya_batch.manifest.sample import DELIMITERS, FileStart, most
from maya_batch.manifest.table import split_line
from maya_batch.wording import listed, quoted

_JUDGED_CHARS = 2_000
_TRAILING_FIELD = re.compile(r"[.!?।\"][,;][^\s,;\"”’]+([,;][^\s,;]+)*$|[,;][\w./-]*[^\W\d]_?\d+$")


class _NoSureLayoutError(SourceError):
    kind = UnsureLayoutError


def headerless_format(sample: FileStart, is_table: bool, in_folder: bool) -> str | None:
    """The layout that the file surely has, or None for plain text.

    Raises `SourceError` where lines seem to hold more than their text, in no sure layout.
    """
    texts = sample.texts
    if not texts:
        return None
    if id_lines.is_festvox(texts):
        return "festvox"
    if id_lines.is_festvox_without_quotes(texts):
        raise _NoSureLayoutError(
            'these lines look like festvox\'s ( id "text" ) without its straight quotes. '
            f"Put each text in them, or {_speak_whole(in_folder)}",
            sample.lines[0].number,
        )
    if pipe_lists.is_pipe_list(texts):
        if layout := pipe_lists.pipe_layout(texts):
            return layout
        raise _refusal(sample, "have several fields", in_folder)
    if _is_tabbed(texts):
        if id_lines.is_id_tab_text(texts):
            return "id<TAB>text"
        raise _refusal(sample, "have several fields", in_folder)
    if line_marks.has_kaldi_ids(texts, sample.name):
        return "kaldi"
    if line_marks.has_lines_of_times(texts):
        raise _NoSureLayoutError(
            "times stand on lines of their own here, but this is neither SRT nor VTT. Save it as "
            f"one of those or remove the times, or {_speak_whole(in_folder)}"
        )
    if mark := line_marks.likely_mark(texts, sample.name):
        raise _refusal(sample, f"seem to {mark}", in_folder)
    ends_with_a_field = most(map(_TRAILING_FIELD.search, (t[-200:] for t in texts)), 0.7)
    if ends_with_a_field or (is_table and not _is_one_column_of_prose(texts[0])):
        raise _refusal(sample, "may hold more than a text", in_folder)
    return None


def _is_tabbed(texts: list[str]) -> bool:
    tabbed = [text for text in texts if "\t" in text]
    has_fields = most(
        " " not in cells[0] or " " not in cells[-1] for cells in map(id_lines.tab_cells, tabbed)
    )
    return len(tabbed) == len(texts) or (len(tabbed) > len(texts) / 2 and has_fields)


def _is_one_column_of_prose(text: str) -> bool:
    return all(len(split_line(text, each)) == 1 for each in DELIMITERS) and has_prose([text])


def _speak_whole(in_folder: bool) -> str:
    if in_folder:
        return "pass --source-format prose or --source-format text to speak all that files hold."
    return "pass --source-format text to speak every line whole."


def _refusal(sample: FileStart, sign: str, in_folder: bool) -> SourceError:
    """Show the first row's fields, and the `--columns` value that reads them so."""
    opening = f"this file has no header, and its lines {sign}, so it is not sure what to speak."
    others = f"add a header row, or {_speak_whole(in_folder)}"
    width, text_at = _guess_fields(sample, sign)
    splitter = FieldSplitter.for_sample(sample, width, text_at)
    rows = list(split_rows(sample.lines, splitter, [str(at) for at in range(width)]))
    records = [row for row in rows if isinstance(row, Record)]
    if 2 * len(records) < len(rows) or not records or splitter.hides_a_field(sample.texts):
        shown = listed((quoted(cell) for cell in splitter.fields(sample.texts[0])), 8)
        advice = f"The rows differ in their fields: make them alike and {others}"
        return _NoSureLayoutError(
            f"{opening} The first row has: {shown}. {advice}", sample.lines[0].number
        )
    table = [[cell or "" for cell in record.cells.values()] for record in records]
    names = ["-"] * width
    names[text_at] = "text"
    if (id_at := _id_column(table, text_at)) is not None:
        names[id_at] = "id"
    shown = ", ".join(quoted(cell, 50) for cell in table[0][:12])
    alone = "name this file alone and " if in_folder else ""
    meaning = " (a name for each field; - goes to extra)" if "-" in names else ""
    advice = f"To speak field {text_at + 1}, {alone}pass --columns {','.join(names)}{meaning}"
    if splitter.separator == "|" and width == 3 and text_at == 1:
        others = f"pass --source-format ljspeech to speak the last field, {others}"
    return _NoSureLayoutError(
        f"{opening} The first row's fields are {shown}.\n{advice}\nOr {others}", records[0].line
    )


def _guess_fields(sample: FileStart, sign: str) -> tuple[int, int]:
    """The likeliest number of fields, and which of them is the text."""
    texts = sample.texts
    if sign.endswith("end with an id"):
        return 2, 0
    separator = find_separator(sample, 2, text_is_first=False)
    if separator == " " and "start with" not in sign:
        separator = find_separator(sample, 2, text_is_first=True)
    if separator == " ":
        before = _marks_before_the_text(texts) if "start with" in sign else 0
        return before + 1, before
    splitter = FieldSplitter(separator, 2, 1)
    rows = [splitter.fields(text) for text in texts]
    if separator == ",":
        rows = [_with_text_joined(cells) for cells in rows]
    [(width, _)] = Counter(sorted(map(len, rows))).most_common(1)
    scores = [_text_score(list(c)) for c in zip(*(r for r in rows if len(r) == width), strict=True)]
    return width, next(at for at, score in enumerate(scores) if score >= 0.7 * max(scores))


def _with_text_joined(cells: list[str]) -> list[str]:
    """Cells as they are, or one text where the commas of a sentence made them."""
    is_sentence = len(cells) == 2 and not re.search(r"[\d_/]", cells[0])
    is_sentence = is_sentence and shapes.is_punctuated(cells[1]) and not cells[1][:1].isupper()
    return [", ".join(cells)] if is_sentence else cells


def _marks_before_the_text(texts: list[str]) -> int:
    """How many ids, counters, times and dashes most lines start with."""
    for count in range(1, 8):
        splitter = FieldSplitter(" ", count + 2, count + 1)
        rows = [cells for cells in map(splitter.split, texts) if len(cells) == count + 2]
        marked = [cells for cells in rows if re.search(r"\d|_|^[-–]$", cells[count])]
        is_quantity = most(c[count].isdecimal() and c[-1][:1].islower() for c in marked)
        reads_on = most(line_marks.reads_on(cells[-1]) for cells in marked)
        if len(marked) <= line_marks.NEARLY_ALL * len(texts) or is_quantity or reads_on:
            return count
    return 1


def _text_score(column: list[str]) -> float:
    """How like texts a column is: varied, of several words, and no paths or phonemes."""

    def score(cell: str) -> float:
        if shapes.is_never_text(cell) or not re.search(r"[^\W\d_]", cell):
            return 0
        if shapes.is_label(cell):
            return 0.1 if re.search(r"[\d_]", cell) else 1
        return 3 + shapes.is_punctuated(cell)

    return sum(score(cell[:_JUDGED_CHARS]) for cell in column) * (1 + shapes.distinct_share(column))


def _id_column(table: list[list[str]], text_at: int) -> int | None:
    """The first column that could give ids: distinct, and neither counters, times nor words."""
    for at, column in enumerate(zip(*table, strict=True)):
        is_id = most(
            (line_marks.is_machine_id(cell) or line_marks.is_code(cell) or cell.isdecimal())
            and (at == 0 or len(cell) > 3)
            and not re.match(r"(spk|speaker)[-_]?\d+$", cell, re.IGNORECASE)
            for cell in column
        )
        if at != text_at and is_id and shapes.distinct_share(column) == 1:
            return at
    return None
