"""Compares the revisions of weights, including those that early corpora recorded."""

import re

_WHOLE_DIGEST = re.compile(r"(?<=[0-9a-f]{24})\+[0-9a-f]{24}")
"""The half of an `engines.hub.fingerprint` that covers large files whole."""


def same_revision(one: str | None, other: str | None) -> bool:
    """Whether two revisions are equal, or one is the other as sampled from large files."""
    if isinstance(one, str) and isinstance(other, str):
        shorter, longer = sorted((one, other), key=len)
        return shorter in (longer, _WHOLE_DIGEST.sub("", longer))
    return one == other
