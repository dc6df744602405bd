"""Recognisers that run on transformers and torch: Whisper, and CTC models of other designs."""

import functools
import math
import sys
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from maya_batch.engines import memory
from maya_batch.errors import InputError, ModelError
from maya_batch.quality.asr import whisper
from maya_batch.quality.asr.alphabet import Alphabet
from maya_batch.quality.asr.base import ADVICE, EXAMPLE, Recogniser, untrained_error
from maya_batch.quality.asr.ctc import ADAPTERS, NO_ADAPTER, CtcRecogniser, Logits, Part
from maya_batch.recogniser_choice import AsrChoice

_GPU_BATCH_SECONDS = 120.0
_PADDING = 1.2  # models without an attention mask hear the padding, so keep it small
_LIBRARY_BYTES = 1_000_000_000  # torch's kernels and workspaces
_CTC_BYTES_PER_SECOND = 20_000_000  # three copies of what wav2vec2's first convolution makes


class TransformersCtc(CtcRecogniser):
    """Hears parts in batches of similar length that hold up to `batch_seconds`."""

    batch_invariant = False

    def __init__(self, model: Any, features: Any, tokenizer: Any, batch_seconds: float) -> None:
        super().__init__(_alphabets(model.config, tokenizer), features.sampling_rate)
        self._model, self._features = model, features
        self._batch_samples = batch_seconds * self.sample_rate
        self._adapter, self.is_fast = NO_ADAPTER, model.device.type == "cuda"

    def logits(self, parts: Sequence[Part], adapter: str) -> list[Logits]:
        self._use_adapter(adapter)
        lengths, found = [len(part.audio) for part in parts], {}
        for batch in _batches(lengths, self._batch_samples):
            inputs = self._features(
                [parts[i].audio for i in batch],
                sampling_rate=self.sample_rate,
                padding=True,
                return_tensors="pt",
            )
            logits = self._model(**inputs.to(self._model.device)).logits
            for i, padded in zip(batch, logits.cpu().numpy(), strict=True):
                frames = math.ceil(len(padded) * lengths[i] / lengths[batch[0]])
                found[i] = padded[:frames, parts[i].columns]
        return [found[i] for i in range(len(parts))]

    def _use_adapter(self, name: str) -> None:
        if name == self._adapter:
            return
        try:
            self._model.load_adapter(name)
        except OSError as error:
            raise ModelError(f"Cannot load the recogniser's adapter {name}: {error}") from error
        self._model.requires_grad_(False)  # the adapter may bring a new output layer
        self._adapter = name


def is_installed() -> bool:
    """Whether the extra asr is."""
    return all(find_spec(module) for module in ("torch", "transformers"))


def load(choice: AsrChoice, trust_remote_code: bool) -> Recogniser:
    """Load a recogniser, on the GPU where torch finds one."""
    model, features, tokenizer = _parts(choice, trust_remote_code)
    model = model.requires_grad_(False).eval().to(device := best_device())
    if model.config.model_type == "whisper":
        return whisper.WhisperRecogniser(model, features, tokenizer)
    # A CPU gains nothing from a batch, and unpadded clips score the same in any group.
    return TransformersCtc(model, features, tokenizer, 0 if device == "cpu" else _GPU_BATCH_SECONDS)


@functools.cache
def measure(choice: AsrChoice, trust_remote_code: bool) -> int:
    """Download a recogniser, and count the bytes of its weights and of its largest batch."""
    model = _parts(choice, trust_remote_code)[0]
    if model.config.model_type == "whisper":
        batch = whisper.batch_bytes(model.config)
    else:
        batch = int(_GPU_BATCH_SECONDS * _CTC_BYTES_PER_SECOND)
    return int(model.get_memory_footprint()) + batch + _LIBRARY_BYTES


def confine_to_spare_memory() -> None:
    """Beside an MLX engine on NVIDIA, make torch run out of memory before the card does."""
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        card = torch.cuda.mem_get_info()[1]
        if (spare := memory.share_card(card)) is not None:
            torch.cuda.set_per_process_memory_fraction(max(spare, 0) / card)


def best_device() -> str:
    """Where torch would run a recogniser."""
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def _parts(choice: AsrChoice, trust_remote_code: bool) -> tuple[Any, Any, Any]:
    if not is_installed():
        raise ModelError(
            f"The recogniser {choice.name} needs the extra asr. "
            "In the maya-batch folder, run: pip install '.[asr]'. On NVIDIA, name the backend too, "
            "as in '.[cuda13,asr]'. For cuda12, see docs/install.md."
        )
    try:
        return _read_parts(choice, trust_remote_code)
    except InputError:
        raise
    except Exception as error:  # transformers, the hub and each weight format raise their own
        raise ModelError(_explain(choice.name, error)) from error


def _read_parts(choice: AsrChoice, trust_remote_code: bool) -> tuple[Any, Any, Any]:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    name, folder = choice.name, Path(choice.name).expanduser()
    source = str(folder) if folder.is_dir() else name
    how = {"trust_remote_code": trust_remote_code, "revision": choice.commit or "main"}
    config = transformers.AutoConfig.from_pretrained(source, **how)
    if config.model_type == "whisper":
        kind = transformers.WhisperForConditionalGeneration
    elif type(config) in transformers.MODEL_FOR_CTC_MAPPING or "AutoModelForCTC" in getattr(
        config, "auto_map", {}
    ):
        kind = transformers.AutoModelForCTC
    else:
        raise InputError(
            f"The recogniser {name} is a {config.model_type} model. Give a CTC or Whisper model, "
            f"such as {EXAMPLE}."
        )
    model, report = kind.from_pretrained(source, dtype="float32", output_loading_info=True, **how)
    if untrained := sorted(key for key in report["missing_keys"] if "masked_spec" not in key):
        raise untrained_error(name, untrained[0])
    features = transformers.AutoFeatureExtractor.from_pretrained(source, **how)
    return model, features, transformers.AutoTokenizer.from_pretrained(source, **how)


def _explain(name: str, error: Exception) -> str:
    if "trust_remote_code" in str(error):
        return (
            f"The recogniser {name} runs code of its own. "
            "If you have read that code and trust it, add --trust-remote-code."
        )
    reason = (str(error).strip() or type(error).__name__).splitlines()[0]
    return f"Cannot load the recogniser {name}: {reason}\n{ADVICE}"


def _alphabets(config: Any, tokenizer: Any) -> dict[str, Alphabet]:
    vocabularies = getattr(tokenizer, "vocab", {})
    alphabets = {}
    for adapter in ADAPTERS:
        if isinstance(vocabularies.get(adapter), dict):
            tokenizer.set_target_lang(adapter)
            alphabets[adapter] = _alphabet(config, tokenizer, len(vocabularies[adapter]))
    return alphabets or {NO_ADAPTER: _alphabet(config, tokenizer, config.vocab_size)}


def _alphabet(config: Any, tokenizer: Any, size: int) -> Alphabet:
    """What each token writes between two letters, where a space is not trimmed away."""

    def write(*tokens: int) -> str:
        return str(tokenizer.decode(tokens, group_tokens=False, clean_up_tokenization_spaces=False))

    blank = getattr(config, "blank_token_id", tokenizer.pad_token_id)
    delimiter = getattr(tokenizer, "word_delimiter_token_id", None)
    silent = {blank, *tokenizer.all_special_ids, *range(len(tokenizer), size)} - {delimiter}
    letter = next((t for t in range(size) if t not in silent and write(t).isalpha()), blank)
    before = len(write(letter))
    after = len(write(letter, letter)) - before
    written = ("" if t in silent else write(letter, t, letter)[before:-after] for t in range(size))
    return Alphabet(tuple(written), blank)


def _batches(lengths: Sequence[int], budget: float) -> Iterator[list[int]]:
    """Indices into `lengths`, in batches that each start with their longest."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lambda i: -lengths[i]):
        longest = lengths[batch[0]] if batch else 0
        if batch and (longest * (len(batch) + 1) > budget or longest > _PADDING * lengths[index]):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
