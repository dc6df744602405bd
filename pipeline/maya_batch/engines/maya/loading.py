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
from maya_batch.engines.maya.engine import Decode, MayaEngine
from maya_batch.engines.maya.generation import Generator
from maya_batch.engines.maya.geometry import CODES, LEVELS, Geometry
from maya_batch.engines.maya.kernels.background import BackgroundDecoder
from maya_batch.engines.maya.kernels.ops import KernelOps
from maya_batch.engines.maya.model import MayaModel
from maya_batch.engines.maya.numpy_ops import NumpyOps
from maya_batch.engines.maya.ops import Ops
from maya_batch.engines.maya.prompt import PromptBuilder
from maya_batch.engines.maya.release import TOKENIZER, Release
from maya_batch.engines.maya.sizing import Sizing
from maya_batch.engines.maya.snapshots import Snapshots
from maya_batch.engines.maya.voices import EncodedClip, Speaker
from maya_batch.engines.maya.weights import MayaWeights
from maya_batch.engines.mimi.batching import BatchDecoder, bytes_per_frame
from maya_batch.engines.mimi.codec import Mimi
from maya_batch.engines.tensors import load_safetensors
from maya_batch.errors import ModelError

_MAX_CODEC_FRAMES = 4096
_MAX_CLONES = 4096


def load_release(
    release: Release, options: EngineOptions, sizing: Sizing, setup: Setup
) -> MayaEngine:
    """Read a checked release and its codec onto the device."""
    with memory.explaining_out_of_memory(sizing.seats):
        codec = Mimi.load(mimi.fetch_codec(options.codec).folder)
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
    memory.limit(sizing.total_bytes, sizing.working_bytes)
    weights = MayaWeights(tensors, sizing.precision)
    ops = KernelOps() if sizing.kernels else NumpyOps() if sizing.numpy_ops else Ops()
    model = MayaModel(weights, geometry, prompter.audio_token, ops, compiled=not on_cpu)
    tensors.clear()
    mx.clear_cache()
    snapshots = Snapshots(sizing.snapshot_positions if options.prefix_cache else 0)
    return MayaEngine(
        setup,
        prompter,
        _speaker_finder(speakers, encoder),
        Generator(model, sizing, snapshots),
        _decoding(codec, sizing),
    )


def _decoding(codec: Mimi, sizing: Sizing) -> Decode:
    frames = min(sizing.working_bytes // bytes_per_frame(mx.float32), _MAX_CODEC_FRAMES)
    if sizing.kernels:  # it shares the working memory with a step that is running
        return BackgroundDecoder(BatchDecoder(codec, frames // 2))
    decoder = BatchDecoder(codec, frames)
    return lambda pieces: decoder.start(pieces).collect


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
