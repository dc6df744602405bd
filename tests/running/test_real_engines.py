"""The promises of a run, with models that are not made for testing."""

import pytest

from maya_batch.corpus.audio import decode
from maya_batch.errors import ModelError
from tests.support.runs import by_id, finish, make, sentence, sounds, started, wait_for, write_rows


@pytest.fixture(params=["maya", "piper"])
def flags(request):
    if request.param == "maya":
        folders = {"model": "release", "codec": "codec"}
        paths = {flag: str(request.getfixturevalue(name)) for flag, name in folders.items()}
        return paths | {"max_frames": 4, "checks": False, "memory_gb": 2, "keep_codes": True}
    pytest.importorskip("piper")
    from maya_batch.engines import family
    from maya_batch.engines.base import EngineOptions

    model = "piper:en_US-ljspeech-medium"
    try:
        family(model).prepare(EngineOptions(model))
    except ModelError as error:
        pytest.skip(f"no Piper voice: {error}")
    return {"model": model}


def test_neither_a_kill_nor_another_order_of_rows_changes_a_row(tmp_path, out, flags, unbroken):
    rows = [{"id": f"r{number}", "text": sentence(number)} for number in range(5)]
    manifest = write_rows(tmp_path / "rows.jsonl", rows[:4])
    typed = [
        {"True": "--{}", "False": "--no-{}"}.get(str(value), "--{}={}").format(
            name.replace("_", "-"), value
        )
        for name, value in flags.items()
    ]
    with started(manifest, out, *typed, "--shard-size", 2) as run:
        wait_for(lambda: (out / "data/train-00000.parquet").exists() or run.poll() is not None)
        run.kill()
        finish(run)
    assert by_id(out)
    make(manifest, out, shard_size=2, **flags)
    assert len(by_id(out)) == 4
    assert sounds(out) == unbroken(manifest, shard_size=2, **flags)

    make(write_rows(manifest, rows[::-1]), tmp_path / "reordered", **flags)
    reordered = by_id(tmp_path / "reordered")
    for row_id, row in by_id(out).items():
        other = reordered[row_id]
        assert all(row[column] == other[column] for column in ("seed", "voice", "codes"))
        ours, theirs = (decode(each["audio"]["bytes"])[0] for each in (row, other))
        assert abs(ours - theirs).max() <= 2**-15  # in other company, BLAS may round otherwise
