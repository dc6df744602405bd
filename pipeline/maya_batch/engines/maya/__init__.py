"""Maya 2 Native on MLX: the family behind a `--model` with no prefix."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import fields, replace
from typing import TYPE_CHECKING

from maya_batch.engines import DEFAULT_MODEL, backend, cloning, mimi
from maya_batch.engines.base import (
    Component,
    EngineOptions,
    Finding,
    ModelInfo,
    Sampling,
    Setup,
)
from maya_batch.engines.maya import release
from maya_batch.engines.maya.geometry import SAMPLE_RATE, Geometry
from maya_batch.engines.maya.respelling import respell
from maya_batch.engines.maya.sizing import Sizing
from maya_batch.engines.maya.this_device import size_here
from maya_batch.engines.maya.voices import (
    LANGS,
    WITH_CLIPS,
    WITH_VECTOR,
    Speaker,
    published_speakers,
    read_speakers,
)
from maya_batch.engines.memory import GB, release_unused
from maya_batch.engines.mimi.layout import MimiConfig, read_config
from maya_batch.engines.precision import PRECISIONS
from maya_batch.engines.tensors import read_json
from maya_batch.text.length import FRAME_SECONDS
from maya_batch.text.prompt_syntax import strip_prompt_syntax

if TYPE_CHECKING:
    from maya_batch.engines.maya.engine import MayaEngine

LICENCE = "Maya 2 Native: Apache-2.0; Mimi codec: CC-BY-4.0; ECAPA speaker encoder: Apache-2.0"
ENGINE_VERSION = 3
# Qwen3's added tokens that are not written <|...|>. The engine checks the tokenizer's own list too.
_QWEN_TOKENS = tuple(
    f"<{slash}{name}>" for name in ("tool_call", "tool_response", "think") for slash in ("", "/")
)
_PROOF_VOICES = {"Ritvik", "Kayal"}


def describe(model: str) -> ModelInfo:
    """Describe a release: the published one from a table, any other from its small files."""
    if model == DEFAULT_MODEL:
        return model_info(model, LICENCE, published_speakers())
    folder = release.small_files(model)
    added = read_json(folder / release.TOKENIZER).get("added_tokens") or []
    return model_info(model, LICENCE, read_speakers(folder), [t["content"] for t in added])


def prepare(options: EngineOptions) -> Setup:
    """Fetch the release and its codec, and size the batch for this device."""
    return _prepare(options, loading=False)[0]


def load(options: EngineOptions) -> MayaEngine:
    """Load the release and its codec onto the device."""
    setup, found, sizing = _prepare(options, loading=True)
    from maya_batch.engines.maya.loading import load_release

    return load_release(found, options, sizing, setup)


def is_downloaded(model: str) -> bool:
    """Whether `model` is a folder, or has weights in the local cache."""
    return release.is_downloaded(model)


def check_fit(options: EngineOptions) -> tuple[str, ...]:
    """Refuse a device that cannot hold the model, or has no backend, before 5 GB are fetched."""
    backend.start()
    if not release.has_published_sizes(options.model):
        return ()
    return size_here(Geometry(), MimiConfig(), options, loading=False).notices


def needs_proof(model: str) -> bool:
    """Whether `model` has the published release's voices, as it and its copies do."""
    return {voice.name for voice in describe(model).voices} >= _PROOF_VOICES


def device_test(options: EngineOptions) -> Iterator[Finding]:
    """Compare this device's path with plain fp32, on small networks that need no download."""
    backend.start()
    from maya_batch.engines.maya.device_check import check_device

    yield from check_device(options, lambda sizing: setup_for(sizing, {}))


def self_test(options: EngineOptions) -> Iterator[Finding]:
    """Check the engine against the published figures, then the codec and the speaker encoder."""
    setup, found, sizing = _prepare(replace(options, batch_size=1, components=()), loading=True)
    from maya_batch.engines.cloning.check import check_speaker_encoder
    from maya_batch.engines.maya.loading import codec_ops, load_release
    from maya_batch.engines.maya.proof import check_release
    from maya_batch.engines.mimi.check import check_codec

    if needs_proof(options.model):
        yield from check_release(load_release(found, options, sizing, setup), options.model)
        release_unused()
    else:
        yield Finding("proof", f"not run: it needs the voices of {DEFAULT_MODEL}")
    yield from check_codec(mimi.fetch_codec(options.codec), *codec_ops(sizing))
    yield check_speaker_encoder(options.speaker_encoder, cloning.COMPONENT in options.components)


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
        precisions=PRECISIONS,
        transcript_modes=WITH_CLIPS,
        guidance_modes=WITH_VECTOR,
        components=(Component(cloning.COMPONENT, clone_modes=WITH_VECTOR),),
        escape_text=strip_prompt_syntax,
        respell=respell,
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
        batch_invariant=sizing.kernels,
        engine_version=ENGINE_VERSION,
        notices=sizing.notices,
        usable_gb=sizing.total_bytes / GB,
        lower_memory_gb=sizing.lower_memory_gb,
    )


def _prepare(options: EngineOptions, loading: bool) -> tuple[Setup, release.Release, Sizing]:
    check_fit(options)
    found = release.open_release(options.model)
    codec = mimi.fetch_codec(options.codec)
    codec_config = read_config(codec.folder / mimi.CONFIG_FILE)
    sizing = size_here(found.geometry, codec_config, options, loading=loading)
    revisions = {"model": found.revision, "codec": mimi.codec_revision(codec)}
    # The engine opens the encoder only at the first clone, which may be hours later.
    if options.speaker_encoder or cloning.COMPONENT in options.components:
        revisions |= cloning.prepare_speaker_encoder(options.speaker_encoder)
    return setup_for(sizing, revisions), found, sizing
