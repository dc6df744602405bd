"""Prose, Markdown and folders."""

import gzip
import json
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from maya_batch.errors import InputError
from maya_batch.manifest import source_digest, source_folder
from maya_batch.manifest.documents import markdown
from maya_batch.manifest.record import MAX_TEXT_CHARS
from maya_batch.settings import load_job
from tests.support.planning import cli, read

PARAGRAPH = (
    "The road to the village ran beside a canal for most of its length, and in the wet months the "
    "water came so high that the carts had to wait. Nobody minded the delay very much, because "
    "the tea stall stayed open."
)
HINDI = "गाँव की सड़क नहर के साथ चलती थी और बरसात में पानी इतना चढ़ता कि गाड़ियाँ रुक जाती थीं। " * 3
MARKDOWN = """---
title: A ferry
---
# The *ferry* {#top}

It leaves at [dawn](http://a.example/b "Times"),
says [the notice][n].[^1] [laughs] ![A boat](boat.png)

Rules
-----
1. Keep your `ticket`.
   - [x] Sit &amp; ~~wait~~<br>here.

> Mind the gap.

```sh
echo hidden
```

| Day | Boats |
|---|---|
| Monday | **2** |

* * *
<p align="center">Safe <b>trip</b>.</p><!-- hidden -->

[Asha]: Goodbye.

[n]: http://a.example/notice
[^1]: Weekdays.
"""
SPOKEN = [
    (4, "The ferry"),
    (6, "It leaves at dawn, says the notice. [laughs]"),
    (9, "Rules"),
    (11, "Keep your ticket."),
    (12, "Sit & wait here."),
    (14, "Mind the gap."),
    (20, "Day, Boats"),
    (22, "Monday, 2"),
    (25, "Safe trip."),
    (27, "[Asha]: Goodbye."),
    (30, "Weekdays."),
]


def texts(path, **flags):
    rows, bad = read(path, **flags)
    assert not bad
    return [row.text for row in rows]


@pytest.mark.parametrize(
    ("content", "paragraphs"),
    [
        ("One\ntwo.\n\n* * *\n\nThree.\n-----\nFour.", ["One two.", "Three.", "Four."]),
        ("  One\ntwo.\n  “Yes.”\n  “No,” he\nsaid.", ["One two.", "“Yes.”", "“No,” he said."]),
        ("Part One\n\tIt was\nlate.", ["Part One", "It was late."]),
        ("\tOne.\n\tTwo.", ["One.", "Two."]),
        ("    All of it\n    is set in.\n    Yes.", ["All of it is set in. Yes."]),
        ("It hangs in\n  London and\n  goes on.", ["It hangs in London and goes on."]),
        ("A well-\nknown one -\nor two--\nleft.", ["A well-known one - or two-- left."]),
    ],
)
def test_prose_gives_paragraphs(save, content, paragraphs):
    rows, _ = read(save(content), source_format="prose")
    assert [(row.text, row.in_document) for row in rows] == [(text, True) for text in paragraphs]


@given(st.lists(st.sampled_from(["word", "End.", " ", "  ", "\n", "\n\n", "\t", "घर"]), min_size=1))
def test_prose_loses_no_word(tmp_path_factory, parts):
    path = tmp_path_factory.getbasetemp() / "prose.txt"
    path.write_text(content := "Start " + "".join(parts), encoding="utf-8")
    assert " ".join(texts(path, source_format="prose")).split() == content.split()


@pytest.mark.parametrize("kind", ["prose", "markdown"])
@pytest.mark.parametrize("unit", ["It went on and on.\n", "It went on. ", "and on\n", "and on "])
def test_a_file_with_no_paragraph_breaks_is_cut(save, unit, kind):
    content = unit * (MAX_TEXT_CHARS // len(unit) + 100)
    rows = texts(save(content), source_format=kind)
    assert " ".join(rows).split() == content.split()
    assert "." not in unit or all(row.endswith(".") for row in rows)


@pytest.mark.parametrize(
    ("content", "warned"),
    [
        (textwrap.fill(PARAGRAPH, 70), True),
        (textwrap.fill(HINDI, 60), True),
        (
            "".join(f"{n}. A Chapter\n" for n in range(1, 60))
            + f"\n{textwrap.fill(PARAGRAPH, 70)}\n" * 40,
            True,
        ),
        ("turn on the light\nplay some music\nwhat time is it\n", False),
        ("please turn on the light in the kitchen and the hall\n" * 40, False),
        (f"{PARAGRAPH}\n" * 3, False),
    ],
    ids=range(6),
)
def test_wrapped_lines_stay_rows_with_a_warning(save, content, warned):
    warnings = []
    rows, _ = read(save(content), warnings)
    assert len(rows) == len([line for line in content.splitlines() if line])
    assert ["--source-format prose" in warning for warning in warnings] == [True] * warned


def test_markdown_is_spoken_without_its_marks(save):
    warnings = []
    rows, bad = read(save(MARKDOWN, "ferry.md"), warnings)
    assert ([(row.line, row.text) for row in rows], bad) == (SPOKEN, [])
    assert all(row.in_document for row in rows)
    kinds = ["front matter", "images", "struck-out", "code", "HTML"]
    for warning, kind in zip(warnings, kinds, strict=True):
        assert kind in warning


@pytest.mark.parametrize("size", [1, 30, 100])
def test_long_markdown_is_read_in_batches(save, monkeypatch, size):
    monkeypatch.setattr(markdown, "_BATCH_CHARS", size)
    content = MARKDOWN.replace("[the notice][n]", "the notice")
    rows, bad = read(save(content, "ferry.md"))
    assert ([(row.line, row.text) for row in rows], bad) == (SPOKEN, [])


def test_markdown_keeps_the_numbers_that_look_like_its_marks(save):
    path = save("It is 2*3*4, or `5*6`.\n\n1947. It was hot.\n\nSo:\n\n1. Rest.\n", "a.md")
    assert texts(path) == ["It is 2*3*4, or 5*6.", "1947. It was hot.", "So:", "Rest."]


def test_a_rule_at_the_top_is_not_front_matter(save):
    assert texts(save("---\n\nIt rained.\n\n---\nIt stopped.", "a.md")) == [
        "It rained.",
        "It stopped.",
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("|a|b|\n|-|-|\n|c|d|lost|\n", "more cells"),
        ("Hello.\n\n```\nLost.\n", "never closed"),
        ("Hello.\n\n" + ">" * 100 + " Lost.\n", "nested deeper"),
    ],
)
def test_what_the_markdown_parser_would_drop_is_a_bad_row(save, content, cause):
    _, [bad] = read(save(content, "a.md"))
    assert (bad.line, cause in bad.problem) == (3, True)


@pytest.fixture
def book(save, tmp_path):
    save("Ten is\nlast.\n", "book/ch10.txt")
    save("Transcript\n\nTwo is\nfirst.\n", "book/ch2.txt")
    save("# Notes\n", "book/Extras/a.MD")
    save(gzip.compress(b"Packed.\n"), "book/Extras/b.txt.gz")
    for name in (".draft.txt", ".git/a.txt", "out/README.md", "out/.state/corpus.json", "a.pdf"):
        save("Unread.\n", f"book/{name}")
    return tmp_path / "book"


def test_a_folder_is_read_in_natural_order(book):
    (book / "loop").symlink_to(book)
    warnings = []
    rows, _ = read(book, warnings)
    assert [(row.file, row.line, row.text) for row in rows] == [
        ("ch2.txt", 1, "Transcript"),
        ("ch2.txt", 3, "Two is first."),
        ("ch10.txt", 1, "Ten is last."),
        ("Extras/a.MD", 1, "Notes"),
        ("Extras/b.txt.gz", 1, "Packed."),
    ]
    assert json.loads(rows[3].extra) == {"file": "Extras/a.MD"}
    assert warnings == ["only .txt and .md files are read; 1 other file passed over: a.pdf."]
    assert len(cli("plan", book, "--json").stdout.splitlines()) == 5
    assert texts(book, source_format="text")[-4:] == ["Ten is", "last.", "Notes", "Packed."]


def test_a_folder_s_digest_covers_what_is_read(book):
    digests = [source_digest(str(book))]
    for name in ("a.pdf", "out/README.md", "ch2.txt"):
        (book / name).write_text("Changed.")
        digests.append(source_digest(str(book)))
    (book / "ch2.txt").rename(book / "ch3.txt")
    assert digests[0] == digests[1] == digests[2] != digests[3] != source_digest(str(book))


@pytest.mark.parametrize("source", [".", "../v1.2/", "../v1.2"])
def test_a_folder_names_its_corpus(save, monkeypatch, source):
    folder = save("Hello.", "v1.2/a.txt").parent
    monkeypatch.chdir(folder)
    assert load_job(source).output == "outputs/v1.2"
    assert source_folder(source).resolve() == folder.resolve()


def test_ids_in_a_folder_are_not_spoken(save, tmp_path):
    save("19-198-0000 THE FERRY LEAVES\n", "19/198/19-198.trans.txt")
    save("a1|Good evening.|a.wav|Hello there.\n", "lists/meta.txt")
    rows, _ = read(tmp_path)
    assert [(row.id, row.text, row.ref_audio) for row in rows] == [
        ("19-198-0000", "THE FERRY LEAVES", None),
        ("a1", "Hello there.", "lists/a.wav"),
    ]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "no .txt or .md files"),
        ({"a.txt": "\n"}, "no rows"),
        ({"README.md": "About.", "data/train.parquet": ""}, "put hf: before"),
        ({"README.md": "About.", ".state/corpus.json": "{}"}, "is a corpus"),
        ({"a.txt": "Fine.", "b/c.txt": b"Fine.\n\xff."}, "b/c.txt, line 2: these bytes"),
        ({"a.txt": "a1,One day.\na2,Two days.\n"}, r"(?s)a.txt, line 1: .* alone and pass"),
    ],
)
def test_a_folder_that_cannot_be_read_is_refused(save, tmp_path, files, cause):
    for name, content in files.items():
        save(content, name)
    with pytest.raises(InputError, match=cause):
        read(tmp_path)
