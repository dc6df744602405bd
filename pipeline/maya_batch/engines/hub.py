"""Model files from a folder or the Hugging Face hub, the local cache first."""

import functools
import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from maya_batch.engines.disk_cache import cache_home, cached_bytes
from maya_batch.errors import InputError, ModelError

_SAMPLE_BYTES = 1 << 16
_SAMPLES = 256


@dataclass(frozen=True)
class ModelFiles:
    """A folder holding a model, and its commit when it came from the hub."""

    folder: Path
    commit: str | None

    def revision(self, files: Iterable[Path]) -> str:
        """The commit, or for a local folder the `fingerprint` of these files of it."""
        return self.commit or fingerprint(files)


def fetch(
    source: str,
    patterns: Sequence[str],
    *,
    revision: str | None = None,
    advice: str = "",
    ways_on: str = "",
) -> ModelFiles:
    """Find `source`, a folder or `OWNER/NAME[@REVISION]`, downloading only what is not cached.

    `patterns` are globs, each of which must match a file for a cached copy to count as whole.
    `advice`, or `ways_on` by its older name, closes the error message when the download fails.
    """
    folder = Path(source).expanduser()
    if folder.is_dir():
        return ModelFiles(folder, None)
    repo, _, asked = source.partition("@")
    if repo.count("/") != 1 or repo.startswith((".", "/", "~")):
        raise InputError(f"{source}: no such folder. Give a model folder or a hub id, OWNER/NAME.")
    revision = asked or revision
    found = cached(repo, patterns, revision) or _download(
        repo, patterns, revision, advice or ways_on
    )
    return ModelFiles(found, found.name)


def cached(repo: str, patterns: Sequence[str], revision: str | None = None) -> Path | None:
    """The cached snapshot of `repo`, if it has a file for each pattern. Uses no network."""
    from huggingface_hub import snapshot_download

    try:
        folder = Path(
            snapshot_download(
                repo, revision=revision, allow_patterns=list(patterns), local_files_only=True
            )
        )
    except (OSError, ValueError):
        return None
    return folder if all(any(folder.glob(pattern)) for pattern in patterns) else None


def _download(repo: str, patterns: Sequence[str], revision: str | None, advice: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(repo, revision=revision, allow_patterns=list(patterns)))
    except Exception as error:  # the client raises its own, its HTTP library's and OS errors
        cause = error.__cause__ or error
        reason = (str(cause).strip() or type(cause).__name__).splitlines()[0]
        reason = reason.removesuffix(": None.")  # the client's words for a refusal with no text
        raise ModelError(f"Cannot download {repo}: {reason}\n{advice}".strip()) from error


def fingerprint(files: Iterable[Path]) -> str:
    """A digest of every byte of `files`, wherever they lie.

    It is `sha256:SAMPLED`, or `sha256:SAMPLED+WHOLE` if a file is too large for the samples to
    cover it. Early corpora recorded only the first half, which `same_revision` still matches.
    A large file is read again only when its size or its times change.
    """
    sampled, whole = hashlib.sha256(), []
    for path in files:
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            stride = max(_SAMPLE_BYTES, status.st_size // _SAMPLES)
            sampled.update(f"{status.st_size}:".encode())
            for start in range(0, status.st_size, stride):
                file.seek(start)
                sampled.update(file.read(_SAMPLE_BYTES))
        if stride > _SAMPLE_BYTES:
            # With ctime, since copying tools put the modification time back.
            stamp = status.st_size, status.st_mtime_ns, status.st_ctime_ns
            whole.append(_file_digest(path.resolve(), stamp))
    revision = f"sha256:{sampled.hexdigest()[:24]}"
    return f"{revision}+{hashlib.sha256(b''.join(whole)).hexdigest()[:24]}" if whole else revision


@functools.cache
def _file_digest(path: Path, stamp: tuple[int, ...]) -> bytes:
    def compute() -> bytes:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()

    return cached_bytes(cache_home() / "digests", ascii((str(path), stamp)), compute)
