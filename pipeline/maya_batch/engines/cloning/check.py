"""`doctor`'s checks of the speaker encoder."""

import mlx.core as mx

from maya_batch.engines import cloning, hub
from maya_batch.engines.base import Finding
from maya_batch.engines.checking import verdict, vowels
from maya_batch.engines.cloning.ecapa import Ecapa
from maya_batch.engines.cloning.features import SAMPLE_RATE
from maya_batch.errors import ModelError

_AGREEING, _USABLE = 0.999, 0.9  # cosines
_SECONDS = 0.81


def check_speaker_encoder(source: str | None, download: bool) -> Finding:
    """Check the encoder in `source`, or else the default one if it can be had."""
    default, revision = cloning.DEFAULT_SPEAKER_ENCODER, cloning.SPEAKER_ENCODER_REVISION
    if not (source or download or hub.cached(default, [cloning.CHECKPOINT_FILE], revision)):
        return Finding("speaker", f"not run: {default} is not downloaded, and only clones need it")
    try:
        folder = cloning.fetch_speaker_encoder(source).folder
    except ModelError as error:
        return Finding("speaker", f"not run: {str(error).splitlines()[0]}")
    try:
        return compare_encoder("speaker", Ecapa.load(folder / cloning.CHECKPOINT_FILE))
    except ModelError as error:
        return Finding("speaker", str(error), False)


def compare_encoder(subject: str, ecapa: Ecapa) -> Finding:
    """Its vector must be that of a CPU, and nearer to the same voice than to another."""
    sound = vowels(_SECONDS, SAMPLE_RATE)
    vector = ecapa.embed(sound)
    with mx.stream(mx.cpu):
        agreement = vector @ ecapa.embed(sound)
    same = vector @ ecapa.embed(vowels(_SECONDS, SAMPLE_RATE, pitch=121))
    other = vector @ ecapa.embed(vowels(_SECONDS, SAMPLE_RATE, pitch=290, shift=1.35))
    return verdict(
        subject,
        f"speaker encoder: cosine {agreement:.4f} with a CPU's vector, "
        f"{same:.3f} with the same voice, {other:.3f} with another",
        passed=agreement >= _AGREEING and same > other,
        usable=agreement >= _USABLE,
    )
