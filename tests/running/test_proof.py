"""The first run of the official release on a device proves it."""

import shutil

import pytest

import maya_batch
from maya_batch.corpus.reader import open_corpus
from maya_batch.engines import DEFAULT_MODEL, hub, maya
from maya_batch.errors import CheckError
from tests.support.lookalike import stand_in_likelihood, without_device_test, write_lookalike
from tests.support.runs import by_id, make, write_rows


@pytest.fixture
def folder(release, tmp_path):
    return write_lookalike(release, tmp_path / "release")


@pytest.fixture
def run(manifest, folder, codec, tmp_path, monkeypatch):
    """Makes a row in the folder `name`, and returns the lines of its card's proof."""
    monkeypatch.setenv("MAYA_BATCH_CACHE", str(tmp_path / "cache"))
    without_device_test(monkeypatch)
    write_rows(manifest, 1)

    def run(name, precision="fp32", **flags):
        small = {
            "codec": codec,
            "max_frames": 1,
            "checks": False,
            "batch_size": 1,
            "voice": "plain",
        }
        make(manifest, tmp_path / name, model=folder, precision=precision, **small, **flags)
        assert len(by_id(tmp_path / name)) == 1
        card = (tmp_path / name / "README.md").read_text()
        return card.partition("## Proof\n\n")[2].partition("\n\n")[0].splitlines()

    return run


def test_it_is_proved_once_for_a_precision_and_every_card_says_so(
    run, release, monkeypatch, tmp_path
):
    asked = stand_in_likelihood(monkeypatch, release, 1.12, 3.9)
    [line] = run("first")
    assert " in fp32: 6 checks passed" in line and "cb0: NLL 1.12, expected 1.11" in line
    assert run("second") == [line] and len(asked) == 1
    [other] = run("third", precision="bf16")
    assert "Proved" in other and " in bf16" in other and len(asked) == 2

    shutil.rmtree(tmp_path / "first" / ".state")  # a downloaded copy
    maya_batch.merge([tmp_path / "first", tmp_path / "third"], output=tmp_path / "joined")
    assert len(open_corpus(tmp_path / "joined").state.proofs) == 2


def test_a_result_that_is_merely_off_is_a_warning(run, release, monkeypatch, capsys):
    stand_in_likelihood(monkeypatch, release, 1.88, 3.9)
    [line] = run("off", progress=True)
    assert "Warning: 1 of 6 checks did not pass" in line and "NLL 1.88" in line
    assert capsys.readouterr().err.count("NLL 1.88") == 1


def test_random_weights_stop_the_run_every_time_unless_the_user_insists(run, tmp_path):
    for _ in range(2):
        with pytest.raises(CheckError, match=r"(?s)near chance.*cb0: NLL.*--no-proof"):
            run("stopped")
    assert not list(tmp_path.glob("stopped/*/*.parquet"))
    [line] = run("stopped", proof=False)
    assert "Not proved" in line


def test_a_check_that_breaks_down_costs_no_job_and_is_made_again(run, release, monkeypatch):
    def device_test(options):
        raise KeyError("tile")
        yield

    stand_in_likelihood(monkeypatch, release, 1.11, 3.9)
    with monkeypatch.context() as patch:
        patch.setattr(maya, "device_test", device_test)
        assert "a check broke down: KeyError" in run("first")[0]
    assert "Proved" in run("second")[0]


@pytest.mark.parametrize("content", [None, "version https://git-lfs.github.com/spec/v1"])
def test_a_copy_without_its_sample_runs_and_says_so(run, release, folder, monkeypatch, content):
    stand_in_likelihood(monkeypatch, release, 1.11, 3.9)
    sample = folder / "samples" / "hi_ritvik.wav"
    sample.write_text(content) if content else sample.unlink()
    assert "samples/hi_ritvik.wav is missing or cannot be read" in run("unproved")[0]


def test_only_a_release_with_the_published_voices_is_proved(release, folder):
    assert maya.needs_proof(DEFAULT_MODEL) and maya.needs_proof(str(folder))
    assert not maya.needs_proof(str(release))


def test_the_sample_is_asked_for_at_the_commit_that_is_cached(folder, monkeypatch):
    asked = []
    monkeypatch.setattr(hub, "cached", lambda _, names, *rest: folder if names[1:] else None)
    monkeypatch.setattr(hub, "_download", lambda *call: asked.append(call[:3]) or folder)
    maya.release.sample("someone/tuned@main")
    assert asked == [("someone/tuned", ["samples/hi_ritvik.wav"], folder.name)]
