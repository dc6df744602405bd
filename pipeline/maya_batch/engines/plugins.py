"""Does for a plugin what plugins written before `ModelInfo.components` leave to maya-batch."""

from maya_batch.engines import cloning
from maya_batch.engines.base import EngineOptions, Setup


def all_revisions(setup: Setup, options: EngineOptions) -> dict[str, str]:
    """The revisions in `setup`, and that of a `--speaker-encoder` which its family did not report.

    Such an encoder is taken to be ECAPA, as it was when those plugins' corpora were recorded.
    """
    revisions = dict(setup.revisions)
    if options.speaker_encoder and cloning.COMPONENT not in revisions:
        revisions |= cloning.prepare_speaker_encoder(options.speaker_encoder)
    return revisions
