"""A half-made corpus of format 2, with a lexicon, a locale and a spoken column. Never remake it."""

import shutil
from pathlib import Path

from maya_batch.corpus.reader import open_corpus
from maya_batch.corpus.verify import verify
from tests.support.runs import by_id, make, snapshot


def test_it_resumes_and_grows_with_no_row_counted_as_changed(tmp_path):
    home = shutil.copytree(Path(__file__).parents[1] / "data" / "corpus-v2", tmp_path / "moved")
    out = home / "corpus"
    before = snapshot(out, "*/train-*")
    assert (open_corpus(out).unfinished(), list(verify(open_corpus(out)))) == ([1], [])
    with (home / "rows.jsonl").open("a", encoding="utf-8") as manifest:
        manifest.write('{"id": "new", "text": "Go to Kozhikode.", "lang": "en"}\n')

    assert make(home / "job.toml", None, model=None, shard_size=None).made.rows == 3

    rows = by_id(out)
    assert before.items() < snapshot(out, "*/train-*").items()
    assert open_corpus(out).state.history == ("After 1 shard: 1 row added",)
    assert list(verify(open_corpus(out))) == []
    assert [piece["text"] for piece in rows["hindi"]["pieces"]] == [
        "लड़का ₹5,000 लेकर ज़रूर आएगा।",
        "राज ने यह राज़ 12 दिन छिपाया।",
    ]
    assert {key: rows[key]["model_text"] for key in ("mended", "us", "given", "new")} == {
        "mended": "Give five milligrams intravenously in Koricode.",
        "us": "They paid one million two hundred fifty thousand dollars.",
        "given": "Room one oh one.",
        "new": "Go to Koricode.",
    }
