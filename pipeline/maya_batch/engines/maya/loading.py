"""Builds an engine from a release, or from any tensors of the same shapes."""

import functools
import sys
from collections.abc import Callable

import mlx.core as mx

from maya_batch.engines import backend, memory, mimi
from maya_batch.engines.base import EngineOptions, Setup, Voice
from maya_batch.engines.bounds import Refusal
from maya_batch.engines.cloning.encoder import ReferenceEncoder
from maya_batch.engines.maya import voices
from maya_batch.engines.maya.cache import KVCache, RowCache
from maya_batch.engines.maya.engine import MayaEngine
from maya_batch.engines.maya.generation import Generator
from maya_batch.engines.maya.geometry import CODES, LEVELS, Geometry
from maya_batch.engines.maya.model import MayaModel
from maya_batch.engines.maya.numpy_ops import NumpyCache, NumpyOps
from maya_batch.engines.maya.ops import Ops
from maya_batch.engines.maya.pages import PAGE
from maya_batch.engines.maya.prompt import PromptBuilder
from maya_batch.engines.maya.release import TOKENIZER, Release
from maya_batch.engines.maya.sizing import Sizing
from maya_batch.engines.maya.snapshots import Snapshots
from maya_batch.engines.maya.voices import EncodedClip, Speaker
from maya_batch.engines.maya.weights import MayaWeights
from maya_batch.engines.mimi.batching import BatchDecoder
from maya_batch.engines.mimi.codec import Mimi
from maya_batch.engines.mimi.ops import MimiOps
from maya_batch.engines.tensors import load_safetensors
from maya_batch.errors import ModelError

# The codec's working memory for a frame, and its most frames, by whether the kernels are in use.
# MLX may hold every intermediate at once. An arena holds three, beside a step that is running.
_CODEC_VALUES_PER_FRAME = {False: 1_800_000, True: 1_200_000}
_MAX_CODEC_FRAMES = {False: 4096, True: 2048}
_MAX_CLONES = 4096

_Twins = tuple[MayaWeights, Ops, Callable[[], KVCache]]
"""The parts of the model that differ from one path to another."""


def load_release(
    release: Release, options: EngineOptions, sizing: Sizing, setup: Setup
) -> MayaEngine:
    """Read a checked release and its codec onto the device."""
    with memory.explaining_out_of_memory(sizing.seats, sizing.lower_memory_gb):
        codec = Mimi.load(mimi.fetch_codec(options.codec).folder, *codec_ops(sizing))
        if codec.config.num_quantizers < LEVELS or codec.config.codebook_size != CODES:
            raise ModelError(f"--codec {options.codec}: Maya needs {LEVELS} codebooks of {CODES}.")
        path = release.folder / TOKENIZER
        return assemble(
            read_tensors(release),
            release.geometry,
            PromptBuilder(path.read_text(encoding="utf-8"), path),
            voices.read_speakers(release.folder),
            codec,
            ReferenceEncoder(codec, setup.revisions["codec"], options.speaker_encoder),
            options,
            sizing,
            setup,
        )


def codec_ops(sizing: Sizing) -> tuple[mx.Dtype, type[MimiOps]]:
    """The precision and the operations of Mimi's decoder."""
    if not sizing.kernels:
        return mx.float32, MimiOps
    from maya_batch.engines.mimi.kernels import MimiKernels

    return mx.float32 if sizing.precision == "fp32" else mx.float16, MimiKernels


def read_tensors(release: Release) -> dict[str, mx.array]:
    """The release's tensors by name, aliases resolved, each read when it is first used."""
    files = {path: load_safetensors(path) for path in {p for p, _ in release.locations.values()}}
    return {name: files[path][stored] for name, (path, stored) in release.locations.items()}


def assemble(
    tensors: dict[str, mx.array],
    geometry: Geometry,
    prompter: PromptBuilder,
    speakers: list[Speaker],
    codec: Mimi,
    encoder: ReferenceEncoder,
    options: EngineOptions,
    sizing: Sizing,
    setup: Setup,
) -> MayaEngine:
    """Put an engine together. `tensors` is emptied as its contents are converted."""
    on_cpu = sizing.backend.kind == "cpu"
    if on_cpu and sizing.backend.blas is None:
        hint = f"Maya runs many times faster on this CPU with OpenBLAS: {backend.OPENBLAS_HINT}"
        print(hint, file=sys.stderr)
    # With the kernels the plan is exact, and what it leaves is open to a recogniser on torch.
    most = sizing.planned_bytes if sizing.kernels else sizing.total_bytes
    memory.limit(most, sizing.working_bytes)
    weights, ops, make_cache = (_on_kernels if sizing.kernels else _on_mlx)(
        tensors, geometry, sizing
    )
    compiled = not (on_cpu or sizing.kernels)
    model = MayaModel(weights, geometry, prompter.audio_token, ops, make_cache, compiled)
    kept = sizing.snapshot_positions if options.prefix_cache else 0
    frame_bytes = _CODEC_VALUES_PER_FRAME[sizing.kernels] * codec.decoder.ops.dtype.size
    frames = min(sizing.working_bytes // frame_bytes, _MAX_CODEC_FRAMES[sizing.kernels])
    return MayaEngine(
        setup,
        prompter,
        _speaker_finder(speakers, encoder),
        Generator(model, sizing, Snapshots(kept, PAGE if sizing.kernels else 1)),
        BatchDecoder(codec, frames),
        sizing.codec_every_steps,
    )


def _on_mlx(tensors: dict[str, mx.array], geometry: Geometry, sizing: Sizing) -> _Twins:
    weights = MayaWeights(tensors, sizing.precision)
    ops, cache = (NumpyOps(), NumpyCache) if sizing.numpy_ops else (Ops(), RowCache)
    return weights, ops, lambda: cache(geometry, weights.dtype)


def _on_kernels(tensors: dict[str, mx.array], geometry: Geometry, sizing: Sizing) -> _Twins:
    from maya_batch.engines.cuda.device import Device
    from maya_batch.engines.maya.kernels.cache import PagedCache
    from maya_batch.engines.maya.kernels.ops import KernelOps
    from maya_batch.engines.maya.kernels.weights import KernelWeights

    device, positions = Device(), sizing.cache_positions + sizing.snapshot_positions
    weights = KernelWeights(tensors, sizing.precision, device)
    return (
        weights,
        KernelOps(device),
        lambda: PagedCache(geometry, weights.dtype, device, positions),
    )


def _speaker_finder(
    speakers: list[Speaker], encoder: ReferenceEncoder
) -> Callable[[Voice], Speaker]:
    @functools.lru_cache(maxsize=_MAX_CLONES)
    def speaker_for(voice: Voice) -> Speaker:
        if voice.reference is None:
            if speaker := voices.find_speaker(speakers, voice.name):
                return speaker
            raise Refusal(f"the model has no voice called {voice.name!r}")
        clip = voice.reference
        clips: tuple[EncodedClip, ...] = ()
        if voice.mode in voices.WITH_CLIPS:
            if not (clip.text and clip.lang in voices.LANGS):
                raise Refusal(f"{clip.path} needs its transcript and language")
            clips = (EncodedClip(encoder.codes(clip), clip.text, clip.lang),)
        vector = encoder.speaker(clip) if voice.mode in voices.WITH_VECTOR else None
        return Speaker(voice, vector, clips)

    return speaker_for
