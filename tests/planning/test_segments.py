import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from maya_batch.errors import InputError
from maya_batch.text.segments import segment_spans
from tests.support.planning import cli, planned, write_jsonl
from tests.support.runs import by_id, make

ONE = "Dr. Rao walked along the canal with Mr. J. K. Das until noon."
TWO = "“The ferry costs ₹250, or so they told me at the jetty.”"
THREE = "Nobody minded the delay, because the tea stall stayed open."
CLAUSE = "the water came so high in the wet months that the carts had to wait on the bank"


@pytest.fixture
def source(tmp_path):
    return lambda *rows: write_jsonl(tmp_path / "rows.jsonl", [{"lang": "en", **r} for r in rows])


def segments(path, limits="2,15", *flags):
    result = cli("plan", path, "--segment", limits, "--json", *flags)
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def texts(*arguments):
    return [row["text"] for row in segments(*arguments)]


def test_each_sentence_is_a_row_with_its_own_typed_text(source):
    rows = segments(source({"id": "a", "text": f"{ONE} {TWO}\n{THREE}", "voice": "Ritvik"}))
    assert [row["text"] for row in rows] == [ONE, TWO, THREE]
    assert "two hundred fifty rupees" in rows[1]["spoken_text"]
    assert {(row["id"][:2], row["voice"]) for row in rows} == {("a-", "Ritvik")}


def test_hindi_is_cut_at_a_danda_and_not_after_a_title(source):
    said = ["डॉ. मीरा जोशी आज शाम सभा में भाषण देंगी।", "उसके बाद सब लोग साथ बैठकर खाना खाएँगे।"]
    assert texts(source({"text": " ".join(said), "lang": "hi"})) == said


def test_a_short_sentence_joins_a_neighbour(source):
    assert texts(source({"text": f"Yes. {ONE} {THREE} No."})) == [f"Yes. {ONE}", f"{THREE} No."]


def test_a_question_stays_with_the_words_that_report_it(source):
    text = "“Have you heard that the house is let at last?” said his lady to him one fine day."
    assert texts(source({"text": text})) == [text]


def test_a_long_sentence_is_cut_at_its_strongest_pause(source):
    half = f"{CLAUSE}, and {CLAUSE}"
    assert texts(source({"text": f"{half}; {half}."})) == [f"{half};", f"{half}."]


def test_lengths_are_those_of_the_spoken_form(source):
    rows = segments(source({"text": ", ".join(f"₹{n:,}.75" for n in range(77777, 77797))}))
    assert len(rows) > 5 and all(2 <= row["expected_seconds"] <= 15 for row in rows)


def test_a_row_that_cannot_fit_is_kept_with_a_warning(source):
    path = source({"id": "a", "text": "Yes."}, {"id": "b", "text": "la" * 200})
    assert [row["id"] for row in segments(path)] == ["a", "b"]
    warnings = cli("plan", path, "--segment", "2,15").stderr
    assert "line 1: this row is shorter" in warnings and "line 2: this row is longer" in warnings


def test_short_paragraphs_of_a_document_join_up_and_a_heading_goes_with_what_follows(tmp_path):
    wrapped = ONE.replace(" with ", "\nwith ")
    (tmp_path / "a.txt").write_text(f"{wrapped}\n\nChapter 2\n\n{THREE}\n\n* * *\n\nThe end.\n")
    (tmp_path / "b.md").write_text("# Notes\n")
    assert texts(tmp_path) == [ONE, f"Chapter 2\n\n{THREE}\n\nThe end.", "Notes"]
    assert "/b.md, line 1: this row is shorter" in cli("plan", tmp_path, "--segment", "2,15").stderr


@pytest.mark.parametrize("columns", [{}, {"id": "a"}])
def test_ids_outlast_an_edit_to_another_sentence(source, columns):
    before = [row["id"] for row in segments(source({"text": f"{ONE} {THREE} {ONE}", **columns}))]
    after = [r["id"] for r in segments(source({"text": f"{TWO} {ONE} {THREE} {ONE}", **columns}))]
    assert len(set(after)) == 4 and after[1:] == before


def test_a_duplicate_id_is_still_refused(source):
    path = source({"id": "a", "text": f"{ONE} {TWO}"}, {"id": "a", "text": f"{THREE} {THREE}"})
    with pytest.raises(InputError, match="1 duplicate id"):
        planned(path, segment="2,15")


def test_a_given_spoken_form_is_cut_with_its_text(source):
    said = TWO.replace("₹250", "two fifty")
    path = source({"text": f"{TWO} {THREE}\n", "said": f"{said} {THREE}"})
    rows = segments(path, "2,15", "--spoken-column", "said")
    assert [(row["text"], row["spoken_text"]) for row in rows] == [(TWO, said), (THREE, THREE)]


def test_a_segmented_corpus_grows_by_the_new_sentence_alone(source, out):
    make(source({"id": "a", "text": f"{ONE} {THREE}"}), out, segment=(2, 15))
    assert (
        make(source({"id": "a", "text": f"{ONE} {TWO} {THREE}"}), out, segment="2,15").made.rows
        == 1
    )
    assert {row["text"] for row in by_id(out).values()} == {ONE, TWO, THREE}


@pytest.mark.parametrize("limits", ["15", "15,2", "2,2", "-1,5", "a,b", "1,2,3", "0,0.5"])
def test_limits_that_make_no_sense_are_refused(source, limits):
    with pytest.raises(InputError, match="--segment must be MIN,MAX"):
        planned(source({"text": ONE}), segment=limits)


PARTS = ["word", "Dr.", "end.", "so,", "why?”", "\n\n", "[clears throat]", "--", "है।", "5,", "*"]


@given(st.lists(st.sampled_from(PARTS), max_size=60), st.integers(1, 20), st.integers(1, 60))
def test_the_parts_hold_every_word_and_every_tag_whole(words, low, more):
    text = " ".join(["first", *words])
    spans = segment_spans(text, "en", (low, low + more), lambda a, b: len(text[a:b].strip()))
    parts = [text[start:end] for start, end in spans]
    assert "".join(parts) == text.rstrip() and all(map(str.strip, parts))
    assert sum(part.count("[clears throat]") for part in parts) == text.count("[")
