"""`--columns`."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.planning import cli, read


@pytest.mark.parametrize(
    ("content", "names", "text", "extra"),
    [
        ("a1\tTea, please; now.\tx", "id,text,-", "Tea, please; now.", {"column_3": "x"}),
        ('a1 | "Tea," he said. | x', "id,text,note", '"Tea," he said.', {"note": "x"}),
        ("a1;Tea, please.;x", "id,text,-", "Tea, please.", {"column_3": "x"}),
        ('a1,"Tea,\n""please"".",x', "id,text,-", 'Tea,\n"please".', {"column_3": "x"}),
        ("a1,Tea, milk, or 1,000 limes?,x", "id,text,-", "Tea, milk, or 1,000 limes?", None),
        ('a1,"Tea," he said, "please."', "id,text", '"Tea," he said, "please."', {}),
        ('a1,He said, "tea"', "utt_id,sentence", 'He said, "tea"', {}),
        ("a1, Tea, please.", "id,text", "Tea, please.", {}),
        ("a1   Tea,  please.  7", "id,text,-", "Tea,  please.", {"column_3": "7"}),
        ("Mary Ann,a1,Tea, please.", "-,id,text", "Tea, please.", {"column_1": "Mary Ann"}),
        ("a1 वह घर गया | फिर सो गया |", "id,text", "वह घर गया | फिर सो गया |", {}),
        ("Tea, please. (a1)", "text,id", "Tea, please.", {}),
    ],
)
def test_fields_are_named(save, content, names, text, extra):
    [row], bad = read(save(content), columns=names)
    assert (row.id, row.text, bad) == ("a1", text, [])
    assert extra is None or json.loads(row.extra) == extra


def test_names_mean_what_they_would_in_a_header(save):
    path = save("7|hi|5 आम|पाँच आम\n")
    flags = {"text_column": "typed", "spoken_column": "said", "pass_through": "speaker"}
    [row], _ = read(path, columns="speaker,language,typed,said", **flags)
    assert (row.lang, row.text, row.spoken_text, row.voice) == ("hi", "5 आम", "पाँच आम", None)
    assert json.loads(row.extra) == {"speaker": "7"}


@pytest.mark.parametrize(
    ("template", "names", "line"),
    [
        ("{n}. Good morning.", "-,text", "Part two begins."),
        ("{n}. Good morning.", "-,text", "1990 was a good year."),
        ("a{n},Good morning.", "id,text", "Well, the id is missing."),
        ("a{n}, Good morning.", "id,text", "Well, the id is missing."),
        ("a{n},Good morning.,x", "id,text,-", "a9,Good morning, Asha"),
        ("a{n}|x|Good morning.", "id,-,text", "a9|Good morning."),
        ("Good morning. (a_{n})", "text,id", "The id is missing."),
    ],
)
def test_a_line_that_lacks_a_field_is_a_bad_row(save, template, names, line):
    lines = [*(template.format(n=n) for n in range(3)), line]
    rows, [bad] = read(save("\n".join(lines)), columns=names)
    assert (len(rows), bad.line) == (3, 4)


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        ("a1|Tea.\n", "id,-", "names no text column"),
        ("a1|Tea.\n", "id,text --spoken-column said", "no column 'said' for --spoken-column"),
        ("a1|Tea.|x\n", "id,text,Text", "'Text' twice"),
        ("a1|Tea.|x\n", "id,text,sentence", "mean the text"),
        ("a1|Tea.|x\n", "id,text", "line 1: --columns names 2 fields, and this row has 3"),
        ("a1\tTea.\n", "id,text,-", "names 3 fields, and this row has 2"),
        ("a1\tTea.\n", "text", "names 1 field, and this row has 2"),
        ("a1,Tea, please.\na2,Milk, too.\n", "id,text,-", "names 3 fields, and this row has 2"),
        ("a1,Tea.,en\na2,Milk.,en\n", "id,text", "names 2 fields, and this row has 3"),
        ("The bus is late.\nWe can walk.\n", "id,text", "'The' looks like a word of the text"),
        ("a1 The bus is late.\n", "id,-,text", "'The' looks like a word of the text"),
        ("a1 THE BUS IS LATE\n", "id,text,-", "'LATE' looks like a word of the text"),
        ("id,text\na1,Tea.\n", "id,text", "header of its own"),
        ("id text\na1 Tea.\n", "id,text", "header of its own"),
        ("key\tcaption\na1\tTea.\n", "id,text", "header of its own"),
        ('{"text": "Tea."}\n', "id,text", "JSONL, not a table"),
        ("WEBVTT\n", "id,text", "VTT, not a table"),
        ("a1 Tea.\n", "id,text --source-format kaldi", "Give one"),
    ],
)
def test_names_that_do_not_fit_are_refused(save, content, flags, cause):
    result = cli("plan", save(content), "--skip-bad-rows", "--columns", *flags.split())
    assert result.exit_code == 2
    assert cause in result.stderr


def test_sources_that_name_their_own_columns_are_refused(tmp_path):
    pq.write_table(pa.table({"text": ["Tea."]}), tmp_path / "rows.parquet")
    for source in (tmp_path / "rows.parquet", tmp_path, f"hf:{tmp_path}"):
        result = cli("plan", source, "--columns", "id,text")
        assert (result.exit_code, "--columns" in result.stderr) == (2, True)
