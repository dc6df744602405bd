"""Turns a reference clip into what a model clones a voice from: codes and a speaker vector."""

from maya_batch.engines import hub
from maya_batch.errors import ModelError

COMPONENT = "speaker_encoder"
"""The encoder's key in `Setup.revisions`."""

DEFAULT_SPEAKER_ENCODER = "speechbrain/spkrec-ecapa-voxceleb"
SPEAKER_ENCODER_REVISION = "0f99f2d0ebe89ac095bcc5903c4dd8f72b367286"

CHECKPOINT_FILE = "embedding_model.ckpt"


def fetch_speaker_encoder(source: str | None) -> hub.ModelFiles:
    """The ECAPA network in `source`, a folder or hub id; by default the pinned official one."""
    source = source or DEFAULT_SPEAKER_ENCODER
    advice = (
        f"Give --speaker-encoder a folder that holds {CHECKPOINT_FILE} from "
        f"{DEFAULT_SPEAKER_ENCODER}, or clone in the mode icl, which needs no speaker encoder."
    )
    revision = SPEAKER_ENCODER_REVISION if source == DEFAULT_SPEAKER_ENCODER else None
    files = hub.fetch(source, [CHECKPOINT_FILE], revision=revision, advice=advice)
    if not (files.folder / CHECKPOINT_FILE).is_file():
        raise ModelError(f"{source}: this speaker encoder has no {CHECKPOINT_FILE}. {advice}")
    return files


def speaker_encoder_revision(files: hub.ModelFiles) -> str:
    """The network's commit, or a digest of its file when it came from a folder."""
    return files.revision([files.folder / CHECKPOINT_FILE])


def prepare_speaker_encoder(source: str | None) -> dict[str, str]:
    """Fetch the encoder, and return its entry for `Setup.revisions`."""
    return {COMPONENT: speaker_encoder_revision(fetch_speaker_encoder(source))}
