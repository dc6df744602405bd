"""Estimates how long a row will be, and how much of the disk it will take."""

import math
from typing import NamedTuple

from maya_batch.job import Job
from maya_batch.script import Script
from maya_batch.text.length import FRAME_SECONDS, expected_frames

_FLAC_BYTES_PER_SAMPLE = 1.2  # the Piper example takes 1.1
_CODE_BYTES_PER_SECOND = 32 * 2 / FRAME_SECONDS


class RowEstimate(NamedTuple):
    """The expected size of a row. `plan`, the frozen plan and the shard size all use it."""

    speech_seconds: float
    """What the engine has to make."""
    seconds: float
    """The same, with the gaps between pieces."""
    disk_bytes: int


def estimate_row(script: Script, job: Job, sample_rate: int) -> RowEstimate:
    """Add up the row's pieces, as far as `--max-frames` lets them be spoken."""
    frames, gaps, max_frames = 0.0, -1, job.max_frames or math.inf
    for piece in script.model_pieces or script.pieces:
        if frames < max_frames:
            frames += max(1.0, expected_frames(piece, script.lang))
            gaps += 1
    speech = min(frames, max_frames) * FRAME_SECONDS
    per_second = sample_rate * _FLAC_BYTES_PER_SAMPLE + _CODE_BYTES_PER_SECOND * job.keep_codes
    disk_bytes = int(speech * per_second) + len(script.extra)
    return RowEstimate(speech, speech + job.gap_seconds * gaps, disk_bytes)
