"""The output appears whole or not at all, and takes the place of nothing but an earlier export."""

import errno
import os
import resource
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from maya_batch.errors import InputError, MayaBatchError
from maya_batch.exporting.formats.base import Writer
from maya_batch.exporting.render import Renderer
from tests.exporting.formats import ROW_FORMATS
from tests.support.beep_corpus import beep_row, files_of, write_corpus

KILLED_HALFWAY = """
import os, signal, sys
from maya_batch.exporting import export
from maya_batch.exporting.formats.base import Writer
add = Writer.add
Writer.add = lambda self, sample: (add(self, sample), os.kill(os.getpid(), signal.SIGKILL))
export(sys.argv[1], format="nemo", output=sys.argv[2])
"""


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.mark.parametrize("format", ROW_FORMATS)
def test_an_export_is_replaced_only_when_asked_and_untouched(plain, exported, out, format):
    exported(plain, format=format, output=out)
    with pytest.raises(InputError, match="Add --overwrite"):
        exported(plain, format=format, output=out)
    (out / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="did not write"):
        exported(plain, output=out, overwrite=True)
    (out / "notes.txt").rename(out / ".DS_Store")
    exported(plain, format="webdataset", output=out, overwrite=True)
    assert set(files_of(out)) == {".export.json", "README.md", "shard-000000.tar"}


def test_an_edited_export_is_not_replaced(plain, exported, out):
    exported(plain, format="ljspeech", output=out)
    (out / "metadata.csv").write_text("corrected by hand")
    with pytest.raises(InputError, match="left alone"):
        exported(plain, output=out, overwrite=True)


@pytest.mark.parametrize(
    "names",
    [["README.md"], [".export.json"], ["cuts.000000.jsonl.gz", "recording.000000.tar"], ["a/b"]],
)
def test_someone_elses_folder_is_left_alone(plain, exported, out, names):
    for name in names:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_text("[1, 2, 3]")
    with pytest.raises(InputError, match="left alone"):
        exported(plain, format="lhotse", output=out, overwrite=True)
    assert files_of(out) == dict.fromkeys(names, b"[1, 2, 3]")


def test_the_corpus_a_file_and_the_working_folder_are_refused(plain, exported, out, monkeypatch):
    out.mkdir()
    (out.parent / "file").touch()
    monkeypatch.chdir(out)
    for output, message in [
        (plain, "left alone"),
        (plain / ".." / plain.name / ".state", "corpus's own"),
        (out.parent / "file", "is a file"),
        (plain / "data" / "new", "corpus's own"),
        ("two\nlines", "plain text on one line"),
        (".", "folder that you are in"),
    ]:
        with pytest.raises(InputError, match=message):
            exported(plain, output=output, overwrite=True)


def test_a_link_to_an_empty_folder_is_followed(plain, exported, out, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    out.symlink_to("elsewhere")
    exported(plain, output=out)
    assert out.is_symlink() and (tmp_path / "elsewhere" / "manifest.json").exists()


@pytest.mark.parametrize("format", ROW_FORMATS)
@pytest.mark.parametrize(
    ("fault", "raised"),
    [(OSError(errno.ENOSPC, "No space"), MayaBatchError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failure_keeps_the_old_export(
    plain, exported, out, after_first_clip, format, fault, raised
):
    def fail():
        raise fault

    before = files_of(exported(plain, output=out).output)
    after_first_clip(fail)
    with pytest.raises(raised):
        exported(plain, format=format, output=out, overwrite=True)
    assert files_of(out) == before
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.parametrize("format", ROW_FORMATS)
def test_a_write_that_the_system_refuses_is_reported(plain, exported, out, format):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(MayaBatchError, match=r"Cannot write .*out"), ExitStack() as restore:
        restore.callback(resource.setrlimit, resource.RLIMIT_FSIZE, limits)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, limits[1]))
        exported(plain, format=format, output=out)
    assert not list(out.parent.iterdir())


def test_a_failed_last_rename_puts_the_old_export_back(plain, exported, out, monkeypatch):
    before, rename = files_of(exported(plain, output=out).output), Path.rename

    def refuse_the_new(path, target):
        if path.name == "new":
            raise OSError(errno.EIO, "Input/output error")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", refuse_the_new)
    with pytest.raises(MayaBatchError, match="Input/output error"):
        exported(plain, format="kaldi", output=out, overwrite=True)
    assert files_of(out) == before


def test_a_killed_export_shows_nothing_and_the_next_clears_up(plain, exported, out):
    killed = subprocess.run([sys.executable, "-c", KILLED_HALFWAY, plain, out], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert not out.exists() and files_of(out.parent)
    exported(plain, output=out)
    assert list(out.parent.iterdir()) == [out]


def test_of_two_exports_to_one_folder_the_first_to_end_stays(
    plain, exported, out, after_first_clip
):
    after_first_clip(lambda: exported(plain, format="ljspeech", output=out))
    with pytest.raises(InputError, match="an export here already"):
        exported(plain, output=out)
    assert len(list((out / "wavs").iterdir())) == 12
    assert list(out.parent.iterdir()) == [out]


def test_rendering_never_runs_far_ahead_of_writing(exported, tmp_path, monkeypatch):
    corpus = write_corpus(tmp_path / "corpus", [beep_row(str(n), "One") for n in range(60)])
    render, add, rendered, ahead = Renderer.render, Writer.add, [], []
    monkeypatch.setattr(Renderer, "render", lambda *args: rendered.append(1) or render(*args))
    monkeypatch.setattr(
        Writer, "add", lambda *args: ahead.append(len(rendered) - len(ahead)) or add(*args)
    )
    exported(corpus, threads=2)
    assert len(ahead) == 60 and max(ahead) <= 4


def test_every_file_is_synced_but_a_macs_drive_is_flushed_only_for_folders(
    plain, exported, monkeypatch
):
    synced, flushed = set(), []
    monkeypatch.setattr("os.fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    monkeypatch.setattr("maya_batch.corpus.staging.sync", flushed.append)
    files = [path for path in exported(plain).output.rglob("*") if path.is_file()]
    assert synced == {path.stat().st_ino for path in files}
    assert [path.name for path in flushed[:-1]] == ["000000", "audio", "new"]
