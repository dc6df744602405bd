"""Maya 2 Native on MLX: the family behind a `--model` with no prefix."""

from dataclasses import fields

from maya_batch.engines import DEFAULT_MODEL, backend
from maya_batch.engines.base import Engine, EngineOptions, ModelInfo, Sampling, Setup
from maya_batch.engines.maya import release
from maya_batch.engines.maya.geometry import SAMPLE_RATE
from maya_batch.engines.maya.sizing import Sizing, size_for
from maya_batch.engines.maya.voices import LANGS, Speaker, published_speakers, read_speakers
from maya_batch.engines.tensors import read_json
from maya_batch.text.length import FRAME_SECONDS

LICENCE = "Maya 2 Native: Apache-2.0; Mimi codec: CC-BY-4.0; ECAPA speaker encoder: Apache-2.0"
# Qwen3's added tokens that are not written <|...|>. The engine checks the tokenizer's own list too.
_QWEN_TOKENS = tuple(
    f"<{slash}{name}>" for name in ("tool_call", "tool_response", "think") for slash in ("", "/")
)


def describe(model: str) -> ModelInfo:
    """The published release is described from a table; any other from its small files."""
    if model == DEFAULT_MODEL:
        return model_info(model, LICENCE, published_speakers())
    folder = release.fetch(model).folder
    release.check_is_release(folder)
    added = read_json(folder / release.TOKENIZER).get("added_tokens") or []
    return model_info(model, LICENCE, read_speakers(folder), [t["content"] for t in added])


def prepare(options: EngineOptions) -> Setup:
    """Fetch the release and its codec, and size the batch for this device."""
    return _prepare(options)[0]


def load(options: EngineOptions) -> Engine:
    """Load the release and its codec onto the device."""
    setup, found, sizing = _prepare(options)
    from maya_batch.engines.maya.loading import load_release

    return load_release(found, options, sizing, setup)


def model_info(
    model: str, licence: str, speakers: list[Speaker], added_tokens: list[str] | None = None
) -> ModelInfo:
    """What any Maya model with these voices can do."""
    return ModelInfo(
        name=model,
        licence=licence,
        voices=tuple(speaker.voice for speaker in speakers),
        langs=LANGS,
        sample_rate=SAMPLE_RATE,
        clone_modes=("icl_spk", "icl", "spk"),
        sampling=tuple(field.name for field in fields(Sampling)),
        reserved=tuple(added_tokens or _QWEN_TOKENS),
    )


def setup_for(sizing: Sizing, revisions: dict[str, str]) -> Setup:
    """The pipeline's view of `sizing`."""
    return Setup(
        revisions=revisions,
        device=sizing.backend.name + " (plain ops)" * sizing.plain_ops,
        precision=sizing.precision,
        batch_size=sizing.seats,
        shard_seconds=sizing.shard_seconds,
        sample_rate=SAMPLE_RATE,
        frame_seconds=FRAME_SECONDS,
    )


def _prepare(options: EngineOptions) -> tuple[Setup, release.Release, Sizing]:
    from maya_batch.engines import mimi

    device = backend.start()  # before the download: 5 GB is of no use without a backend
    found = release.open_release(options.model)
    sizing = size_for(found.geometry, options, device)
    codec = mimi.codec_revision(mimi.fetch_codec(options.codec))
    return setup_for(sizing, {"model": found.revision, "codec": codec}), found, sizing
