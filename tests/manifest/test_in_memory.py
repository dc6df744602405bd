"""Rows that a program gives in place of a file."""

import datetime
import enum
import io
import subprocess
import sys
from dataclasses import dataclass

import datasets
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import maya_batch
from maya_batch import InputError
from maya_batch.manifest import read_manifest
from maya_batch.manifest.columns import Columns
from maya_batch.manifest.in_memory import given_records
from maya_batch.settings import load_job
from tests.support.planning import write_jsonl
from tests.support.runs import TONE, by_id, make, snapshot, sounds

TEXTS = ["The ferry left at noon.", "Who locked the gate?", "Tea is ready now."]
ROWS = [
    {"text": TEXTS[0], "seed": 7, "rank": 1, "score": 1.0, "tags": ["a"], "about": {"n": 1}},
    {"text": TEXTS[1], "seed": None, "rank": None, "score": 2.0, "tags": [], "about": None},
    {"text": TEXTS[2], "seed": 9, "rank": 3, "score": 3.0, "tags": ["b", "c"], "about": {"n": 2}},
]
COLUMNS = {name: [row[name] for row in ROWS] for name in ROWS[0]}
TURNS = [{"speaker": "Asha", "text": "Hello."}, {"speaker": "Ravi", "text": "Good morning."}]


def dataset(rows=ROWS):
    return datasets.Dataset.from_list(rows)


def one_dict_reused():
    shared = {}
    for row in ROWS:
        shared |= row
        yield shared


def scripts(source, **flags):
    found = []
    maya_batch.plan(source, on_row=found.append, model=TONE, **flags)
    return found


def cells(source, warnings=None, **flags):
    job = load_job(source, output="unused", **flags)
    warn = ([] if warnings is None else warnings).append
    return [record.cells for record in given_records(job, Columns(job), warn)]


TABLES = {
    "list": lambda: ROWS,
    "generator": one_dict_reused,
    "dict of columns": lambda: COLUMNS | {"text": np.array(TEXTS)},
    "DataFrame": lambda: pd.DataFrame(ROWS, index=[5, 5, 2]),
    "DataFrame from Arrow": lambda: pa.table(COLUMNS).to_pandas(),
    "DataFrame with NA": lambda: pd.DataFrame(ROWS).astype({"rank": "Int64", "text": "category"}),
    "DataFrame of Arrow": lambda: pa.table(COLUMNS).to_pandas(types_mapper=pd.ArrowDtype),
    "Series": lambda: pd.Series(ROWS),
    "Arrow": lambda: pa.table(COLUMNS),
    "Dataset": dataset,
    "Dataset as numpy": lambda: dataset().with_format("numpy"),
    "Dataset as pandas": lambda: dataset().with_format("pandas"),
    "Dataset, chosen": lambda: dataset(ROWS[::-1] * 2).select([2, 1, 0]),
    "DatasetDict": lambda: datasets.DatasetDict(train=dataset()),
    "IterableDataset": lambda: dataset().to_iterable_dataset().with_format("numpy"),
    "IterableDataset, mapped": lambda: dataset().to_iterable_dataset().map(lambda row: row),
}
LISTS = {
    "tuple": lambda: tuple(TEXTS),
    "mixed": lambda: [TEXTS[0], {"text": TEXTS[1]}, np.str_(TEXTS[2])],
    "array": lambda: np.array(TEXTS),
    "Series": lambda: pd.Series(TEXTS, name="prompt", index=list("abc")),
    "Dataset column": lambda: dataset()["text"],
    "Arrow column": lambda: pa.table(COLUMNS)["text"],
    "Dataset with one column shown": lambda: dataset().with_format(columns=["text"]),
    "Dataset with a transform": lambda: dataset([{"raw": t[::-1]} for t in TEXTS]).with_transform(
        lambda batch: {"text": [text[::-1] for text in batch["raw"]]}
    ),
}


@pytest.mark.parametrize("kind", TABLES)
def test_a_table_is_planned_as_its_file_is_and_can_be_read_again(kind, tmp_path):
    assert scripts(TABLES[kind]()) == scripts(write_jsonl(tmp_path / "rows.jsonl", ROWS))
    job = load_job(TABLES[kind](), output="unused")
    first, again = (list(read_manifest(job, pytest.fail)) for _ in range(2))
    assert (len(first), first) == (3, again)


@pytest.mark.parametrize("kind", LISTS)
def test_texts_are_planned_as_their_file_is(kind, tmp_path):
    file = write_jsonl(tmp_path / "rows.jsonl", [{"text": text} for text in TEXTS])
    assert scripts(LISTS[kind]()) == scripts(file)


def test_each_form_resumes_the_others_with_the_same_audio(tmp_path):
    ragged = [{key: value for key, value in row.items() if value is not None} for row in ROWS]
    file, out = write_jsonl(tmp_path / "rows.jsonl", ragged), tmp_path / "out"
    forms = [ragged, pd.DataFrame(ragged), dataset(ragged)]
    made = [make(form, out, limit=count).made.rows for count, form in enumerate(forms, 1)]
    assert made == [1, 1, 1]
    assert sounds(out) == sounds(make(file, tmp_path / "whole").output)
    before = snapshot(out, "data/*")
    assert [make(form, out).made.rows for form in (file, *forms)] == [0] * 4
    with pytest.raises(InputError, match="the data in memory no longer matches"):
        make(["Quite another list."], out)
    assert snapshot(out, "data/*") == before


def test_one_dict_is_one_row_and_an_endless_generator_stops_at_the_limit():
    assert [row.text for row in scripts(ROWS[0])] == TEXTS[:1]
    assert len(scripts(iter(lambda: TEXTS[0], None), limit=4)) == 4
    assert [row.text for row in scripts(set(TEXTS))] == sorted(TEXTS)
    assert len(scripts(TEXTS, text_column="prompt")) == 3


@pytest.mark.parametrize(
    "source",
    [
        {"turns": TURNS},
        {"turns": [TURNS]},
        [{"turns": tuple(TURNS)}],
        pa.table({"turns": [TURNS]}).to_pandas(),
    ],
)
def test_turns_arrive_as_a_plain_list_of_plain_dicts(source):
    assert repr(cells(source)) == repr([{"turns": TURNS}])


def test_cells_take_pythons_own_types():
    @dataclass
    class Point:
        x: int

    moment = datetime.datetime(2024, 5, 1, 9)
    given = [np.int8(1), np.float32(0.1), np.True_, np.eye(1), np.datetime64(moment, "ns")]
    given += [pd.NA, pd.NaT, np.nan, np.datetime64("NaT"), {"b", "a"}, Point(1)]
    given += [enum.Enum("Kind", {"NEWS": "news"}).NEWS]
    plain = [1, 0.1, True, [[1.0]], moment, None, None, None, None, ["a", "b"], {"x": 1}, "news"]
    assert repr(cells([{3: given}])) == repr([{"3": plain}])


def test_a_named_index_is_a_column():
    frame = pd.DataFrame({"id": ["a", "b", "c"], "text": TEXTS})
    for source in (frame.set_index("id"), frame.set_index("id", drop=False)):
        assert cells(source) == cells(source["text"]) == frame.to_dict("records")


def test_audio_and_objects_are_left_out_with_a_warning_and_never_decoded():
    audio = [{"bytes": b"not audio", "path": "a.wav"}] * 3
    table = datasets.Dataset.from_dict({"text": TEXTS, "audio": audio})
    table = table.cast_column("audio", datasets.Audio())
    decoded = {"array": np.zeros(9), "sampling_rate": 8000}
    loop = []
    loop.append(loop)
    sources = [table, table.to_iterable_dataset()]
    for cell in (audio[0], decoded, object(), loop):
        sources.append([{"text": text, "audio": cell} for text in TEXTS])
    for source in sources:
        warnings = []
        assert cells(source, warnings) == [{"text": text} for text in TEXTS]
        assert ["audio" in each and "left out" in each for each in warnings] == [True]


def test_a_split_is_chosen_by_name():
    splits = datasets.DatasetDict(train=dataset(ROWS[:2]), test=dataset(ROWS[2:]))
    assert [row.text for row in scripts(splits, split="test")] == TEXTS[2:]
    with pytest.raises(InputError, match="several splits"):
        scripts(splits)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "there are no rows"),
        (pd.DataFrame({"text": []}), "there are no rows"),
        (None, "of type NoneType. Give a path, a list"),
        (b"Hello.", "is bytes"),
        (io.StringIO("id,text"), "an open file"),
        ("Hello, how are you?", "from Python in a list"),
        ("A long text goes on. " * 50, "from Python in a list"),
        ([__file__], "row 1: .* is a file"),
        ([TEXTS[0], None], "the data in memory, row 2: the text is empty"),
        (pd.Series([TEXTS[0], np.nan]), "row 2: the text is empty"),
        ([TEXTS[0], b"Hello."], "row 2: this row is bytes. Give each row as"),
        ([("a", TEXTS[0])], "row 1: this row is a list of values"),
        ([{"text": b"Hello."}], "row 1: the column 'text' holds bytes"),
        ([{"text": TEXTS[0], 1: 1, "1": 2}], "row 1: two keys"),
        ({"text": TEXTS, "lang": "en"}, "inside one dict"),
        ({"text": TEXTS, "lang": ["en"]}, "'text' has 3, 'lang' has 1"),
        (pd.DataFrame(TEXTS), 'The columns are: 0. Name one with text_column="NAME"'),
        (pd.DataFrame([TEXTS[:2]], columns=["text"] * 2), "several columns are called 'text'"),
        (pa.table([TEXTS, TEXTS], names=["text"] * 2), "several columns are called 'text'"),
        (pd.DataFrame(ROWS).iloc[0], "one row of a table"),
        (pd.DataFrame(ROWS)["text"].value_counts(), "several columns are called 'text'"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_cannot_be_read_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        scripts(source)


@pytest.mark.parametrize(
    "flag", [{"encoding": "utf-8"}, {"source_format": "csv"}, {"columns": "a"}, {"split": "a"}]
)
def test_flags_for_files_are_refused(flag):
    with pytest.raises(InputError, match=f"no use for {next(iter(flag))}"):
        scripts(TEXTS, **flag)


def test_a_run_needs_an_output_and_leaves_a_generator_unread_without_one():
    rows = iter(TEXTS)
    with pytest.raises(InputError, match="output="):
        maya_batch.run(rows, model=TONE)
    assert list(rows) == TEXTS


def test_a_skipped_row_is_recorded_with_its_position(tmp_path):
    result = make([TEXTS[0], None], tmp_path / "out", skip_bad_rows=True)
    (skipped,) = by_id(result.output, "rejected").values()
    assert (result.rows, result.exit_status) == (1, 3)
    assert skipped["problem"].startswith("bad_row: row 2: the text is empty")


def test_a_list_loads_no_table_library():
    program = (
        f"import sys, maya_batch; maya_batch.plan({ROWS}, model={TONE!r}); "
        "print({'pandas', 'datasets'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "set()\n"
