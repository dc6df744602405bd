"""Writes the dataset card, README.md, which people and `datasets` read first."""

import json
import re
from collections.abc import Iterable
from typing import Any

import yaml

from maya_batch.corpus.files import write_text
from maya_batch.corpus.frozen import digest_of
from maya_batch.corpus.layout import KEPT, REJECTED, CorpusLayout
from maya_batch.corpus.locks import lock
from maya_batch.corpus.reader import Corpus
from maya_batch.corpus.receipts import Ledger
from maya_batch.corpus.state import load_state
from maya_batch.corpus.tally import commonest_first
from maya_batch.wording import printable

SYNTHETIC_NOTICE = (
    "This is synthetic speech, made by a text-to-speech model. No person said these words. "
    "Say so wherever you share it."
)
CONSENT_NOTICE = (
    "Some voices are cloned from recordings. Making or sharing them needs the consent of the "
    "people recorded."
)


def refresh_card(layout: CorpusLayout, ledger: Ledger) -> Corpus:
    """Bring the card up to date with every run's commits, and return the corpus it describes."""
    with lock(layout, "state"):
        corpus = Corpus(layout, load_state(layout), ledger)
        text = render_card(corpus)
        if not layout.card.exists() or layout.card.read_bytes() != text.encode():
            write_text(layout.card, text, layout.staging)
    return corpus


def render_card(corpus: Corpus) -> str:
    """The card of `corpus`. It holds no clock, so the same shards give the same card."""
    state = corpus.state
    sections = [
        f"---\n{yaml.safe_dump(_metadata(corpus), sort_keys=False)}---",
        "# Synthetic speech corpus",
        SYNTHETIC_NOTICE + f" {CONSENT_NOTICE}" * state.cloned,
        "Made with maya-batch, which rewrites this page at each run. "
        'Open it with `datasets.load_dataset("PATH/TO/THIS/FOLDER")`.',
        "## Figures",
        _bullets(_figures(corpus)),
        "## Models and licences",
        _bullets(
            f"{_code(model.name)}, revisions {_code(dict(model.revisions))}. "
            f"Licence: {_code(model.licence)}"
            for model in state.models
        ),
        "## Settings",
        _bullets(
            f"{name}: {_code(value)}"
            for name, value in _settings(corpus).items()
            if value not in (None, [], {})
        ),
    ]
    if state.history:
        sections += ["## Changes", _bullets(map(_code, state.history))]
    return "\n\n".join(sections) + "\n"


def _metadata(corpus: Corpus) -> dict[str, Any]:
    """The card's YAML header. `datasets` caches by it, so its digest prevents stale rows."""
    kept, rejected = corpus.shards(), corpus.shards(rejected=True)
    description = f"Shard digest {digest_of(shard.sha256 for shard in kept + rejected)}"
    configs = [
        {
            "config_name": name,
            "description": description,
            "data_files": [{"split": "train", "path": f"{folder}/*.parquet"}],
        }
        for name, folder in (("default", KEPT), (REJECTED, REJECTED))
        if folder == KEPT or rejected
    ]
    return {
        "language": sorted(corpus.tally.seconds_by_lang),
        "task_categories": ["text-to-speech", "automatic-speech-recognition"],
        "tags": ["audio", "synthetic", "maya-batch"],
        "configs": configs,
    }


def _figures(corpus: Corpus) -> Iterable[str]:
    tally, plan = corpus.tally, corpus.state.plan
    yield f"Rows kept: {tally.rows:,}, holding {tally.audio_seconds / 3600:,.3f} hours"
    for lang, seconds in sorted(tally.seconds_by_lang.items()):
        yield f"Hours of {_code(lang)}: {seconds / 3600:,.3f}"
    if tally.rejected:
        yield f"Rows rejected: {tally.rejected:,} ({commonest_first(tally.problems)})"
    if plan.skipped:
        yield f"Bad manifest rows skipped: {plan.skipped.rows:,}"
    yield f"Stop reasons: {commonest_first(tally.stop_reasons) or 'none yet'}"
    yield f"Shards made: {len(plan.shards) - len(corpus.unfinished()):,} of {len(plan.shards):,}"
    yield f"Audio: 16-bit mono FLAC at {corpus.sample_rate:,} Hz"
    yield f"Corpus format: {corpus.state.format}"


def _settings(corpus: Corpus) -> dict[str, Any]:
    settings = dict(corpus.settings)
    if work := corpus.state.work:
        settings |= {"device": work.device, "batch_size": work.batch_size}
        settings |= {"memory_gb": work.memory_gb}
    return settings


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _code(value: Any) -> str:
    """`value` in a code span, where neither Markdown nor HTML has any effect."""
    text = printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
    if "`" not in text:
        return f"`{text}`"
    fence = "`" * (max(map(len, re.findall("`+", text))) + 1)
    return f"{fence} {text} {fence}"
