"""Kyutai's voices: embeddings from its voice repository, or files of the user's."""

import re
from pathlib import Path

from maya_batch.engines import hub
from maya_batch.engines.base import Voice
from maya_batch.engines.bounds import Refusal
from maya_batch.engines.kyutai.checkpoint import Checkpoint
from maya_batch.engines.kyutai.config import VOICE_FRAMES
from maya_batch.engines.tensors import read_header
from maya_batch.errors import ModelError
from maya_batch.wording import did_you_mean, quoted

REPOSITORY = "kyutai/tts-voices"
TENSOR = "speaker_wavs"
LOCAL_FOLDER = "voices"
"""A copy of the repository under this name, beside the weights, is looked in first."""

_IN_REPOSITORY = re.compile(r"(?:\w[\w .-]*/)+\w[\w .-]*")
_CML_CLIPS = (
    "296_1028_000022-0001",
    "928_486_000075-0001",
    "1406_1028_000009-0003",
    "2216_1745_000007-0001",
    "7601_7727_000062-0001",
    "9834_9697_000150-0003",
    "10087_11650_000028-0002",
    "10177_10625_000134-0003",
)
VOICES = (
    *(Voice(f"vctk/p{speaker}_023.wav", ("en",)) for speaker in range(225, 233)),
    *(Voice(f"cml-tts/fr/{clip}.wav", ("fr",)) for clip in _CML_CLIPS),
)
"""What `auto` draws on. All are CC-BY-4.0, as not every voice of the repository is."""


def voice_file(name: str, checkpoint: Checkpoint) -> Path:
    """The embedding that `name` stands for, downloaded if need be and checked against the model."""
    path = _find(name, checkpoint)
    try:
        shapes, _ = read_header(path)
    except ModelError as error:
        raise Refusal(f"the voice {quoted(name)} is not a readable safetensors file") from error
    expected = (1, checkpoint.config.voice_width, VOICE_FRAMES)
    if shapes.get(TENSOR) != expected:
        raise Refusal(f"the voice {quoted(name)} needs a tensor {TENSOR} of shape {list(expected)}")
    return path


def _find(name: str, checkpoint: Checkpoint) -> Path:
    if name.endswith(".safetensors"):
        return Path(name).expanduser()
    if _IN_REPOSITORY.fullmatch(name):
        inside = name + checkpoint.config.voice_suffix
        local = checkpoint.folder / LOCAL_FOLDER / inside
        if local.is_file():
            return local
        if path := _from_repository(inside, local):
            return path
    raise Refusal(
        f"there is no voice {quoted(name)}: give a path in {REPOSITORY} or a .safetensors file."
        + did_you_mean(name, (voice.name for voice in VOICES))
    )


def _from_repository(inside: str, local: Path) -> Path | None:
    """Download a voice. None only if the hub has no such file: an outage must not reject rows."""
    from huggingface_hub import errors, hf_hub_download

    if folder := hub.cached(REPOSITORY, [inside]):
        return folder / inside
    try:
        return Path(hf_hub_download(REPOSITORY, inside))
    except errors.RemoteEntryNotFoundError:
        return None
    except Exception as error:  # the client raises its own, its HTTP library's and OS errors
        raise ModelError(
            f"Cannot download {inside} from {REPOSITORY} ({type(error).__name__}). "
            f"Check the network, or put that file at {local}."
        ) from error
