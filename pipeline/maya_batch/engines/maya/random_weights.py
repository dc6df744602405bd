"""Random weights and a stand-in tokenizer that cost what the real ones do."""

import dataclasses
import json
import math

import mlx.core as mx

from maya_batch.engines import backend, memory
from maya_batch.engines.base import EngineOptions, Setup
from maya_batch.engines.cloning.encoder import ReferenceEncoder
from maya_batch.engines.maya.budget import Budget, budget_for
from maya_batch.engines.maya.engine import MayaEngine
from maya_batch.engines.maya.geometry import END, Geometry
from maya_batch.engines.maya.loading import assemble, codec_ops
from maya_batch.engines.maya.prompt import PromptBuilder
from maya_batch.engines.maya.sizing import Sizing
from maya_batch.engines.maya.voices import LANGS, published_speakers
from maya_batch.engines.mimi.codec import Mimi
from maya_batch.engines.tensors import Shape
from maya_batch.text.length import expected_frames

# About 0.3 tokens a character in English and 0.4 in Indic scripts.
_TOKEN_PATTERN = r" ?[A-Za-z]{1,4}| ?[^\sA-Za-z]{1,3}"
# A CPU would take minutes to draw every value. This is prime, so each row repeats from a new place.
_MAX_CPU_DRAWS = 200_003


def random_engine(
    geometry: Geometry, options: EngineOptions, sizing: Sizing, setup: Setup
) -> MayaEngine:
    """An engine whose pieces each end at their text's expected length."""
    with memory.explaining_out_of_memory(sizing.seats, sizing.lower_memory_gb):
        codec = Mimi.random(0, *codec_ops(sizing))
        engine = assemble(
            random_tensors(geometry),
            geometry,
            PromptBuilder(tokenizer_json(), "the random model"),
            published_speakers(),
            codec,
            ReferenceEncoder.random(codec, 0),
            options,
            sizing,
            setup,
        )
    engine.budget_for = _ending_when_expected
    return engine


def random_tensors(geometry: Geometry) -> dict[str, mx.array]:
    """Lazy bf16 tensors of a model that stops as soon as it may."""
    return {name: _favouring_end(name, noise) for name, noise in noise_tensors(geometry).items()}


def noise_tensors(geometry: Geometry) -> dict[str, mx.array]:
    """Lazy bf16 tensors, each of which keeps its input's variance."""
    shapes = geometry.shapes()
    keys = mx.random.split(mx.random.key(0), len(shapes))
    return {
        name: _noise(name, shape, key)
        for (name, shape), key in zip(shapes.items(), keys, strict=True)
    }


def tokenizer_json() -> str:
    """A tokenizer that cuts text into short runs, and calls each of them unknown."""
    controls = ["<|audio|>", *(f"<|lang:{lang}|>" for lang in LANGS)]
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    split = {"pattern": {"Regex": _TOKEN_PATTERN}, "behavior": "Isolated", "invert": False}
    return json.dumps(
        {
            "version": "1.0",
            "added_tokens": [
                {"id": number, "content": token, "special": True, **flags}
                for number, token in enumerate(controls, start=1)
            ],
            "pre_tokenizer": {"type": "Split", **split},
            "model": {"type": "WordLevel", "vocab": {"<unk>": 0}, "unk_token": "<unk>"},
        }
    )


def _noise(name: str, shape: Shape, key: mx.array) -> mx.array:
    if len(shape) == 1:
        return mx.full(shape, float(name.endswith(".weight")), mx.bfloat16)
    reach = (3 / shape[-1]) ** 0.5  # a product keeps its input's variance
    size = math.prod(shape)
    if size > _MAX_CPU_DRAWS and not backend.on_gpu():
        drawn = mx.random.uniform(-reach, reach, (_MAX_CPU_DRAWS,), mx.bfloat16, key=key)
        return mx.tile(drawn, math.ceil(size / len(drawn)))[:size].reshape(shape)
    return mx.random.uniform(-reach, reach, shape, mx.bfloat16, key=key)


def _favouring_end(name: str, tensor: mx.array) -> mx.array:
    """Carry a constant from each frame to END's logit along channel 0, which no layer writes."""
    if name == "audio_in.table.weight":
        tensor[:, 0] = tensor.shape[1] ** -0.5
    elif name.endswith(("o_proj.weight", "down_proj.weight")):
        tensor[0] = 0
    elif name == "backbone.cb0_head.weight":
        tensor[END, 0] = 64
    return tensor


def _ending_when_expected(
    text: str, lang: str, prompt_positions: int, max_frames: int | None
) -> Budget:
    budget = budget_for(text, lang, prompt_positions, max_frames)
    return dataclasses.replace(budget, minimum=max(4, round(expected_frames(text, lang))))
