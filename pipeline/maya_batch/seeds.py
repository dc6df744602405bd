"""Where every random draw starts. Stored corpora depend on these formulas: never change them."""

import hashlib
import json

STREAM_MODULUS = 2**31 - 1


def stable_hash(*parts: str | int) -> int:
    """A 63-bit number that depends on `parts` alone, on every machine and Python version."""
    digest = hashlib.blake2b(json.dumps(parts).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "big") >> 1


def row_seed(job_seed: int, row_id: str, take: int = 0) -> int:
    """The seed of a row that sets none. 31 bits, so spreadsheets and JSON readers keep it exact."""
    return stable_hash("row", job_seed, row_id, take) % STREAM_MODULUS


def piece_seed(seed: int, index: int, attempt: int = 0) -> int:
    """The seed of a row's piece. A first attempt uses Maya's published stream formula."""
    if attempt:
        return stable_hash("retry", seed, index, attempt) % STREAM_MODULUS
    return (seed * 1_000_003 + index * 7_919) % STREAM_MODULUS
