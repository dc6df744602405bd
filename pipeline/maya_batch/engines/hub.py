"""Model files from a folder or the Hugging Face hub, the local cache first."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from maya_batch.errors import InputError, ModelError

_SAMPLE_BYTES = 1 << 16
_SAMPLES = 256


@dataclass(frozen=True)
class ModelFiles:
    """A folder holding a model, and its commit when it came from the hub."""

    folder: Path
    commit: str | None


def fetch(
    source: str,
    patterns: Sequence[str],
    *,
    revision: str | None = None,
    ways_on: str = "",
) -> ModelFiles:
    """Find `source`, a folder or `OWNER/NAME[@REVISION]`, downloading only what is not cached.

    `patterns` are globs, each of which must match a file for a cached copy to count as whole.
    `ways_on` closes the error message when the download fails.
    """
    folder = Path(source).expanduser()
    if folder.is_dir():
        return ModelFiles(folder, None)
    repo, _, asked = source.partition("@")
    if repo.count("/") != 1 or repo.startswith((".", "/", "~")):
        raise InputError(f"{source}: no such folder. Give a model folder or a hub id, OWNER/NAME.")
    revision = asked or revision
    found = cached(repo, patterns, revision) or _download(repo, patterns, revision, ways_on)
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


def _download(repo: str, patterns: Sequence[str], revision: str | None, ways_on: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(repo, revision=revision, allow_patterns=list(patterns)))
    except Exception as error:  # the client raises its own, its HTTP library's and OS errors
        cause = error.__cause__ or error
        reason = (str(cause).strip() or type(cause).__name__).splitlines()[0]
        reason = reason.removesuffix(": None.")  # the client's words for a refusal with no text
        raise ModelError(f"Cannot download {repo}: {reason}\n{ways_on}".strip()) from error


def fingerprint(files: Iterable[Path]) -> str:
    """A digest that tells one model from another, wherever its files lie.

    It covers small files whole, and large ones by their size and 256 evenly spaced blocks, so
    that gigabytes of weights cost milliseconds.
    """
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            digest.update(f"{size}:".encode())
            for start in range(0, size, max(_SAMPLE_BYTES, size // _SAMPLES)):
                file.seek(start)
                digest.update(file.read(_SAMPLE_BYTES))
    return f"sha256:{digest.hexdigest()[:24]}"
