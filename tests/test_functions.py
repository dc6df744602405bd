"""Each command as a function: its keywords, its result, its errors and its silence."""

import inspect
import json
import re
import sys

import click
import pytest

import maya_batch
from maya_batch import CheckError, InputError
from maya_batch.cli import COMMANDS, main
from maya_batch.engines import backend
from tests.support.runs import TONE, by_id, invoke, make, sentence, write_rows


@pytest.fixture
def corpus(tmp_path):
    return make(write_rows(tmp_path / "rows.jsonl", 4), tmp_path / "corpus").output


@pytest.fixture
def silence(capfd, monkeypatch):
    """Gives what was printed. Bars are drawn only on a terminal, so this claims to be one."""

    def listen():
        capfd.readouterr()
        monkeypatch.setattr(type(sys.stderr), "isatty", lambda _: True, raising=False)
        return lambda: "".join(capfd.readouterr())

    return listen


def keywords_of(command):
    options = (each for each in command.params if isinstance(each, click.Option))
    return {max(option.opts, key=len)[2:].replace("-", "_") for option in options} - {"json"}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_a_function_that_takes_each_of_its_flags(name, corpus, tmp_path):
    command, function = main.get_command(None, name), getattr(maya_batch, name)
    arguments = [each.name for each in command.params if isinstance(each, click.Argument)]
    keywords = dict.fromkeys(keywords_of(command)) | {"progress": False}
    bound = inspect.signature(function).bind(*arguments, **keywords)
    if "flags" in bound.arguments:  # any name binds to those, and only a call refuses one
        source = corpus if name == "export" else [sentence(0)]
        needed = {"format": "nemo"} if name == "export" else {"model": TONE}
        call = make if name == "run" else function
        result = call(source, **keywords | needed | {"output": tmp_path / "new"})
        assert type(result).__name__ in maya_batch.__all__


def test_status_has_the_keys_of_its_json(corpus):
    status = maya_batch.status(corpus)
    assert (type(status), status.state, status.rows) == (maya_batch.Status, "finished", 4)
    assert vars(status) == json.loads(invoke("status", corpus, "--json").stdout)


def test_verify_counts_shards_and_raises_with_each_problem(corpus, silence):
    printed = silence()
    summary = maya_batch.verify(corpus, mend=True, replay=1, model=TONE, progress=False)
    assert (summary.whole, summary.unfinished, summary.repeated) == (2, 0, 1)
    assert summary.lines == ["2 shards whole.", "shard 0: the same audio in its 3 rows"]
    (corpus / "data" / "train-00001.parquet").unlink()
    with pytest.raises(CheckError, match="1 problem in") as caught:
        maya_batch.verify(corpus, progress=False)
    assert [line.partition(":")[0] for line in caught.value.problems] == [
        "data/train-00001.parquet"
    ]
    assert printed() == ""


def test_merge_hands_back_the_warnings_that_it_does_not_print(corpus, tmp_path, silence):
    half = make([sentence(n) for n in range(6)], tmp_path / "half", part="1/2").output
    printed = silence()
    merged = maya_batch.merge([corpus, half], output=tmp_path / "both", progress=False)
    assert printed() == ""
    assert (merged.status.rows, len(by_id(merged.output))) == (7, 7)
    assert ["lacks 1 shard" in warning for warning in merged.warnings] == [True]
    maya_batch.merge(half, output=tmp_path / "alone")
    assert re.search("Warning: .*shard/s", printed(), re.DOTALL)


def test_report_pages_on_and_takes_one_value_or_several(corpus, tmp_path):
    assert maya_batch.report(corpus) == maya_batch.WrittenPage(corpus / "report.html")
    first = maya_batch.report(corpus, lang="en", page_size=3, output=tmp_path / "a.html")
    last = maya_batch.report(corpus, lang=["en"], page_size=3, after=first.next_after)
    assert (first.path, first.position) == (tmp_path / "a.html", "Page 1 of 2: rows 1 to 3 of 4")
    assert (last.position, last.next_after) == ("Page 2 of 2: rows 4 to 4 of 4", None)
    assert maya_batch.report(corpus, id="r1").position.endswith("1 of 1")


def test_score_gives_each_languages_figures(corpus, tmp_path, silence):
    from tests.support.recognisers import LATIN, write_ctc

    recogniser = write_ctc(tmp_path / "ctc", LATIN)
    printed = silence()
    summary = maya_batch.score(corpus, asr=recogniser, progress=False)
    assert printed() == ""
    english = summary.by_lang["en"]
    assert (english.rows, summary.unchecked, summary.missing) == (4, {}, [])
    assert 0 < english.median <= english.p95


def test_voices_bench_and_doctor(silence):
    printed, seen = silence(), []
    found = maya_batch.voices(model=TONE, progress=False)
    timed = maya_batch.bench(
        model=TONE, batch_size=2, rows=2, cloned_share=0, on_run=seen.append, progress=False
    )
    examined = maya_batch.doctor(model=TONE, progress=False)
    assert printed() == ""
    listed = invoke("voices", "--model", TONE, "--json").stdout.splitlines()
    assert [voice.name for voice in found.voices] == [json.loads(line)["name"] for line in listed]
    assert (timed.runs, seen[0].rows, timed.mlx_audio) == (seen, 2, None)
    assert ("model", f"{TONE}: its files are whole", True) in examined.findings


def test_doctor_raises_with_what_failed(monkeypatch):
    def start():
        raise maya_batch.ModelError("no backend")

    monkeypatch.setattr(backend, "start", start)
    with pytest.raises(CheckError) as caught:
        maya_batch.doctor(model=TONE)
    assert caught.value.problems == ["backend: no backend"]


@pytest.mark.parametrize(
    ("name", "arguments", "keywords", "message"),
    [
        ("status", [None], {}, "The folder must be a path"),
        ("status", ["nowhere"], {}, "nowhere"),
        ("verify", ["a"], {"replay": 0}, "--replay must be a whole number, 1 or more"),
        ("merge", [[]], {"output": "b"}, "nothing to merge"),
        ("merge", ["a"], {"output": "b", "sample_rate": 16}, "--sample-rate must be"),
        ("report", ["a"], {"page_size": 500}, "--page-size must be"),
        ("voices", [], {"model": TONE, "lang": "Klingon"}, "--lang"),
        ("bench", [], {"rows": 2, "rows_per_seat": 2}, "not both"),
        ("bench", [], {"cloned_share": 2}, "--cloned-share must be"),
        ("bench", [], {"batch_size": [1, 0]}, "--batch-size must be"),
    ],
)
def test_what_the_command_line_refuses_a_function_does(name, arguments, keywords, message):
    with pytest.raises(InputError, match=message):
        getattr(maya_batch, name)(*arguments, **keywords)
