"""Fixtures for tests that run jobs. A folder's conftest.py imports them."""

import pytest

from tests.support.runs import ToneJournal, make, sounds, write_rows

__all__ = ["journal", "manifest", "out", "unbroken"]


@pytest.fixture
def manifest(tmp_path):
    """Ten rows, `r0` to `r9`."""
    return write_rows(tmp_path / "rows.jsonl")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "corpus"


@pytest.fixture
def journal(tmp_path, monkeypatch):
    monkeypatch.setenv("TONE_JOURNAL", str(tmp_path / "journal"))
    return ToneJournal(tmp_path / "journal")


@pytest.fixture
def unbroken(tmp_path_factory, monkeypatch):
    """The `sounds` of a job that is run once, by one worker, with nothing going wrong."""

    def run(manifest, **flags):
        folder = tmp_path_factory.mktemp("unbroken")
        with monkeypatch.context() as patch:
            patch.delenv("TONE_JOURNAL", raising=False)
            make(manifest, folder, **flags)
        return sounds(folder)

    return run
