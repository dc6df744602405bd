"""Loads a transformers speech recogniser by its hub id or folder."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from maya_batch.errors import InputError, ModelError
from maya_batch.quality.asr.base import Recogniser, explaining_recogniser_memory
from maya_batch.quality.asr.ctc import CtcRecogniser
from maya_batch.quality.asr.whisper import WhisperRecogniser

_GPU_BATCH_SECONDS = 120.0


def load_recogniser(name: str, trust_remote_code: bool, device: str | None = None) -> Recogniser:
    """Load `name` on `device`, by default the GPU where there is one."""
    if not all(find_spec(module) for module in ("torch", "transformers", "rapidfuzz")):
        raise ModelError(
            f"The recogniser {name} needs the extra asr. "
            "In the maya-batch folder, run: pip install '.[asr]'"
        )
    try:
        model, features, tokenizer = _parts(name, trust_remote_code)
    except InputError:
        raise
    except Exception as error:  # transformers, the hub and each weight format raise their own
        raise ModelError(_explain(name, error)) from error
    device = device or _best_device()
    with explaining_recogniser_memory():
        model = model.requires_grad_(False).eval().to(device)
    if model.config.model_type == "whisper":
        return WhisperRecogniser(model, features, tokenizer)
    # A CPU gains nothing from a batch, and unpadded clips score the same in any group.
    return CtcRecogniser(model, features, tokenizer, 0 if device == "cpu" else _GPU_BATCH_SECONDS)


def _parts(name: str, trust_remote_code: bool) -> tuple[Any, Any, Any]:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    folder = Path(name).expanduser()
    source, trust = (
        str(folder) if folder.is_dir() else name,
        {"trust_remote_code": trust_remote_code},
    )
    config = transformers.AutoConfig.from_pretrained(source, **trust)
    if config.model_type == "whisper":
        kind = transformers.WhisperForConditionalGeneration
    elif type(config) in transformers.MODEL_FOR_CTC_MAPPING or "AutoModelForCTC" in getattr(
        config, "auto_map", {}
    ):
        kind = transformers.AutoModelForCTC
    else:
        raise InputError(
            f"The recogniser {name} is a {config.model_type} model. Give a CTC or Whisper model, "
            "such as facebook/wav2vec2-base-960h."
        )
    model, report = kind.from_pretrained(source, dtype="float32", output_loading_info=True, **trust)
    if untrained := sorted(key for key in report["missing_keys"] if "masked_spec" not in key):
        raise InputError(
            f"The recogniser {name} has no weights for {untrained[0]}. "
            "Give a model that was fine-tuned to write text."
        )
    features = transformers.AutoFeatureExtractor.from_pretrained(source, **trust)
    return model, features, transformers.AutoTokenizer.from_pretrained(source, **trust)


def _explain(name: str, error: Exception) -> str:
    if "trust_remote_code" in str(error):
        return (
            f"The recogniser {name} runs code of its own. "
            "If you have read that code and trust it, add --trust-remote-code."
        )
    reason = (str(error).strip() or type(error).__name__).splitlines()[0]
    return (
        f"Cannot load the recogniser {name}: {reason}\n"
        "Give the hub id or folder of a CTC or Whisper model, such as facebook/wav2vec2-base-960h."
    )


def _best_device() -> str:
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"
