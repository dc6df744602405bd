"""Real speech from Piper, and ways to damage it, for testing the checks."""

import functools
from collections import deque
from dataclasses import replace
from itertools import accumulate

import numpy as np
import pytest

from maya_batch.engines import piper
from maya_batch.engines.base import EngineOptions, Piece
from maya_batch.errors import ModelError
from maya_batch.job import Job
from maya_batch.quality.inspector import Inspector

PIPER = "piper:en_US-ljspeech-medium"
WAV2VEC2 = "facebook/wav2vec2-base-960h"
WHISPER = "openai/whisper-tiny"
RATE = 22_050

DAMAGE = {
    "last 30 % cut": lambda audio: audio[: int(0.7 * len(audio))],
    "last second looped": lambda audio: np.concatenate([audio, *[audio[-RATE:]] * 2]),
    "15 s of silence added": lambda audio: np.pad(audio, (0, 15 * RATE)),
    "clipped": lambda audio: np.clip(4 * audio / np.abs(audio).max(), -1, 1),
}


def or_skip(load, *arguments):
    """`load(*arguments)`, skipping the test when an extra or a download is missing."""
    try:
        return load(*arguments)
    except ModelError as error:
        pytest.skip(str(error).splitlines()[0])


@functools.cache
def piper_engine(model=PIPER):
    return or_skip(piper.load, EngineOptions(model))


@functools.cache
def listening_inspector(model=WAV2VEC2):
    return or_skip(Inspector, Job("", asr=model), RATE)


@functools.cache
def say(text, seed=0, model=PIPER):
    piece = Piece(text, "en", piper.describe(model).voices[0], seed)
    return next(piper_engine(model).speak(deque([piece]), lambda seconds: None))


def join_errors(inspector, parts, gap_seconds):
    """Join speeches, and measure how far the words on each side of a join are from it."""
    audio = [_trimmed(part.audio) for part in parts]
    gap = np.zeros(round(gap_seconds * RATE), np.float32)
    texts = [part.piece.text for part in parts]
    joined = replace(
        parts[0],
        piece=replace(parts[0].piece, text=" ".join(texts)),
        audio=np.concatenate([samples for own in audio for samples in (own, gap)]),
    )
    words = inspector.inspect([joined])[0].words
    firsts = accumulate(len(text.split()) for text in texts[:-1])
    starts = accumulate((len(own) + len(gap)) / RATE for own in audio[:-1])
    errors = []
    for first, start in zip(firsts, starts, strict=True):
        errors.append(words[first - 1].end_seconds - (start - gap_seconds))
        errors.append(words[first].start_seconds - start)
    return np.abs(errors)


def _trimmed(audio):
    """`audio` from its first to its last sample above 3 % of the peak."""
    loud = np.flatnonzero(np.abs(audio) > 0.03 * np.abs(audio).max())
    return audio[loud[0] : loud[-1] + 1]
