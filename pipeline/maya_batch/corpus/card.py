"""Writes the dataset card, README.md, which people and `datasets` read first."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import yaml

from maya_batch.corpus.card_reader import read_card
from maya_batch.corpus.decisions import DROP, KEEP, OVER_LIMIT, REDO, WITHIN_LIMIT
from maya_batch.corpus.files import write_text
from maya_batch.corpus.frozen import digest_of
from maya_batch.corpus.hours import rounds_notice
from maya_batch.corpus.layout import KEPT, REJECTED, CorpusLayout
from maya_batch.corpus.locks import lock
from maya_batch.corpus.paths import public_name, public_settings, without_folders
from maya_batch.corpus.reader import Corpus, ShardFile
from maya_batch.corpus.receipts import Ledger
from maya_batch.corpus.state import load_state
from maya_batch.corpus.tally import commonest_first
from maya_batch.wording import counted, printable

SYNTHETIC_NOTICE = (
    "This is synthetic speech, made by a text-to-speech model. No person said these words. "
    "Say so wherever you share it."
)
CONSENT_NOTICE = (
    "Some voices are cloned from recordings. Making or sharing them needs the consent of the "
    "people recorded."
)

OTHER_LICENCE = "other"
"""The Hub's word for terms that the card itself gives."""

_CHOICES = {
    KEEP: "kept",
    DROP: "dropped",
    REDO: "marked for a new take",
    OVER_LIMIT: "rejected by --max-cer",
    WITHIN_LIMIT: "rescued by --max-cer",
}


def refresh_card(layout: CorpusLayout, ledger: Ledger) -> Corpus:
    """Bring the card up to date with every run's commits, and return the corpus it describes."""
    with lock(layout, "state"):
        corpus = Corpus(layout, load_state(layout), ledger)
        text = render_card(corpus)
        if not layout.card.exists() or layout.card.read_bytes() != text.encode():
            write_text(layout.card, text, layout.staging)
    return corpus


def is_behind(corpus: Corpus) -> bool:
    """Whether the card lists other files than the receipts do, as after a kill."""
    card = read_card(corpus.layout.card)
    listed = {shard.name: shard.record for shard in _listed_files(corpus, published=False)}
    return card is not None and card.files is not None and card.files != listed


def render_card(corpus: Corpus, *, published: bool = False, licence: str = OTHER_LICENCE) -> str:
    """The card of `corpus`. It holds no clock, so the same shards give the same card.

    A `published` one goes with the kept rows alone. `licence` is an identifier of the Hub's.
    """
    state = corpus.state
    metadata = _metadata(corpus, published, licence)
    sections = [
        f"---\n{yaml.safe_dump(metadata, sort_keys=False)}---",
        "# Synthetic speech corpus",
        SYNTHETIC_NOTICE + f" {CONSENT_NOTICE}" * state.cloned,
        f"Made with maya-batch, which rewrites this page at each {'push' if published else 'run'}. "
        "Open it with `datasets.load_dataset`, given this folder or repository.",
        "## Figures",
        _bullets(_figures(corpus)),
        "## Models and licences",
        _bullets(
            f"{_code(public_name(model.name))}, revisions "
            f"{_code({part: public_name(name) for part, name in model.revisions.items()})}. "
            f"Licence: {_code(model.licence)}"
            for model in state.models
        ),
        "These terms, and those of the texts, may limit what you can do with the corpus.",
        "## Settings",
        _bullets(
            f"{name}: {_code(value)}"
            for name, value in _settings(corpus).items()
            if value not in (None, [], {})
        ),
    ]
    if state.proofs:
        sections += ["## Proof", _bullets(_code(without_folders(p)) for p in state.proofs)]
    if state.history:
        sections += ["## Changes", _bullets(_code(without_folders(c)) for c in state.history)]
    sections += ["## Files", _bullets(map(_file_line, _listed_files(corpus, published)))]
    return "\n\n".join(filter(None, sections)) + "\n"


def describe_choices(choices: Mapping[str, int]) -> str:
    """`2 kept, 1 dropped`."""
    counts = ((choices.get(choice), words) for choice, words in _CHOICES.items())
    return ", ".join(f"{count:,} {words}" for count, words in counts if count)


def exact_patterns(names: Iterable[str]) -> list[str]:
    """Glob patterns, in order, that match these shards and no others. Ten in a row share one.

    A second download into a folder leaves deleted shards there, and `*` would load their rows.
    """
    stems = {name.removesuffix(".parquet") for name in names}
    patterns, ending = [], ".parquet"
    while stems:
        whole = {start for start, n in Counter(stem[:-1] for stem in stems).items() if n == 10}
        patterns += [stem + ending for stem in stems if stem[:-1] not in whole]
        stems, ending = whole, f"[0-9]{ending}"
    return sorted(patterns)


def _listed_files(corpus: Corpus, published: bool) -> list[ShardFile]:
    return corpus.recorded() + ([] if published else corpus.recorded(rejected=True))


def _file_line(shard: ShardFile) -> str:
    sizes = f"{counted(shard.rows, 'row')}, {shard.size:,} bytes"
    return f"`{shard.name}`: {sizes}, SHA-256 `{shard.sha256}`"


def _metadata(corpus: Corpus, published: bool, licence: str) -> dict[str, Any]:
    """The card's YAML header. `datasets` caches by it, so its digest prevents stale rows."""
    kept, rejected = corpus.shards(), [] if published else corpus.shards(rejected=True)
    description = f"Shard digest {digest_of(shard.sha256 for shard in kept + rejected)}"
    exact = exact_patterns(shard.name for shard in kept) if published else None
    configs = [
        {
            "config_name": name,
            "description": description,
            "data_files": [{"split": "train", "path": exact or f"{folder}/*.parquet"}],
        }
        for name, folder in (("default", KEPT), (REJECTED, REJECTED))
        if folder == KEPT or rejected
    ]
    return {
        "license": licence,
        **({"license_name": "model-and-text-terms"} if licence == OTHER_LICENCE else {}),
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
    if reviewed := describe_choices(corpus.choices):
        yield f"Rows decided in review: {reviewed}"
    yield f"Stop reasons: {commonest_first(tally.stop_reasons) or 'none yet'}"
    yield f"Shards made: {len(plan.shards) - len(corpus.unfinished()):,} of {len(plan.shards):,}"
    if notice := rounds_notice(corpus):
        yield notice
    if len(versions := corpus.engine_versions()) > 1 and len(corpus.state.models) == 1:
        yield (
            f"Engine versions: {', '.join(map(str, versions))}. Shards were made by several, "
            "which may give different takes of a row"
        )
    yield f"Plan: `{digest_of(span.digest for span in plan.shards)}`"
    yield f"Audio: 16-bit mono FLAC at {corpus.sample_rate:,} Hz"
    yield f"Corpus format: {corpus.state.format}"


def _settings(corpus: Corpus) -> dict[str, Any]:
    settings = public_settings(corpus.settings) | {"curated_max_cer": corpus.state.curated_max_cer}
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
