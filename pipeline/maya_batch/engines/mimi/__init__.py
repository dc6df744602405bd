"""Mimi, the codec between audio and frames of codes. Finding its files needs no MLX."""

from maya_batch.engines import hub
from maya_batch.errors import ModelError

DEFAULT_CODEC = "kyutai/mimi"
CODEC_REVISION = "89091b3e466eb6a9d11e537bf26b144f194978f7"

SAMPLE_RATE = 24_000
FRAME_SAMPLES = 1920

CONFIG_FILE = "config.json"
WEIGHTS_FILE = "model.safetensors"
_FILES = (CONFIG_FILE, WEIGHTS_FILE)


def fetch_codec(source: str | None) -> hub.ModelFiles:
    """The codec in `source`, a folder or hub id; by default the pinned official one."""
    source = source or DEFAULT_CODEC
    advice = f"Give --codec a folder that holds {' and '.join(_FILES)} from {DEFAULT_CODEC}."
    revision = CODEC_REVISION if source == DEFAULT_CODEC else None
    files = hub.fetch(source, _FILES, revision=revision, advice=advice)
    for name in _FILES:
        if not (files.folder / name).is_file():
            raise ModelError(f"{source}: this codec has no {name}. {advice}")
    return files


def codec_revision(files: hub.ModelFiles) -> str:
    """The codec's commit, or a digest of its files when it came from a folder."""
    return files.revision(files.folder / name for name in _FILES)
