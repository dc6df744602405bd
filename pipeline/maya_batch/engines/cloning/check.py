"""`doctor`'s checks of the speaker encoder."""

import mlx.core as mx
import numpy as np

from maya_batch.engines import cloning, hub
from maya_batch.engines.backend import on_gpu
from maya_batch.engines.base import Finding
from maya_batch.engines.checking import graded_finding, vowels
from maya_batch.engines.cloning.ecapa import Ecapa
from maya_batch.engines.cloning.features import SAMPLE_RATE
from maya_batch.errors import ModelError

_AGREEING, _USABLE = 0.999, 0.9  # cosines
_SECONDS = 0.81


def check_speaker_encoder(source: str | None, needed: bool) -> Finding:
    """Check the encoder in `source`, or else the default one, which is fetched if `needed`."""
    default, revision = cloning.DEFAULT_SPEAKER_ENCODER, cloning.SPEAKER_ENCODER_REVISION
    if not (source or needed or hub.cached(default, [cloning.CHECKPOINT_FILE], revision)):
        return Finding("speaker", f"not run: {default} is not downloaded, and only clones need it")
    try:
        folder = cloning.fetch_speaker_encoder(source).folder
    except ModelError as error:
        return Finding("speaker", f"not run: {str(error).splitlines()[0]}")
    try:
        return compare_encoder("speaker", Ecapa.load(folder / cloning.CHECKPOINT_FILE), needed)
    except ModelError as error:
        return Finding("speaker", str(error), False)


def compare_encoder(subject: str, ecapa: Ecapa, needed: bool) -> Finding:
    """Check that `ecapa` tells two voices apart, and on a GPU gives a CPU's vector.

    No failure is fatal unless the encoder is `needed`.
    """
    sound = vowels(_SECONDS, SAMPLE_RATE)
    vector = ecapa.embed(sound)
    same = float(vector @ ecapa.embed(vowels(_SECONDS, SAMPLE_RATE, pitch=121)))
    other = float(vector @ ecapa.embed(vowels(_SECONDS, SAMPLE_RATE, pitch=290, shift=1.35)))
    detail = f"speaker encoder: cosine {same:.3f} with the same voice, {other:.3f} with another"
    passed, usable = same > other, bool(np.isfinite(vector).all())
    if on_gpu():
        with mx.stream(mx.cpu):
            agreement = float(vector @ ecapa.embed(sound))
        detail += f", {agreement:.4f} with a CPU's vector"
        passed, usable = passed and agreement >= _AGREEING, agreement >= _USABLE
    return graded_finding(subject, detail, passed=passed, usable=usable or not needed)
