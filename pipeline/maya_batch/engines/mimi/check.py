"""`doctor`'s checks of Mimi."""

from collections.abc import Callable, Iterator, Sequence

import mlx.core as mx
import numpy as np
from numpy.typing import NDArray

from maya_batch.engines.base import Finding
from maya_batch.engines.checking import graded_finding, vowels
from maya_batch.engines.hub import ModelFiles
from maya_batch.engines.mimi import CODEC_REVISION, FRAME_SAMPLES, SAMPLE_RATE
from maya_batch.engines.mimi.batching import BUCKET_FRAMES, BatchDecoder, Codes
from maya_batch.engines.mimi.codec import Mimi
from maya_batch.engines.mimi.ops import MimiOps

ROUND_TRIP_DB = 13.4
"""What the published weights give for `vowels`. An unrelated sound gives 0 or less."""

_ROUND_TRIP_TOLERANCE, _UNRELATED_DB = 3.0, 3.0
_AGREEING_DB, _USABLE_DB = 40.0, 10.0
_MAX_DB = 200.0
_FRAMES = 10


def check_codec(files: ModelFiles, dtype: mx.Dtype, ops: type[MimiOps]) -> Iterator[Finding]:
    """Put a sound through the codec, as an engine runs it on this device."""
    mimi = Mimi.load(files.folder, dtype, ops)
    sound = vowels(_FRAMES * FRAME_SAMPLES / SAMPLE_RATE, SAMPLE_RATE)
    codes = np.array(mimi.encode(mx.array(sound)[None])[0])
    pieces = [codes[:2], codes]
    audio = BatchDecoder(mimi, 2 * BUCKET_FRAMES).start(pieces).collect()
    yield compare_decoder("codec", pieces, audio, lambda: Mimi.load(files.folder))
    if files.commit == CODEC_REVISION:
        found = _decibels(sound, audio[1])
        yield graded_finding(
            "codec",
            f"a sound comes back at {found:.1f} dB, expected {ROUND_TRIP_DB:.1f}",
            passed=found >= ROUND_TRIP_DB - _ROUND_TRIP_TOLERANCE,
            usable=found >= _UNRELATED_DB,
        )


def compare_decoder(
    subject: str,
    pieces: Sequence[Codes],
    audio: Sequence[NDArray[np.float32]],
    load_plain: Callable[[], Mimi],
) -> Finding:
    """Compare `audio` with what a CPU makes of each of `pieces` alone, in fp32."""
    with mx.stream(mx.cpu):
        plain = load_plain()
        exact = [np.array(plain.decode(mx.array(codes)[None])[0]) for codes in pieces]
    found = _decibels(np.concatenate(exact), np.concatenate(audio))
    detail = f"Mimi's decoder: {found:.0f} dB from plain fp32, expected {_AGREEING_DB:.0f} or more"
    return graded_finding(subject, detail, passed=found >= _AGREEING_DB, usable=found >= _USABLE_DB)


@np.errstate(all="ignore")
def _decibels(exact: NDArray[np.float32], found: NDArray[np.float32]) -> float:
    """The power of `exact` over that of the error. NaN where either is broken."""
    ratio = np.square(exact).sum() / np.square(exact - found).sum()
    return float(np.minimum(10 * np.log10(ratio), _MAX_DB))
