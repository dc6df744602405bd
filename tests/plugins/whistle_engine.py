"""`--model whistle:NAME`: the tone engine, declaring nothing in common with Maya.

WHISTLE_VOCODER stands for the weights that its mode `timbre` needs, and WHISTLE_WEIGHTS names a
file of those that it always does.
"""

import os
from dataclasses import replace
from pathlib import Path

import tone_engine

from maya_batch.engines import hub
from maya_batch.engines.base import Component, Finding


def describe(model):
    return replace(
        tone_engine.describe(model),
        precisions=("fp16", "int4"),
        clone_modes=("timbre", "continue"),
        transcript_modes=("continue",),
        guidance_modes=("continue",),
        components=(Component("vocoder", ("timbre",)),),
        escape_text=_without_markup,
    )


def prepare(options):
    setup = tone_engine.prepare(replace(options, precision=options.precision or "fp16"))
    revisions = dict(setup.revisions)
    if weights := os.environ.get("WHISTLE_WEIGHTS"):
        revisions["model"] = hub.fingerprint([Path(weights)])
    if "vocoder" in options.components:
        revisions["vocoder"] = os.environ.get("WHISTLE_VOCODER", "1")
    return replace(setup, revisions=revisions)


def load(options):
    return tone_engine.ToneEngine(prepare(options))


def self_test(options):
    yield Finding("pitch", "too low", False)


def _without_markup(text):
    return text.replace("@@", "")
