"""A manifest, a clip or a folder that changes between runs."""

import shutil

import numpy as np
import pytest
import soundfile

from maya_batch.corpus.reader import open_corpus
from maya_batch.corpus.verify import verify
from maya_batch.errors import InputError, MayaBatchError
from tests.support.runs import by_id, make, sentence, snapshot, sounds, visible_rows, write_rows

SHARDS = "[dr]*/*.parquet"


def rows(*numbers):
    return [{"id": f"r{number}", "text": sentence(number)} for number in numbers]


def test_added_rows_are_made_without_touching_finished_shards(manifest, out, journal, unbroken):
    make(manifest, out)
    before = snapshot(out, SHARDS)
    journal.clear()
    make(write_rows(manifest, rows(20, *range(9, -1, -1), 21)), out)
    assert before.items() < snapshot(out, SHARDS).items()
    assert sorted(journal.spoken()) == sorted([sentence(20), sentence(21)])
    assert sounds(out) == unbroken(manifest)


def test_a_higher_limit_adds_rows_and_a_lower_one_drops_none_unasked(manifest, out, unbroken):
    make(manifest, out, limit=4)
    assert make(manifest, out, limit=8).made.rows == 4
    with pytest.raises(InputError, match="6 rows removed"):
        make(manifest, out, limit=2)
    make(manifest, out)
    assert sounds(out) == unbroken(manifest)


def test_changed_and_removed_rows_are_reported_and_redone_on_request(
    manifest, out, journal, unbroken
):
    make(manifest, out, keep_codes=True)
    before, old = snapshot(out), by_id(out)
    write_rows(manifest, rows(0, 1, 2, 3, 4, 5, 6, 8), r4="A new text for this row.")
    with pytest.raises(InputError, match=r"(?s)changed: r4.*removed: r7, r9.*--redo-changed"):
        make(manifest, out, keep_codes=True)
    assert snapshot(out) == before
    journal.clear()
    make(manifest, out, keep_codes=True, redo_changed=True)
    assert journal.spoken() == ["A new text for this row."]
    assert list(by_id(out)) == ["r0", "r1", "r2", "r3", "r4", "r5", "r6", "r8"]
    assert all(row == old[row_id] for row_id, row in by_id(out).items() if row_id != "r4")
    assert sounds(out) == unbroken(manifest)
    assert list(verify(open_corpus(out))) == []
    assert make(manifest, out, keep_codes=True).made.rows == 0


def test_a_row_that_is_not_yet_made_can_simply_change(manifest, out, unbroken):
    make(manifest, out, part="1/4")
    make(write_rows(manifest, r4="A new text for this row."), out)
    assert sounds(out) == unbroken(manifest)
    assert "1 row changed: r4" in open_corpus(out).state.history[0]


def test_redo_rejected_gives_fresh_attempts_to_those_rows_alone(manifest, out, journal):
    write_rows(manifest, r1="Be SILENT ONCE here.", r2="Be SILENT always.", r9="Hit a CAP ONCE.")
    assert make(manifest, out, retries=0).rejected == 3
    kept = by_id(out)
    journal.clear()
    assert make(manifest, out, retries=0, redo_rejected=True).rejected == 1
    assert len(journal.spoken()) == 3
    assert list(by_id(out)) == [f"r{n}" for n in range(10) if n != 2]
    assert kept.items() <= by_id(out).items()
    assert [path.name for path in (out / "rejected").iterdir()] == ["train-00000.parquet"]
    make(manifest, out, retries=0, redo_rejected=True)
    assert by_id(out, "rejected")["r2"]["pieces"][0]["attempt"] == 2


def test_a_redo_that_is_cut_short_resumes_its_own_round(manifest, out):
    make(write_rows(manifest, r1="Be SILENT always.", r4="Be SILENT as well."), out)
    make(manifest, out, redo_rejected=True, part="1/2")
    make(manifest, out, redo_rejected=True)
    assert [row["pieces"][0]["attempt"] for row in visible_rows(out, "rejected")] == [5, 5]


def test_damage_is_not_carried_into_a_new_commit(manifest, out):
    make(write_rows(manifest, r1="Be SILENT always."), out)
    shard = out / "data" / "train-00000.parquet"
    content = bytearray(shard.read_bytes())
    content[5000] ^= 1
    shard.write_bytes(content)
    with pytest.raises(MayaBatchError, match=r"train-00000\.parquet: damaged"):
        make(manifest, out, redo_rejected=True)


def test_shards_moved_away_are_reported_and_not_made_again_unasked(manifest, out, unbroken):
    make(manifest, out, part="1/2")
    shutil.move(out / "data", out.parent / "elsewhere")
    result = make(manifest, out)
    assert result.missing == ["data/train-00000.parquet", "data/train-00002.parquet"]
    assert "--redo-missing" in result.summary()
    assert list(by_id(out)) == ["r3", "r4", "r5", "r9"]
    assert make(manifest, out, redo_missing=True).missing == []
    assert sounds(out) == unbroken(manifest)


def write_clip(path, seed):
    path.parent.mkdir(exist_ok=True)
    soundfile.write(path, np.random.default_rng(seed).normal(0, 0.1, 80_000), 16_000)
    path.with_suffix(".txt").write_text("These are the words of the clip.")


@pytest.mark.parametrize("named_by", ["folder", "row"])
def test_a_clip_may_move_but_not_change(tmp_path, out, unbroken, named_by):
    def job(home):
        if named_by == "folder":
            return write_rows(home / "rows.jsonl"), {"clips": home / "clips"}
        clone = {"ref_audio": "clips/mira.wav", "ref_text": "These are the words of the clip."}
        return write_rows(home / "rows.jsonl", [row | clone for row in rows(*range(10))]), {}

    (tmp_path / "old").mkdir()
    write_clip(tmp_path / "old" / "clips" / "mira.wav", 1)
    manifest, flags = job(tmp_path / "old")
    make(manifest, out, part="1/2", **flags)
    assert "consent" in (out / "README.md").read_text()
    home = (tmp_path / "old").rename(tmp_path / "new")
    manifest, flags = job(home)
    make(manifest, out, **flags)
    assert sounds(out) == unbroken(manifest, **flags)
    write_clip(home / "clips" / "mira.wav", 2)
    with pytest.raises(InputError, match=r"reference clip changed: clips/mira\.wav"):
        make(manifest, out, **flags)
