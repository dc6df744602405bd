"""Corpora that release 665b4e7 left half made. Never make them again: they stand for users' own.

`expected.json` is what that release made of corpus-v1-mixed once it had finished and exported it.
"""

import json
import shutil
from pathlib import Path

import pytest

import maya_batch
from maya_batch.corpus.reader import open_corpus
from maya_batch.corpus.verify import verify
from tests.support.runs import by_id, command, invoke, make, snapshot, sounds

DATA = Path(__file__).parents[1] / "data"
EXPECTED = json.loads((DATA / "corpus-v1-mixed" / "expected.json").read_bytes())
NEW_ROW = '{"id": "new", "text": "A new row.", "lang": "en"}\n'


@pytest.fixture
def mixed(tmp_path):
    """Made-up ids, Hindi with nuktas, amounts, a clone, rejected rows, a redo and scores."""
    return shutil.copytree(DATA / "corpus-v1-mixed", tmp_path / "moved")


def resume(home, **flags):
    return make(home / "job.toml", None, model=None, shard_size=None, **flags)


def contents(folder):
    """Each row's place, text, voice, seed, samples and spoken text."""
    rows = by_id(folder) | by_id(folder, "rejected")
    return {key: [*sound, rows[key]["spoken_text"]] for key, sound in sounds(folder).items()}


def exported(folder, output):
    """Each clip's key, split and error rate, by id."""
    maya_batch.export(folder, format="ljspeech", output=output, splits="50,25,25", progress=False)
    return {
        record["id"]: [record["key"], path.parent.name, record["cer"]]
        for path in output.glob("*/clips.jsonl")
        for record in map(json.loads, path.read_bytes().splitlines())
    }


def add_row(home, line):
    with (home / "rows.jsonl").open("a", encoding="utf-8") as manifest:
        manifest.write(line)


def test_the_plain_corpus_opens_and_resumes(tmp_path, unbroken):
    home = shutil.copytree(DATA / "corpus-v1", tmp_path / "moved")
    out, flags = home / "corpus", {"model": "tone:stored@8000", "skip_bad_rows": True}
    corpus, before = open_corpus(out), snapshot(out, "*/train-*")
    assert [row["id"] for row in corpus.rows(["id"])] == ["a", "b", "c"]
    assert [row["id"] for row in corpus.rows(["id"], rejected=True)] == ["cut", "empty"]
    assert (corpus.unfinished(), list(verify(corpus))) == ([2, 3], [])
    add_row(home, NEW_ROW)
    assert make(home / "rows.jsonl", out, shard_size=None, **flags).made.rows == 5
    assert before.items() < snapshot(out, "*/train-*").items()
    assert sounds(out) == unbroken(home / "rows.jsonl", **flags)
    assert list(verify(open_corpus(out))) == []


def test_the_mixed_corpus_opens_whole(mixed, tmp_path):
    out = mixed / "corpus"
    status = json.loads(invoke("status", out, "--json").stdout)
    counts = [status[key] for key in ("shards_done", "shards", "rows", "rejected", "skipped")]
    assert (status["state"], counts) == ("unfinished", [3, 5, 6, 1, 1])
    assert invoke("verify", out).exit_code == invoke("report", out).exit_code == 0
    clips = exported(out, tmp_path / "export")
    assert clips == {key: EXPECTED["clips"][key] for key in by_id(out)}
    assert sum(cer is not None for *_, cer in clips.values()) == 4  # from the stored scores


def test_the_mixed_corpus_resumes_to_what_its_own_release_made(mixed, tmp_path):
    out = mixed / "corpus"
    before = snapshot(out, "*/train-*")
    status, errors = command(mixed / "job.toml", out, "--model", "tone:stored@8000")
    assert status == 3 and "This run: 6 rows" in errors
    assert before.items() < snapshot(out, "*/train-*").items()
    assert contents(out) == EXPECTED["rows"]
    assert exported(out, tmp_path / "export") == EXPECTED["clips"]
    assert list(verify(open_corpus(out))) == []
    state = open_corpus(out).state
    assert (state.history, state.plan.source) == ((), "e2d81459d7b952e67287befe")


def test_the_mixed_corpus_grows_with_no_row_counted_as_changed(mixed):
    out = mixed / "corpus"
    add_row(mixed, NEW_ROW + '{"text": "Yes, of course.", "lang": "en"}\n')
    result = resume(mixed)
    assert (result.made.rows, result.made.rejected) == (7, 1)
    found = contents(out)
    assert {key: found.pop(key) for key in EXPECTED["rows"]} == EXPECTED["rows"]
    assert sorted(found) == ["new", "row-89326c68e3142a0d-3"]
    assert open_corpus(out).state.history == ("After 3 shards: 2 rows added",)
    assert list(verify(open_corpus(out))) == []


def test_a_redo_of_the_mixed_corpus_goes_on_from_its_stored_round(mixed):
    resume(mixed, part="1/2", redo_rejected=True)
    rejected = by_id(mixed / "corpus", "rejected").values()
    assert [piece["attempt"] for row in rejected for piece in row["pieces"]] == [2]
