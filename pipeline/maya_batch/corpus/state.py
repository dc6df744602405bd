"""`.state/corpus.json`: what a corpus is made with, and which rows each shard holds."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from maya_batch.corpus.files import write_json
from maya_batch.corpus.layout import CorpusLayout
from maya_batch.corpus.schema import FORMAT_VERSION
from maya_batch.errors import InputError


@dataclass(frozen=True)
class FileRecord:
    """The rows, size and digest of a parquet file as it was written."""

    rows: int
    size: int
    sha256: str


@dataclass(frozen=True)
class PlanSpan:
    """One shard's rows in the frozen plan: a range of bytes in a file that never changes."""

    file: str
    offset: int
    size: int
    rows: int
    expected_seconds: float
    digest: str
    """Of the rows as the manifest gave them, and so equal on every machine."""


@dataclass(frozen=True)
class ReferenceFile:
    """A reference clip's digest. Its size and time save reading it again at each resume."""

    sha256: str
    size: int
    modified_ns: int


@dataclass(frozen=True)
class Plan:
    """The manifest as it was last read."""

    source: str | None
    """A digest of the manifest and of the settings that select its rows."""
    shards: tuple[PlanSpan, ...]
    expected_bytes: int = 0
    clips: Mapping[str, ReferenceFile] = field(default_factory=dict)
    """By path."""
    skipped: FileRecord | None = None


@dataclass(frozen=True)
class ModelRecord:
    """A model that made rows of the corpus."""

    name: str
    licence: str
    revisions: Mapping[str, str]
    frame_seconds: float


@dataclass(frozen=True)
class DeviceSettings:
    """The device, batch size and memory limit, which may change between runs."""

    device: str
    batch_size: int
    batch_size_given: bool
    memory_gb: float | None


@dataclass(frozen=True)
class State:
    """All that is known of a corpus before its first shard."""

    sample_rate: int
    models: tuple[ModelRecord, ...]
    settings: Mapping[str, Any]
    """Those that decide the rows and their audio, by their names in a job file."""
    plan: Plan
    work: DeviceSettings | None
    """None in a join of several corpora, which no run can add to."""
    cloned: bool = False
    redo_round: int = 0
    """How many times `--redo-rejected` has been asked for."""
    history: tuple[str, ...] = ()
    format: int = FORMAT_VERSION
    """That of every shard, those not yet made included."""
    curated_max_cer: float | None = None
    """The limit that `curate` last applied. Later rows are held to it, and not to the job's."""
    hours: Mapping[str, float] = field(default_factory=dict)
    """The last run's `--hours`."""
    more_rounds: bool = False
    """Whether that run has yet to add rows, or to find that it need not."""
    proofs: tuple[str, ...] = ()
    """What `doctor`'s checks found on each device, in a line."""


def save_state(layout: CorpusLayout, state: State) -> None:
    """Replace the stored state, atomically."""
    write_json(layout.state, {"format": state.format, **asdict(state)}, layout.staging)


def load_state(layout: CorpusLayout) -> State:
    """The stored state of a corpus, or an error that says why there is none."""
    try:
        stored = json.loads(layout.state.read_bytes())
        check_format(layout, stored["format"])
        return _parse(stored)
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(
            f"{layout.root} is not a corpus: it has no .state/corpus.json. "
            "Give the folder that `maya-batch run` wrote, or a copy with its README.md."
        ) from None
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{layout.state} cannot be read ({error}). Restore it from a copy. "
            "The shards in data/ open without it."
        ) from error


def check_format(layout: CorpusLayout, version: int) -> None:
    """Refuse a corpus that a later release wrote."""
    if version > FORMAT_VERSION:
        raise InputError(
            f"{layout.root} has corpus format {version}, and this maya-batch reads up to "
            f"{FORMAT_VERSION}. Install a newer maya-batch."
        )


def _parse(stored: dict[str, Any]) -> State:
    plan = stored["plan"]
    return State(
        sample_rate=stored["sample_rate"],
        models=tuple(ModelRecord(**model) for model in stored["models"]),
        settings=stored["settings"],
        plan=Plan(
            source=plan["source"],
            shards=tuple(PlanSpan(**span) for span in plan["shards"]),
            expected_bytes=plan["expected_bytes"],
            clips={path: ReferenceFile(**clip) for path, clip in plan["clips"].items()},
            skipped=plan["skipped"] and FileRecord(**plan["skipped"]),
        ),
        work=stored["work"] and DeviceSettings(**stored["work"]),
        cloned=stored["cloned"],
        redo_round=stored["redo_round"],
        history=tuple(stored["history"]),
        format=stored["format"],
        curated_max_cer=stored.get("curated_max_cer"),
        hours=stored.get("hours", {}),
        more_rounds=stored.get("more_rounds", False),
        proofs=tuple(stored.get("proofs", ())),
    )
