"""Kyutai TTS on MLX: `kyutai:kyutai/tts-1.6b-en_fr`, or `kyutai:FOLDER` for a copy of it."""

from functools import partial
from importlib.util import find_spec

from maya_batch.engines import backend, memory, mimi
from maya_batch.engines.base import Engine, EngineOptions, ModelInfo, Setup
from maya_batch.engines.kyutai.checkpoint import (
    Checkpoint,
    fetch_config,
    open_checkpoint,
    source_of,
)
from maya_batch.engines.kyutai.config import KyutaiConfig
from maya_batch.engines.kyutai.voices import VOICES
from maya_batch.engines.precision import PRECISIONS, Fit, check_free, fit_precision, value_bytes
from maya_batch.errors import InputError, ModelError
from maya_batch.text.length import FRAME_SECONDS

LICENCE = (
    "Kyutai TTS and its Mimi codec: CC-BY-4.0; the listed voices (VCTK, CML-TTS): CC-BY-4.0; "
    "other voices: see kyutai/tts-voices, where the Expresso and EARS ones are non-commercial"
)

_BYTES_PER_WEIGHT = {"fp32": 4.0, "bf16": 2.0, "8bit": 1.25}  # 8bit leaves embeddings in bf16
_WORKING_BYTES = 2 * memory.GB  # the codec, its decoding and MLX's cache
_MAX_SEATS = {"cuda": 128, "metal": 32, "cpu": 8}
_SHARD_SECONDS_PER_SEAT = {"cuda": 60.0, "metal": 40.0, "cpu": 10.0}


def describe(model: str) -> ModelInfo:
    """The published model's languages, and a choice of its freely licensed voices."""
    source_of(model)
    return ModelInfo(
        name=model,
        licence=LICENCE,
        voices=VOICES,
        langs=("en", "fr"),
        sample_rate=mimi.SAMPLE_RATE,
        open_voices=True,
        sampling=("temperature", "top_k", "guidance"),
        precisions=PRECISIONS,
    )


def prepare(options: EngineOptions) -> Setup:
    """Fetch and check the checkpoint, and size the batch for this device."""
    return _prepare(options)[0]


def load(options: EngineOptions) -> Engine:
    """Load the model and its codec onto the device."""
    setup, checkpoint, fit = _prepare(options)
    from maya_batch.engines.kyutai.engine import KyutaiEngine

    if (free := memory.free_bytes(backend.start())) is not None:
        needs = partial(_least_bytes, checkpoint.config)
        check_free(fit.precision, needs, free - options.spare_gb * memory.GB)
    memory.limit(fit.total_bytes, _WORKING_BYTES // 4)
    with memory.explaining_out_of_memory(setup.batch_size):
        return KyutaiEngine(setup, checkpoint)


def check_fit(options: EngineOptions) -> tuple[str, ...]:
    """Refuse a device that is too small, from the model's config alone."""
    return _fit(options).notices


def _fit(options: EngineOptions) -> Fit:
    if options.codec or options.speaker_encoder:
        raise InputError(
            "Kyutai TTS brings its own codec and voices. Drop --codec and --speaker-encoder."
        )
    if not find_spec("sentencepiece"):
        raise ModelError(
            "Kyutai TTS needs sentencepiece. In the maya-batch folder, run: pip install '.[kyutai]'"
        )
    device = backend.start()
    return fit_precision(options, device, partial(_least_bytes, fetch_config(options.model)[0]))


def _prepare(options: EngineOptions) -> tuple[Setup, Checkpoint, Fit]:
    fit, device = _fit(options), backend.start()
    checkpoint = open_checkpoint(options.model)
    fixed, seat = _sizes(checkpoint.config, fit.precision)
    fitting = int((fit.total_bytes - fixed) // seat)
    seats = options.batch_size or min(fitting, _MAX_SEATS[device.kind])
    setup = Setup(
        revisions={"model": checkpoint.revision},
        device=device.name,
        precision=fit.precision,
        batch_size=seats,
        shard_seconds=seats * _SHARD_SECONDS_PER_SEAT[device.kind],
        sample_rate=mimi.SAMPLE_RATE,
        frame_seconds=FRAME_SECONDS,
        engine_version=3,
        notices=fit.notices,
        usable_gb=fit.total_bytes / memory.GB,
    )
    return setup, checkpoint, fit


def _sizes(config: KyutaiConfig, precision: str) -> tuple[float, int]:
    """The bytes that the model takes with no seat, and those of each seat."""
    fixed = config.weight_count * _BYTES_PER_WEIGHT[precision] + _WORKING_BYTES
    return fixed, config.cache_values_per_seat * value_bytes(precision)


def _least_bytes(config: KyutaiConfig, precision: str) -> float:
    return sum(_sizes(config, precision))
