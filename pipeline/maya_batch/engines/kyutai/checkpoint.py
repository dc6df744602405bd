"""Finds a Kyutai TTS checkpoint and checks it, without loading it."""

import glob
from dataclasses import dataclass
from pathlib import Path

from maya_batch.engines import hub
from maya_batch.engines.kyutai.config import KyutaiConfig, read_config
from maya_batch.engines.tensors import check_tensors, read_header
from maya_batch.errors import InputError, ModelError

_CONFIG = "config.json"
_ADVICE = "Check the name and the network, or give a folder that holds the model: kyutai:FOLDER"


@dataclass(frozen=True)
class Checkpoint:
    """The files of a model whose tensors fit its config."""

    folder: Path
    config: KyutaiConfig
    revision: str
    weights: Path
    codec: Path
    tokenizer: Path


def source_of(model: str) -> str:
    """The hub id or folder in a `--model` value."""
    if source := model.partition(":")[2]:
        return source
    raise InputError(
        f"--model {model}: name a hub id or folder, as in kyutai:kyutai/tts-1.6b-en_fr"
    )


def fetch_config(model: str) -> tuple[KyutaiConfig, str | None]:
    """The model's config, and its commit. A model of another design is refused."""
    files = hub.fetch(source_of(model), [_CONFIG], advice=_ADVICE)
    return read_config(files.folder / _CONFIG), files.commit


def open_checkpoint(model: str) -> Checkpoint:
    """Fetch the files that the model's config names, and check them against it."""
    source, (config, commit) = source_of(model), fetch_config(model)
    names = (_CONFIG, *config.file_names)
    patterns = [glob.escape(name) for name in names]
    files = hub.fetch(source, patterns, revision=commit, advice=_ADVICE)
    paths = [files.folder / name for name in names]
    for path in paths:
        if not path.is_file():
            raise ModelError(f"{source}: {path.name} is missing. Download the model again.")
    _, weights, codec, tokenizer = paths
    check_tensors(read_header(weights)[0], config.shapes(), weights)
    revision = files.revision(paths)
    return Checkpoint(files.folder, config, revision, weights, codec, tokenizer)
