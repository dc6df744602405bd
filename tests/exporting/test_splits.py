from collections import Counter

import pytest

from maya_batch.exporting.splits import Splitter
from tests.support.beep_corpus import beep_row, nemo_clips


def row(text, *pieces):
    pieces = pieces or [text]
    return {"text": text, "spoken_text": " ".join(pieces), "pieces": [{"text": p} for p in pieces]}


def splits_of(rows, percentages=(34, 33, 33)):
    return list(map(Splitter(percentages, rows).split_of, rows))


@pytest.mark.parametrize("pieces", [0, 4])
def test_the_shares_are_as_asked_however_many_pieces_rows_have(pieces):
    rows = [row(f"Text {n}", *(f"Part {p} of {n}" for p in range(pieces))) for n in range(3000)]
    counts = Counter(splits_of(rows, (80, 15, 5)))
    assert counts == pytest.approx({"train": 2400, "validation": 450, "test": 150}, abs=60)


def test_a_share_of_nought_gets_nothing():
    assert set(splits_of([row(f"Text {n}") for n in range(200)], (50, 0, 50))) == {"train", "test"}


@pytest.mark.parametrize(
    "family",
    [
        [
            row("Caf\u00e9 {}, isn't it?"),
            row("  CAFE\u0301\n{}  ISN’T IT"),
            row("Ｃafé {} isnt it"),
        ],
        [row("Well {}"), row("Well [laughs] {}")],
        [row("\u0958लम {}।"), row("क\u093cल\u200dम {}|")],
        [row("5 cats {}", "five cats {}"), row("Five cats {}")],
        [row("100 {}", "one hundred {}"), row("100 {}", "सौ {}"), row("सौ {}")],
        [row("A {} B {}", "A {}", "B {}"), row("B {} C {}", "B {}", "C {}"), row("C {}")],
    ],
    ids=["typing", "tags", "indic", "spoken form", "two languages", "shared pieces"],
)
def test_variants_of_a_text_share_a_split(family):
    def numbered(each, n):
        texts = [each["text"], *(piece["text"] for piece in each["pieces"])]
        return row(*(text.replace("{}", str(n)) for text in texts))

    dealt = splits_of([numbered(each, n) for n in range(30) for each in family])
    families = [set(dealt[n : n + len(family)]) for n in range(0, len(dealt), len(family))]
    assert {len(splits) for splits in families} == {1}
    assert len(set(dealt)) == 3


def test_words_that_differ_in_a_vowel_sign_are_different_texts():
    assert splits_of([row(f"किताब {n}") for n in range(30)]) != splits_of(
        [row(f"कुतुब {n}") for n in range(30)]
    )


def test_a_text_keeps_its_split_as_the_corpus_grows_and_across_versions():
    rows = [row(f"Text {n}", f"Text number {n}") for n in range(100)]
    released = ["train", "test", "test", "train", "validation", "validation", "train", "train"]
    assert splits_of(rows[::-1])[::-1][:8] == splits_of(rows[:8]) == released


def test_takes_and_pieces_stay_together_whatever_the_other_options(exported):
    rows = [
        beep_row(f"{n}#{take}", f"A {n}. B {n}.", pieces=[f"A {n}.", f"B {n}."], voice=f"v{take}")
        for n in range(12)
        for take in range(2)
    ]
    placed = set()
    for flags in ({}, {"per_piece": True, "voice": "v1", "seed": 5}):
        summary = exported(rows, splits="34,33,33", **flags)
        for split in summary.clips:
            placed |= {(clip["source_text"], split) for clip in nemo_clips(summary.output / split)}
    assert len(placed) == 12


def test_an_empty_split_is_reported(exported):
    summary = exported([beep_row("a", "One")], splits="50,50,0")
    assert sorted(summary.clips.values()) == [0, 1]
    assert ["No clip fell to" in warning for warning in summary.warnings] == [True]
