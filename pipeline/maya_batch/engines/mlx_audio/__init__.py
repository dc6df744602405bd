"""The speech models of the mlx-audio library: `mlx-audio:REPO` or `mlx-audio:FOLDER`."""

from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from maya_batch.engines import backend, hub, memory
from maya_batch.engines.base import Engine, EngineOptions, ModelInfo, Setup, Voice
from maya_batch.engines.mlx_audio.profiles import BREEZE, Profile, profile_for
from maya_batch.engines.tensors import read_json
from maya_batch.errors import InputError, ModelError
from maya_batch.text.length import FRAME_SECONDS

_CONFIG = "config.json"
_PRECISION = "its stored precision"
_USUAL_SAMPLE_RATE = 24_000
_SHARD_SECONDS = 120.0
_CACHE_BYTES = memory.GB


def describe(model: str) -> ModelInfo:
    """Describe a model by its folder's config or its hub id, so a download changes nothing."""
    source = _source(model)
    folder = Path(source).expanduser()
    profile = _profile(folder) if (folder / _CONFIG).is_file() else profile_for(source)
    return ModelInfo(
        name=model,
        licence=profile.licence,
        voices=(Voice("default", profile.langs, mode="plain"),),
        langs=profile.langs,
        sample_rate=_USUAL_SAMPLE_RATE,
        clone_modes=profile.clone_modes,
        open_voices=True,
        sampling=("temperature", "top_k", "top_p", "repetition_penalty", "guidance"),
        reserved=profile.reserved,
        takes_instruction=True,
        precisions=(),
        transcript_modes=("icl",),
    )


def prepare(options: EngineOptions) -> Setup:
    """Fetch the model and read its sample rate."""
    return _prepare(options)[0]


def load(options: EngineOptions) -> Engine:
    """Load the model through mlx-audio."""
    setup, folder = _prepare(options)
    from maya_batch.engines.mlx_audio.engine import MlxAudioEngine, load_model

    usable = memory.usable_bytes(backend.start(), options.memory_gb, options.spare_gb)
    memory.limit(usable, _CACHE_BYTES)
    return MlxAudioEngine(setup, load_model(_source(options.model), folder), _profile(folder))


def _prepare(options: EngineOptions) -> tuple[Setup, Path]:
    if options.precision not in (None, _PRECISION) or options.codec or options.speaker_encoder:
        raise InputError(
            "An mlx-audio model runs as it is stored, with its own codec. Drop --precision, "
            "--codec and --speaker-encoder; for fewer bits, name a quantised copy of the model."
        )
    try:
        version("mlx-audio")
    except PackageNotFoundError as error:
        raise ModelError(
            "mlx-audio is not installed. In the maya-batch folder, run: pip install '.[mlx-audio]'"
        ) from error
    device = backend.start()
    files = _fetch(_source(options.model))
    config = _read_config(files.folder)
    setup = Setup(
        revisions={"model": files.revision(_visible_files(files.folder))},
        device=device.name,
        precision=_PRECISION,
        batch_size=1,
        shard_seconds=_SHARD_SECONDS,
        sample_rate=config.get("sample_rate") or config.get("sampling_rate") or _USUAL_SAMPLE_RATE,
        frame_seconds=FRAME_SECONDS,
    )
    return setup, files.folder


def _source(model: str) -> str:
    if source := model.partition(":")[2]:
        return source
    raise InputError(
        f"--model {model}: name a hub id or folder, as in mlx-audio:mlx-community/Breeze-TTS-2-mlx"
    )


def _fetch(source: str) -> hub.ModelFiles:
    """Fetch the whole repository, since only mlx-audio knows which files a model needs."""
    patterns = ["*", _CONFIG, "*.safetensors"]
    if profile_for(source) is BREEZE:
        patterns.append("audio_tokenizer/*.safetensors")
    advice = "Check the name and the network, or give a folder: mlx-audio:FOLDER"
    return hub.fetch(source, patterns, advice=advice)


def _read_config(folder: Path) -> dict[str, Any]:
    config = read_json(folder / _CONFIG)
    if not isinstance(config, dict):
        raise ModelError(f"{folder / _CONFIG}: this is not a model's config. Download it again.")
    return config


def _profile(folder: Path) -> Profile:
    return profile_for(str(_read_config(folder).get("model_type")))


def _visible_files(folder: Path) -> list[Path]:
    """All but what git, the hub's client and the Finder keep beside a model."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(part[0] == "." for part in path.relative_to(folder).parts)
    )
