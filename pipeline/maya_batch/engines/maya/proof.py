"""Proves the engine on the real weights, against figures that other ports measured on them."""

import hashlib
import math
from collections.abc import Callable, Iterator

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from maya_batch.engines import DEFAULT_MODEL
from maya_batch.engines.base import Finding, IncompleteFinding, Reference, Voice
from maya_batch.engines.checking import graded_finding
from maya_batch.engines.maya import release
from maya_batch.engines.maya.cache import Segment
from maya_batch.engines.maya.engine import MayaEngine
from maya_batch.engines.maya.geometry import CODES
from maya_batch.engines.maya.model import MayaModel
from maya_batch.engines.maya.prompt import Prompt
from maya_batch.engines.maya.respelling import respell
from maya_batch.errors import InputError, ModelError
from maya_batch.text.normalise import normalise

PROMPT_POSITIONS = (
    ("plain", "en", "Your order has shipped and will arrive tomorrow.", 11),
    ("Ritvik", "hi", "नमस्ते, आपका ऑर्डर कल पहुँच जाएगा।", 18),
    ("Kayal", "ta", "வேற லெவல்ல இருக்கு, நாளைக்கு மீட்டிங் மறக்காதே!", 21),
)
SAMPLE_TEXT = "क्या आपका वर्तमान पता 45, एमजी रोड, अंधेरी ईस्ट, मुंबई 400069 है? यदि हाँ, तो 1 दबाएं।"
SAMPLE_NLL = {"cb0": 1.11, "depth": 3.90}
NLL_TOLERANCE = 0.15
"""8-bit weights add 0.01 to the cb0 figure; the wrong voice adds 0.30, and the wrong text 7."""

_CHANCE_NLL = math.log(CODES)
_DEPTH_FRAMES = 32

Score = Callable[[mx.array, mx.array], mx.array]
"""(logits [frames, classes], those of the given codes [frames]) -> a figure for each frame"""


def check_release(engine: MayaEngine, model: str) -> Iterator[Finding]:
    """Compare the engine with the figures of the published release."""
    yield from _check_prompts(engine)
    yield from _check_sample(engine, model)


def _check_prompts(engine: MayaEngine) -> Iterator[Finding]:
    """Check the tokenizer and the prompt layouts, by the length of three prompts."""
    for name, lang, text, expected in PROMPT_POSITIONS:
        found = engine.prompter.build(engine.speaker_for(Voice(name)), text, lang).positions
        detail = f"{name}, {lang}: {found} positions, expected {expected}"
        yield Finding("proof", detail, found == expected)


def _check_sample(engine: MayaEngine, model: str) -> Iterator[Finding]:
    """Check the codec's encoder and the whole model, which must find its own sample likely."""
    try:
        sample = release.sample(model)
        clip = Reference(str(sample), hashlib.sha256(sample.read_bytes()).hexdigest(), "-", "hi")
        codes = engine.speaker_for(Voice("sample", mode="icl", reference=clip)).clips[0].codes
    except (InputError, ModelError, OSError):
        advice = f"{release.SAMPLE} is missing or cannot be read. Copy it from {DEFAULT_MODEL}."
        yield IncompleteFinding("proof", advice, False)
        return
    speaker = engine.speaker_for(Voice("Ritvik"))
    prompt = engine.prompter.build(speaker, respell(normalise(SAMPLE_TEXT, "hi"), "hi"), "hi")
    nll = negative_log_likelihood(engine.generator.model, prompt, codes)
    for part, found in (("cb0", nll[:, 0].mean()), ("depth", nll[:, 1:].mean())):
        expected = SAMPLE_NLL[part]
        yield graded_finding(
            "proof",
            f"sample, {part}: NLL {found:.2f}, expected {expected:.2f}",
            passed=abs(found - expected) <= NLL_TOLERANCE,
            usable=found < (expected + _CHANCE_NLL) / 2,
        )


def negative_log_likelihood(
    model: MayaModel, prompt: Prompt, codes: NDArray[np.integer]
) -> NDArray[np.float32]:
    """The negative log-likelihood of each of `codes` [frames, 32], at temperature 1."""
    return teacher_forced(
        model, prompt, codes, lambda logits, chosen: mx.logsumexp(logits, axis=1) - chosen
    )


def teacher_forced(
    model: MayaModel, prompt: Prompt, codes: NDArray[np.integer], score: Score
) -> NDArray[np.float32]:
    """The `score` of each of `codes` [frames, 32], given the prompt and the codes before it."""
    embed, frames = model.embeddings, mx.array(codes.astype(np.int32))
    text = [embed.prefix(prompt), embed.tokens(mx.array(prompt.body))]
    x = mx.concatenate([*text, embed.start(prompt.speaker)[None], embed.frames(frames)])
    model.cache.reset([len(x)], 1, 2 * len(x) + 64)
    model.cache.allocate(0, len(x))
    states = model.backbone(x, model.cache.prefill_attention([Segment(0, 0, len(x))], len(x)))
    model.cache.commit(states)
    states, cross = states[prompt.positions - 1 : -1], model.depth.cross(prompt.speaker)
    parts = (slice(at, at + _DEPTH_FRAMES) for at in range(0, len(codes), _DEPTH_FRAMES))
    return np.concatenate([_scored(model, states[p], frames[p], cross, score) for p in parts])


def _scored(
    model: MayaModel, states: mx.array, frames: mx.array, cross: mx.array, score: Score
) -> NDArray[np.float32]:
    columns = []

    def choose(level: int, logits: mx.array) -> mx.array:
        logits, code = logits.astype(mx.float32), frames[:, level]
        columns.append(score(logits, mx.take_along_axis(logits, code[:, None], axis=1).squeeze(1)))
        return code

    cb0 = choose(0, model.backbone.cb0_head(states))
    model.depth(states, cb0, mx.stack([cross] * len(frames)), choose)
    return np.array(mx.stack(columns, axis=1))
