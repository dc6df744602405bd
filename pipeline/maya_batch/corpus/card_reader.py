"""Reads back what `card` wrote. Every release has written these lines in the same words."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from maya_batch.corpus.state import FileRecord, ModelRecord

_CODE = r"(?:`[^`]*`|``+ .* ``+)"
_MODEL = re.compile(rf"- ({_CODE}), revisions ({_CODE})\. Licence: ({_CODE})")
_SETTING = re.compile(rf"- (\w+): ({_CODE})")
_QUOTED = re.compile(rf"- ({_CODE})")
_PLAN = re.compile(r"- Plan: `(\w+)`")
_FILE = re.compile(
    r"- `((?:data|rejected)/(?:train-\d+|skipped)\.parquet)`: "
    r"([\d,]+) rows?, ([\d,]+) bytes, SHA-256 `([0-9a-f]{64})`"
)
_OF_THE_DEVICE = ("device", "batch_size", "memory_gb")


@dataclass(frozen=True)
class CardFacts:
    """What a card says of its corpus."""

    format: int
    sample_rate: int
    rows: int
    shards_made: int
    shards: int
    has_rejects: bool
    is_reviewed: bool
    digest: str
    plan: str | None
    """A digest that the parts of one job share."""
    cloned: bool
    models: tuple[ModelRecord, ...]
    settings: dict[str, Any]
    history: tuple[str, ...]
    proofs: tuple[str, ...]
    files: dict[str, FileRecord] | None
    """By name. None in the card of a release that listed no files."""


def read_card(path: Path) -> CardFacts | None:
    """The facts in the card at `path`, or None where there is no card of ours."""
    with suppress(OSError, ValueError):
        return _parse(path.read_text("utf-8-sig"))
    return None


def _parse(text: str) -> CardFacts:
    parts = re.split(r"^## (.*?) *$", text, flags=re.MULTILINE)
    sections = dict(zip(parts[1::2], parts[2::2], strict=True))
    figures = sections.get("Figures", "")

    def found(pattern: re.Pattern[str], section: str) -> list[tuple[str, ...]]:
        lines = sections.get(section, "").split("\n")
        return [match.groups() for line in lines if (match := pattern.fullmatch(line.rstrip()))]

    files = {
        name: FileRecord(_whole(rows), _whole(size), sha256)
        for name, rows, size, sha256 in found(_FILE, "Files")
    }
    return CardFacts(
        format=_whole(_first(r"^- Corpus format: (\d+)", figures)),
        sample_rate=_whole(_first(r"^- Audio: .* at ([\d,]+) Hz", figures)),
        rows=_whole(_first(r"^- Rows kept: ([\d,]+), ", figures)),
        shards_made=_whole(_first(r"^- Shards made: ([\d,]+) of", figures)),
        shards=_whole(_first(r"^- Shards made: [\d,]+ of ([\d,]+)", figures)),
        has_rejects="config_name: rejected" in parts[0],
        is_reviewed="- Rows decided in review: " in figures,
        digest=_first(r"Shard digest (\w+)", parts[0]),
        plan=next((digest for (digest,) in found(_PLAN, "Figures")), None),
        cloned="Some voices are cloned" in parts[0],
        models=tuple(
            ModelRecord(_text(name), _text(licence), json.loads(_text(revisions)), 0.0)
            for name, revisions, licence in found(_MODEL, "Models and licences")
        ),
        settings={
            key: _value(code)
            for key, code in found(_SETTING, "Settings")
            if key not in _OF_THE_DEVICE
        },
        history=tuple(_text(code) for (code,) in found(_QUOTED, "Changes")),
        proofs=tuple(_text(code) for (code,) in found(_QUOTED, "Proof")),
        files=files if "Files" in sections else None,
    )


def _first(pattern: str, text: str) -> str:
    if match := re.search(pattern, text, re.MULTILINE):
        return match[1]
    raise ValueError(f"no line matches {pattern}")


def _whole(figure: str) -> int:
    return int(figure.replace(",", ""))


def _text(code: str) -> str:
    inside = code.strip("`")
    return inside[1:-1] if code.startswith("`` ") or code.startswith("```") else inside


def _value(code: str) -> Any:
    with suppress(ValueError):
        return json.loads(_text(code))
    return _text(code)
