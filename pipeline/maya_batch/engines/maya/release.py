"""A Maya release on disk: finding it, and checking its configs and tensors. Needs no MLX."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from maya_batch.engines import DEFAULT_MODEL, hub
from maya_batch.engines.maya.geometry import LM, Geometry
from maya_batch.engines.tensors import Shape, check_tensors, read_header, read_json
from maya_batch.errors import ModelError

PINNED_REVISION = "1403b841a6af0f920781319e851d4d6bdeb596c6"
TOKENIZER = "backbone/tokenizer.json"
SAMPLE = "samples/hi_ritvik.wav"
_CONFIG = "maya3_config.json"
_BACKBONE_CONFIG = "backbone/config.json"
_FOREIGN_CONFIG = "config.json"
_INDEX = "model.safetensors.index.json"
_SMALL_FILES = (_CONFIG, _BACKBONE_CONFIG, TOKENIZER, "voices/*")
_WEIGHTS = "model*.safetensors*"
_UNUSED_ALIAS = "backbone.lm.lm_head.weight"
_ADVICE = """Options:
  - check the connection; if the model asks for a licence, accept it and run `hf auth login`
  - copy the release from another machine and pass --model FOLDER (and Mimi as --codec FOLDER)
  - choose a small English voice: --model piper:en_US-ljspeech-medium (extra `piper`)"""


@dataclass(frozen=True)
class Release:
    """A release whose tensors have the right names and shapes."""

    folder: Path
    revision: str
    geometry: Geometry
    locations: dict[str, tuple[Path, str]]
    """Each tensor's file and the name that it is stored under, which differs for an alias."""


def fetch(model: str, patterns: tuple[str, ...] = _SMALL_FILES) -> hub.ModelFiles:
    """The files of `model` that match `patterns`; by default, all but the weights."""
    revision = PINNED_REVISION if model == DEFAULT_MODEL else None
    return hub.fetch(model, patterns, revision=revision, advice=_ADVICE)


def is_downloaded(model: str) -> bool:
    """Whether `model` is a folder, or has weights in the local cache."""
    repo, _, revision = model.partition("@")
    pinned = revision or (PINNED_REVISION if model == DEFAULT_MODEL else None)
    return Path(model).expanduser().is_dir() or bool(hub.cached(repo, [_WEIGHTS], pinned))


def open_release(model: str) -> Release:
    """Fetch `model` and check it, reading only the headers of its weights."""
    folder = fetch(model, (*_SMALL_FILES, _WEIGHTS)).folder
    _check_is_release(model, folder)
    config = _read_config(folder)
    index = read_json(folder / _INDEX) if (folder / _INDEX).exists() else {}
    names = sorted(set(index.get("weight_map", {}).values())) or ["model.safetensors"]
    files = fetch(model, (*_SMALL_FILES, *names))  # completes a download that was cut short

    shapes: dict[str, Shape] = {}
    locations: dict[str, tuple[Path, str]] = {}
    aliases = dict(config.get("aliases") or {})
    aliases |= (index.get("metadata") or {}).get("maya3_aliases") or {}
    for path in (folder / name for name in names):
        stored, metadata = read_header(path)
        shapes |= stored
        locations |= {name: (path, name) for name in stored}
        aliases |= json.loads(metadata.get("maya3_aliases", "{}"))
    for alias, target in aliases.items():
        if target in shapes:
            shapes[alias], locations[alias] = shapes[target], locations[target]
    shapes.pop(_UNUSED_ALIAS, None)
    locations.pop(_UNUSED_ALIAS, None)

    geometry = _geometry(folder / _BACKBONE_CONFIG, shapes)
    check_tensors(shapes, geometry.shapes(), folder)
    small = sorted(path for name in _SMALL_FILES for path in folder.glob(name) if path.is_file())
    revision = files.revision([*small, *(folder / name for name in names)])
    return Release(folder, revision, geometry, locations)


def small_files(model: str) -> Path:
    """The folder of `model` with all but its weights. Refuses one that holds another model."""
    folder = fetch(model).folder
    _check_is_release(model, folder)
    return folder


def has_published_sizes(model: str) -> bool:
    """Whether `model` has release 1.0's backbone, as its fine-tunes do. Fetches no weights."""
    if model == DEFAULT_MODEL:
        return True
    config, g = read_json(small_files(model) / _BACKBONE_CONFIG), Geometry()
    sizes = {"hidden_size": g.hidden, "num_hidden_layers": g.layers, "intermediate_size": g.ffn}
    return all(config.get(key) == size for key, size in sizes.items())


def sample(model: str) -> Path:
    """Where the release's own recording is, fetched if need be. A copy may lack it."""
    files = fetch(model)
    if files.commit:  # asking for a branch would move the cache on to its newest weights
        hub.fetch(model.partition("@")[0], [SAMPLE], revision=files.commit)
    return files.folder / SAMPLE


def _check_is_release(model: str, folder: Path) -> None:
    if (folder / _CONFIG).is_file():
        return
    path = fetch(model, (_FOREIGN_CONFIG,)).folder / _FOREIGN_CONFIG
    config = read_json(path) if path.is_file() else None
    if isinstance(config, dict) and config.get("model_type") == "maya2":
        raise ModelError(
            f"{model} is a conversion of Maya 2 for another MLX program, which maya-batch does "
            f"not read. It runs the official release, {DEFAULT_MODEL}, on MLX as it is: leave "
            "out --model. For less memory, add --precision 8bit."
        )
    raise ModelError(
        f"{model} is not a Maya 2 release: it has no {_CONFIG}. Leave out --model for the official "
        "one. Another kind of model needs its prefix, such as piper:, kyutai: or mlx-audio:."
    )


def _read_config(folder: Path) -> dict[str, Any]:
    config: dict[str, Any] = read_json(folder / _CONFIG)
    found = config.get("format"), config.get("format_version")
    if found != ("maya3-safetensors", 1):
        raise ModelError(
            f"{folder / _CONFIG}: format {found[0]!r}, version {found[1]!r} is not one that this "
            "version of maya-batch reads. Use release 1.0, or upgrade maya-batch."
        )
    return config


def _geometry(path: Path, shapes: dict[str, Shape]) -> Geometry:
    """Read the model's sizes: the backbone's from its config, the others from tensor shapes."""

    def size(name: str, axis: int) -> int:
        if len(shapes.get(name, ())) != 2:
            raise ModelError(f"{path.parent.parent}: the tensor {name} is missing or misshapen.")
        return shapes[name][axis]

    config = read_json(path)
    rope = config.get("rope_parameters") or {}
    if rope.get("rope_type", "default") != "default" or config.get("rope_scaling"):
        raise ModelError(f"{path}: only the default kind of RoPE is supported.")
    try:
        return Geometry(
            vocab=size(f"{LM}embed_tokens.weight", 0),
            hidden=config["hidden_size"],
            layers=config["num_hidden_layers"],
            heads=config["num_attention_heads"],
            kv_heads=config["num_key_value_heads"],
            head_dim=config["head_dim"],
            ffn=config["intermediate_size"],
            norm_eps=config["rms_norm_eps"],
            rope_theta=float(rope.get("rope_theta") or config["rope_theta"]),
            anchor_hidden=size("speaker_anchor.fc1.weight", 0),
            depth_width=size("depth.in_proj.weight", 0),
            depth_ffn=size("depth.groups.0.0.f1.weight", 0),
            depth_rank=size("depth.code_up.weight", 1),
        )
    except KeyError as error:
        raise ModelError(f"{path}: the setting {error} is missing. Download it again.") from error
