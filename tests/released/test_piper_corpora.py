"""Half-made corpora of a many-speaker Piper voice, from before voice lists. Never remake them.

Every row has the same text and seed, so a new row must sound like the stored one.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from maya_batch.corpus.audio import decode
from maya_batch.corpus.reader import open_corpus
from tests.support.runs import by_id, invoke, snapshot


@pytest.mark.parametrize("corpus", ["format-1", "format-2"])
def test_the_same_command_resumes_with_the_first_speaker(tmp_path, monkeypatch, corpus):
    pytest.importorskip("piper")
    home = shutil.copytree(Path(__file__).parents[1] / "data" / "corpus-piper", tmp_path / "moved")
    monkeypatch.chdir(home)
    out = home / corpus
    before, (stored,) = snapshot(out, "*/train-*"), by_id(out).values()
    with Path("rows.jsonl").open("a") as manifest:
        manifest.write(json.dumps({"id": "new", "text": "Yes.", "lang": "en", "seed": 7}) + "\n")

    result = invoke("run", "rows.jsonl", "-o", out, "--model", "piper:many.onnx", "--shard-size", 1)

    assert result.exit_code == 0, result.stderr
    assert open_corpus(out).state.history == ("After 1 shard: 1 row added",)
    assert before.items() < snapshot(out, "*/train-*").items()
    rows = by_id(out)
    assert rows.keys() == {"r0", "r1", "new"}
    for row in rows.values():
        assert (row["voice"], row["model"]) == ("many", "piper:many.onnx")
        audio, wanted = (decode(each["audio"]["bytes"])[0] for each in (row, stored))
        np.testing.assert_allclose(audio, wanted, atol=1e-3)  # sines differ by processor
