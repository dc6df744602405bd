"""Finds what separates the fields of a table with no header, and splits its lines."""

import re
import statistics
from dataclasses import dataclass, field

import regex

from maya_batch.manifest.headerless import line_marks, shapes
from maya_batch.manifest.sample import FileStart, most
from maya_batch.manifest.table import split_line

SEPARATOR_NAMES = {"\t": "tabs", "|": "pipes", ";": "semicolons", ",": "commas", " ": "spaces"}

_WORD = re.compile(rf"\s*({line_marks.TIME.pattern}|{line_marks.COUNTER.pattern}|\S+)")
_TIGHT_COMMA = regex.compile(  # no space follows it, and it groups no number's digits
    r",(?![\s”’]|\"\s|(?<=(?<![\w./-])\d{1,3},)(?:\d\d,)*\d{3}\b)"
)
_QUOTED_FIELD = re.compile(r'(^|,) *"([^"]|"")*(" *(,(?! )|, *"|, *\S*$|$)|$)')
_SENTENCE_MARKERS = re.compile(r"^<s>\s*|\s*</s>$")


@dataclass
class FieldSplitter:
    """Splits a line into `width` fields. Between commas or spaces, the text keeps its own."""

    separator: str
    width: int
    text_at: int
    commas_are_tight: bool = False
    """Whether no space follows a comma between fields, so that one with a space is the text's."""
    usual: dict[int, str] = field(default_factory=dict)
    """A typical value of each field beside the text that most lines fill with digits."""

    @classmethod
    def for_sample(cls, sample: FileStart, width: int, text_at: int) -> "FieldSplitter":
        """The splitter that suits a file's first lines."""
        separator = find_separator(sample, width, text_at == 0)
        splitter = cls(separator, width, text_at)
        splitter.learn(sample.texts)
        return splitter

    def learn(self, texts: list[str]) -> None:
        """Note how most of these lines look, so that one unlike them is not misread."""
        if self.separator not in ", ":
            return
        self.commas_are_tight = most(map(_TIGHT_COMMA.search, texts))
        rows = [cells for cells in map(self.split, texts) if len(cells) == self.width]
        for at in set(range(self.width)) - {self.text_at}:
            marks = [cells[at] for cells in rows if re.search(r"\d", cells[at])]
            if len(marks) > len(rows) / 2:
                patterns = list(map(line_marks.pattern_of, marks))
                self.usual[at] = marks[patterns.index(statistics.mode(patterns))]

    def split(self, line: str) -> list[str]:
        """The fields of a line, with no regard to quotes. A faulty line has too many or too few."""
        if self.separator == " ":
            return self._split_at_spaces(line.strip())
        if self.separator != ",":
            return self.trimmed(line.split(self.separator))
        cells = _TIGHT_COMMA.split(line) if self.commas_are_tight else line.split(",")
        if len(cells) < self.width and not re.search(r",\s", line):
            cells = line.split(",")  # as in 12,100 people came
        end = len(cells) - (self.width - 1 - self.text_at)
        if end > self.text_at:
            cells[self.text_at : end] = [",".join(cells[self.text_at : end])]
        return [cell.strip() for cell in cells] if line.strip(", ") else []

    def fields(self, line: str) -> list[str]:
        """A line's fields as a person would count them, for a message."""
        if self.separator == " " or (self.separator == "," and '"' not in line):
            tight = _TIGHT_COMMA.split(line)
            return tight if self.separator == "," and len(tight) > 1 else self.split(line)
        return self.trimmed(split_line(line, self.separator))

    def trimmed(self, cells: list[str]) -> list[str]:
        """`cells` without padding, and without empty ones beyond the last field."""
        cells = [cell.strip() for cell in cells]
        while len(cells) > self.width and not cells[-1]:
            cells.pop()
        return cells

    def has_quoted_field(self, line: str) -> bool:
        """Whether CSV quotes enclose a field, or open one that a later line may close."""
        for found in re.finditer(r'(^|,) *"', line):
            if line.count(",", 0, found.end()) > self.text_at and self.text_at == self.width - 1:
                return False  # this is inside an unquoted text
            if not found[0].startswith(", ") or not self.commas_are_tight:
                return bool(_QUOTED_FIELD.match(line, found.start()))
        return False

    def stray_word(self, cells: list[str]) -> str | None:
        """A field that is unlike the ids, counters or times of other lines, and may be a word."""
        for at, usual in self.usual.items():
            word = cells[at]
            if self.separator == " ":
                fits = line_marks.is_mark_like(word, usual, cells[self.text_at])
            else:
                is_one = " " not in word or " " in usual or shapes.is_audio_path(word)
                fits = not word or (is_one and bool(re.search(r"[\d_/]", word)))
            if not fits:
                return word
        return None

    def hides_a_field(self, texts: list[str]) -> bool:
        """Whether each text of a comma table starts or ends with what looks like one more field."""
        if self.separator != "," or self.width == 1:
            return False
        unquoted = (self.split(text) for text in texts if '"' not in text)
        parts = [
            _TIGHT_COMMA.split(cells[self.text_at])
            for cells in unquoted
            if len(cells) == self.width
        ]
        return len(parts) > 1 and any(
            all(len(part) > 1 and " " not in part[edge] for part in parts) for edge in (0, -1)
        )

    def _split_at_spaces(self, line: str) -> list[str]:
        before: list[str] = []
        start = 0
        while len(before) < self.text_at and (word := _WORD.match(line, start)):
            before.append(word[1])
            start = word.end()
        rest = line[start:].strip()
        if not rest:
            return [*before, ""] if len(before) == self.width - 1 and before else before
        text, *after = rest.rsplit(None, self.width - 1 - self.text_at)
        after = [word[1:-1] if word[0] + word[-1] == "()" else word for word in after]
        return [*before, _SENTENCE_MARKERS.sub("", text), *after]


def find_separator(sample: FileStart, width: int, text_is_first: bool) -> str:
    """Tab, pipe, semicolon, comma, or a space for any white space."""
    texts = sample.texts
    if most(("\t" in text for text in texts), 0.49):
        return "\t"
    if most(("|" in text for text in texts), 0.49) and (
        not most(map(shapes.has_only_dandas, texts))
        or most(text.strip("|").count("|") == width - 1 > 0 and " |" not in text for text in texts)
    ):
        return "|"
    if width == 1:
        return "," if sample.is_named_as_table else " "
    edges = [text.rsplit(None, 1)[-1] if text_is_first else _first_word(text) for text in texts]
    if most(_is_a_lone_mark(edge) for edge in edges):
        return " "
    marks = [re.findall(r"[,;]", edge)[-1 if text_is_first else 0 :][:1] for edge in edges]
    for separator in ";,":
        if most(mark == [separator] for mark in marks):
            return separator
    for separator in ";,":
        tight = rf"{separator}(?![\s\d])|[^\d]{separator}\d|[.!?।\"]{separator}"
        if most((re.search(tight, text) for text in texts), line_marks.NEARLY_ALL):
            return separator
    if most(text.count(";") == width - 1 for text in texts):
        return ";"
    last_is_short = text_is_first and most(re.search(r", \S+$", text) for text in texts)
    return "," if sample.is_named_as_table or last_is_short else " "


def _first_word(text: str) -> str:
    word = _WORD.match(text)
    return word[1] if word else ""


def _is_a_lone_mark(word: str) -> bool:
    """Whether a word is a time, a counter or an id, with no comma or semicolon joined to it."""
    if line_marks.TIME.fullmatch(word):
        return True
    is_mark = line_marks.COUNTER.match(f"{word} ") or line_marks.is_machine_id(word.strip("()"))
    return bool(is_mark) and not re.search("[,;]", word)
