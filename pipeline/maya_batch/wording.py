"""Phrases for messages that quote what a user typed."""

import difflib
from collections.abc import Iterable


def printable(text: str) -> str:
    """`text` on one line, with nothing in it that a terminal would obey."""
    return "".join(
        char if char.isprintable() or char in "\u200c\u200d" else ascii(char)[1:-1] for char in text
    )


def quoted(value: object, width: int = 60) -> str:
    """`value` in quotes, shortened to `width` characters and safe to print."""
    text = str(value)
    return f"'{printable(text[:width])}{'…' if len(text) > width else ''}'"


def listed(names: Iterable[str], limit: int = 24) -> str:
    """The first of `names`, joined with commas."""
    names = list(names)
    shown = ", ".join(printable(name[:60]) for name in names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def counted(count: int, noun: str) -> str:
    """`1 row`, `2,000 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_bytes(count: float) -> str:
    """A number of bytes, as `12.5 MB` or `3.0 GB`."""
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"


def format_duration(seconds: float) -> str:
    """A length of time, as `12.5 s`, `3.0 min` or `1,200.0 h`."""
    if seconds < 60:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 3600 else f"{seconds / 3600:,.1f} h"


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """A sentence offering the nearest known name, with a space before it; empty if none is near."""
    by_folded = {name.casefold(): name for name in known}
    near = difflib.get_close_matches(typed[:100].casefold(), by_folded, n=1)
    return f" Did you mean {printable(by_folded[near[0]])}?" if near else ""
