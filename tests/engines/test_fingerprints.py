"""Local weights are told apart by every byte, and release 665b4e7's digests are still known."""

import hashlib
import os
import shutil

import pytest

from maya_batch import InputError
from maya_batch.corpus.reader import open_corpus
from maya_batch.engines import hub
from tests.support.runs import by_id, invoke, make

WHISTLE = "whistle:test"
# What that release gave for the `weights` below, and for their first 1,000 bytes.
SAMPLED, SMALL = "sha256:830ab8a63066fdcce6325e32", "sha256:0d6ee7a976290be9ceaae9ec"
UNSAMPLED_BYTE = 100_000


@pytest.fixture
def weights(tmp_path, monkeypatch):
    path = tmp_path / "weights.bin"
    path.write_bytes(hashlib.shake_128(b"weights").digest(40_000_000))
    monkeypatch.setenv("WHISTLE_WEIGHTS", str(path))
    return path


def flip_a_byte(path):
    """Change one byte that no sample covers, leaving the size and the modification time."""
    before = path.stat()
    with path.open("r+b") as file:
        byte = os.pread(file.fileno(), 1, UNSAMPLED_BYTE)
        os.pwrite(file.fileno(), bytes([byte[0] ^ 1]), UNSAMPLED_BYTE)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def as_first_released(manifest, folder, part):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hub, "fingerprint", lambda _: SAMPLED)
        return make(manifest, folder, model=WHISTLE, part=part).output


def revision(folder):
    return open_corpus(folder).state.models[0].revisions["model"]


def test_a_fingerprint_follows_the_bytes_and_not_the_place(weights, tmp_path):
    first = hub.fingerprint([weights])
    assert first.startswith(f"{SAMPLED}+")
    assert hub.fingerprint([shutil.copyfile(weights, tmp_path / "copy")]) == first
    flip_a_byte(weights)
    assert hub.fingerprint([weights]).startswith(f"{SAMPLED}+")
    assert hub.fingerprint([weights]) != first
    os.truncate(weights, 1000)
    assert hub.fingerprint([weights]) == SMALL


def test_a_large_file_is_read_whole_once_until_it_changes(weights, monkeypatch):
    reads, file_digest = [], hashlib.file_digest
    monkeypatch.setattr(hashlib, "file_digest", lambda *a: reads.append(a) or file_digest(*a))
    first = hub.fingerprint([weights])
    hub._file_digest.cache_clear()  # as in another process
    assert (hub.fingerprint([weights]), len(reads)) == (first, 1)
    os.utime(weights, (1, 1))
    assert (hub.fingerprint([weights]), len(reads)) == (first, 2)


def test_a_cache_that_cannot_be_written_changes_nothing(weights, monkeypatch):
    first = hub.fingerprint([weights])
    hub._file_digest.cache_clear()
    monkeypatch.setenv("MAYA_BATCH_CACHE", str(weights))
    assert hub.fingerprint([weights]) == first


def test_one_changed_byte_of_a_maya_release_is_refused(release, codec, manifest, out, tmp_path):
    model = shutil.copytree(release, tmp_path / "release")
    flags = {"model": model, "codec": codec, "max_frames": 1, "checks": False, "memory_gb": 2}
    make(manifest, out, part="1/4", **flags)
    flip_a_byte(max(model.glob("*.safetensors"), key=lambda path: path.stat().st_size))
    with pytest.raises(InputError, match="model: revision was"):
        make(manifest, out, **flags)


def test_an_early_corpus_resumes_and_is_then_bound_to_every_byte(weights, manifest, out):
    as_first_released(manifest, out, "1/4")
    assert invoke("verify", out, "--replay", 1).exit_code == 0
    assert revision(out) == SAMPLED
    make(manifest, out, model=WHISTLE, part="2/4")
    assert (len(by_id(out)), revision(out)) == (6, hub.fingerprint([weights]))
    flip_a_byte(weights)
    with pytest.raises(InputError, match="model: revision was"):
        make(manifest, out, model=WHISTLE)


def test_an_early_corpus_still_refuses_weights_whose_samples_differ(weights, manifest, out):
    as_first_released(manifest, out, "1/4")
    os.truncate(weights, 30_000_000)
    with pytest.raises(InputError, match=f"model: revision was {SAMPLED}, now"):
        make(manifest, out, model=WHISTLE)


def test_early_and_later_parts_merge_only_if_their_weights_agree(weights, manifest, tmp_path):
    early = as_first_released(manifest, tmp_path / "early", "1/3")
    later = make(manifest, tmp_path / "later", model=WHISTLE, part="2/3").output
    assert invoke("merge", early, later, "-o", tmp_path / "both").exit_code == 0
    assert open_corpus(tmp_path / "both").unfinished() == [2]
    assert revision(tmp_path / "both") == revision(later) != SAMPLED

    flip_a_byte(weights)
    other = make(manifest, tmp_path / "other", model=WHISTLE, part="3/3").output
    invoke("merge", early, later, other, "-o", tmp_path / "all")
    assert len(open_corpus(tmp_path / "all").state.models) == 2
