"""Compares this device's compiled and fused paths with plain fp32, on small random networks."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace

import mlx.core as mx
import numpy as np

from maya_batch.engines import draws
from maya_batch.engines.backend import on_gpu
from maya_batch.engines.base import EngineOptions, Finding, Piece, Sampling, Setup, Speech
from maya_batch.engines.checking import graded_finding
from maya_batch.engines.cloning import ecapa
from maya_batch.engines.cloning.check import compare_encoder
from maya_batch.engines.cloning.encoder import ReferenceEncoder
from maya_batch.engines.maya.cache import RowCache
from maya_batch.engines.maya.engine import MayaEngine
from maya_batch.engines.maya.geometry import CODES, Geometry
from maya_batch.engines.maya.loading import assemble, codec_ops
from maya_batch.engines.maya.model import MayaModel
from maya_batch.engines.maya.ops import Ops
from maya_batch.engines.maya.prompt import PromptBuilder
from maya_batch.engines.maya.proof import teacher_forced
from maya_batch.engines.maya.random_weights import noise_tensors, tokenizer_json
from maya_batch.engines.maya.sizing import Sizing
from maya_batch.engines.maya.this_device import size_here
from maya_batch.engines.maya.voices import published_speakers
from maya_batch.engines.maya.weights import MayaWeights
from maya_batch.engines.mimi.check import compare_decoder
from maya_batch.engines.mimi.codec import Mimi
from maya_batch.engines.mimi.layout import MimiConfig

# A GPU picks its attention kernels by a head's width, so there the heads are the real model's.
_ON_GPU = Geometry(
    vocab=64, hidden=128, layers=2, heads=4, kv_heads=2, ffn=128, depth_ffn=64, depth_rank=16
)
_ON_CPU = replace(_ON_GPU, depth_width=128)
_CODEC = MimiConfig(
    hidden_size=128, num_filters=4, num_hidden_layers=2, num_attention_heads=2,
    intermediate_size=64, codebook_dim=8,
)  # fmt: skip
_ECAPA = ecapa.tensor_shapes(channels=64, squeezed=8, pooled=96, attention=16)

_FRAMES = (4, 3, 2, 3)  # of each piece; the last takes a seat that another has left
_SEATS = 3
_GREEDY = Sampling(top_k=1, depth_top_k=1, repetition_penalty=0)
_AGREEING, _USABLE = 0.01, 0.5  # shares of the way to chance
_DRAWS, _AGREEING_DRAWS = 64, 62  # a near tie may fall either way
_SUBJECT = "device"


def check_device(options: EngineOptions, setup_for: Callable[[Sizing], Setup]) -> Iterator[Finding]:
    """Have a tiny Maya speak as a run would, then score its codes and its audio on a CPU."""
    geometry = _ON_GPU if on_gpu() else _ON_CPU
    options = EngineOptions(options.model, precision=options.precision, batch_size=_SEATS)
    sizing = size_here(geometry, _CODEC, options, loading=True)
    with mx.stream(mx.cpu):
        mx.eval(tensors := noise_tensors(geometry))
    codec = Mimi.random(0, *codec_ops(sizing), _CODEC)
    prompter, speakers = PromptBuilder(tokenizer_json(), "the tiny model"), published_speakers()
    parts = prompter, speakers, codec, ReferenceEncoder(codec, "random")
    engine = assemble(dict(tensors), geometry, *parts, options, sizing, setup_for(sizing))
    pieces = [
        Piece("A test. " * n, "en", speakers[n % 2].voice, n, _GREEDY, frames)
        for n, frames in enumerate(_FRAMES, start=1)
    ]
    made = list(engine.speak(deque(pieces), lambda _: None))
    yield _check_codes(engine, made, tensors, sizing)
    if on_gpu() or sizing.numpy_ops:  # or else it is the reference
        yield _check_draws(engine.generator.model.ops)
    codes, audio = [s.codes for s in made if s.codes is not None], [s.audio for s in made]
    yield compare_decoder(_SUBJECT, codes, audio, lambda: Mimi.random(0, config=_CODEC))
    yield compare_encoder(_SUBJECT, ecapa.Ecapa(ecapa.random_tensors(_ECAPA, 0)), needed=False)


def _check_codes(
    engine: MayaEngine, made: list[Speech], tensors: dict[str, mx.array], sizing: Sizing
) -> Finding:
    """Check that each greedy code is about the best one in plain fp32. Chance is any code."""

    def shortfall(logits: mx.array, chosen: mx.array) -> mx.array:
        best = logits[:, :CODES].max(axis=1)
        return (best - chosen) / (best - logits.mean(axis=1))

    geometry, shares = engine.generator.model.geometry, []
    with mx.stream(mx.cpu):
        weights, token = MayaWeights(tensors, "fp32"), engine.prompter.audio_token
        plain = MayaModel(
            weights, geometry, token, Ops(), lambda: RowCache(geometry, mx.float32), compiled=False
        )
        for speech in made:
            assert speech.codes is not None
            piece = speech.piece
            prompt = engine.prompter.build(engine.speaker_for(piece.voice), piece.text, piece.lang)
            shares.append(teacher_forced(plain, prompt, speech.codes, shortfall))
    every = np.concatenate(shares)
    cb0, depth = every[:, 0].mean(), every[:, 1:].mean()
    worse = np.maximum(cb0, depth)
    return graded_finding(
        _SUBJECT,
        f"a tiny model on {_path(sizing)} in {sizing.precision}: cb0 is {cb0:.2%} and depth "
        f"{depth:.2%} of the way from plain fp32 to chance, expected under {_AGREEING:.0%}",
        passed=worse < _AGREEING,
        usable=worse < _USABLE,
    )


def _check_draws(ops: Ops) -> Finding:
    """Check that the sampler, with its noise, picks the codes that a CPU does."""
    logits = np.random.default_rng(0).normal(0, 1, (_DRAWS, CODES)).astype(np.float32)
    keys = draws.noise_keys(0, np.arange(_DRAWS), 0)
    arguments = mx.array(logits), mx.array(keys), mx.array([0.7] * _DRAWS), mx.array([64] * _DRAWS)
    found = np.array(ops.draw(*arguments))
    with mx.stream(mx.cpu):
        same = int((found == np.array(draws.draw(*arguments))).sum())
    return graded_finding(
        _SUBJECT,
        f"the sampler: {same} of {_DRAWS} draws are a CPU's, expected {_AGREEING_DRAWS} or more",
        passed=same >= _AGREEING_DRAWS,
        usable=same >= _USABLE * _DRAWS,
    )


def _path(sizing: Sizing) -> str:
    if sizing.kernels:
        return "the CUDA kernels"
    if sizing.backend.kind != "cpu":
        return "MLX's compiled ops"
    return "NumPy" if sizing.numpy_ops else "MLX's ops"
