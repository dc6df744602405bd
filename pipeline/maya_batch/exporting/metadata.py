"""Writes the files that describe a whole export, and the notice in each record."""

import json
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import yaml

from maya_batch.corpus.card import CONSENT_NOTICE, SYNTHETIC_NOTICE
from maya_batch.corpus.paths import public_name
from maya_batch.corpus.reader import Corpus
from maya_batch.exporting.destination import write_receipt
from maya_batch.exporting.formats.base import Target
from maya_batch.exporting.formats.rttm import write_protocol
from maya_batch.exporting.summary import ExportSummary
from maya_batch.wording import printable

_NOT_SETTINGS = ("threads", "overwrite", "progress")  # they change nothing that is written


def short_notice(corpus: Corpus) -> str:
    """One line for each record, so that it stays with a shard that is copied on its own."""
    licences = dict.fromkeys(model.licence for model in corpus.state.models)
    consent = [CONSENT_NOTICE] * corpus.state.cloned
    return " ".join(["Synthetic speech made with maya-batch.", *consent, "Licence:", *licences])


def write_metadata(root: Target, corpus: Corpus, summary: ExportSummary, digest: str) -> None:
    """Add the README and the receipt, unless the folder's reader allows no other files."""
    if root.options.format == "lhotse" and not root.options.splits:
        return
    if root.options.format == "rttm":
        write_protocol(root, [split for split, count in summary.clips.items() if count])
    settings = _settings(root)
    header = _hub_header(root, summary, digest) if root.options.format == "audiofolder" else ""
    readme = header + _readme(corpus, summary, settings)
    (root.folder / "README.md").write_text(readme, encoding="utf-8")
    facts = {"maya_batch": version("maya-batch"), "settings": settings, "digest": digest}
    counts = {"clips": summary.clips, "seconds": summary.seconds, "left_out": summary.left_out}
    write_receipt(root.folder, facts | counts)


def _settings(root: Target) -> dict[str, Any]:
    settings = {k: v for k, v in asdict(root.options).items() if k not in _NOT_SETTINGS}
    folders = {k: v for k, v in settings.items() if isinstance(v, Path)}
    return settings | {key: printable(path.resolve().name) for key, path in folders.items()}


def _hub_header(root: Target, summary: ExportSummary, digest: str) -> str:
    """The README's YAML header. Its digest keeps `load_dataset` from serving an old export."""
    files = [
        {"split": split, "path": f"{split}/**" if root.options.splits else "**"}
        for split, count in summary.clips.items()
        if count
    ]
    config = {"config_name": "default", "description": f"Export {digest}", "data_files": files}
    return f"---\n{yaml.safe_dump({'configs': [config], 'tags': ['synthetic']})}---\n\n"


def _readme(corpus: Corpus, summary: ExportSummary, settings: dict[str, Any]) -> str:
    licences = [printable(f"{public_name(m.name)}: {m.licence}") for m in corpus.state.models]
    channels = "stereo" if settings["format"] == "moshi" else "mono"
    sections = [
        "# Synthetic speech",
        SYNTHETIC_NOTICE + f" {CONSENT_NOTICE}" * corpus.state.cloned,
        "## Licence",
        "The terms of the models, and those of the texts, may limit what you can do with it.",
        _verbatim(licences),
        "## Contents",
        _verbatim([f"{summary.sample_rate} Hz, {channels}", *summary.lines(), *summary.warnings]),
        "## Export settings",
        _verbatim([f"{key} = {json.dumps(value)}" for key, value in settings.items()]),
    ]
    return "\n\n".join(sections) + "\n"


def _verbatim(lines: list[str]) -> str:
    """An indented block, in which nothing is read as Markdown or HTML."""
    return "\n".join(f"    {line}" for line in lines)
