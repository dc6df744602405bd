"""Piper: small ONNX voices that make real speech on any CPU.

`piper:en_US-ljspeech-medium` names a voice of rhasspy/piper-voices; `piper:PATH.onnx` a local one,
with its `PATH.onnx.json` beside it. Commas join several, and `+speakers` after one asks for each of
its speakers.
"""

from importlib.util import find_spec

from maya_batch.engines import hub
from maya_batch.engines.base import EngineOptions, ModelInfo, Setup
from maya_batch.engines.piper.engine import PiperEngine
from maya_batch.engines.piper.files import REPOSITORY, VoiceFile, voice_files
from maya_batch.engines.piper.speakers import is_lone_voice, speakers_of
from maya_batch.errors import InputError, ModelError
from maya_batch.text.length import FRAME_SECONDS

__all__ = ["REPOSITORY", "describe", "load", "prepare"]

_SHARD_SECONDS = 900.0


def describe(model: str) -> ModelInfo:
    """The voices of `model`. Only `+speakers`, or a local file in a list, has its config read."""
    files = voice_files(model)
    voices = tuple(speaker.voice for speaker in speakers_of(files))
    stems = ", ".join(file.stem for file in files)
    noun, pronoun = ("voices", "each") if files[1:] else ("voice", "it")
    return ModelInfo(
        name=model,
        licence=f"piper-tts: GPL-3.0; the {noun} {stems}: "
        f"see the MODEL_CARD published with {pronoun}",
        voices=voices,
        langs=tuple(sorted({lang for voice in voices for lang in voice.langs})),
        sample_rate=16_000 if any(file.stem.endswith("low") for file in files) else 22_050,
        precisions=("fp32",),
        voices_keep_to_langs=True,
    )


def prepare(options: EngineOptions) -> Setup:
    """Fetch the voices. The lowest of their sample rates is the corpus's."""
    if not all(find_spec(module) for module in ("piper", "onnx")):
        raise ModelError(
            "Piper is not installed. In the maya-batch folder, run: pip install '.[piper]'"
        )
    describe(options.model).check_precision(options.precision)
    if options.codec or options.speaker_encoder:
        raise InputError("Piper has no use for --codec or --speaker-encoder. Drop the flag.")
    files = voice_files(options.model)
    return Setup(
        revisions=_revisions(files),
        device="CPU",
        precision="fp32",
        batch_size=1,
        shard_seconds=_SHARD_SECONDS,
        sample_rate=min(file.piper_config().sample_rate for file in files),
        frame_seconds=FRAME_SECONDS,
    )


def load(options: EngineOptions) -> PiperEngine:
    """Load the voices."""
    return PiperEngine(prepare(options), voice_files(options.model))


def _revisions(files: list[VoiceFile]) -> dict[str, str]:
    """A digest of all the files, and of each voice, so that a refusal names the one at fault."""
    paths = {file.label: (file.graph_path(), file.config_path()) for file in files}
    whole = {"model": hub.fingerprint(path for pair in paths.values() for path in pair)}
    if is_lone_voice(files):
        return whole
    return whole | {label: hub.fingerprint(pair) for label, pair in paths.items()}
