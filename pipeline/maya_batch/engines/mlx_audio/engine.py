"""Speaks one piece at a time through an mlx-audio model's `generate`."""

import contextlib
import inspect
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from math import inf
from pathlib import Path
from typing import Any

import mlx.core as mx
import numpy as np
import soxr
from mlx_audio.tts import load
from mlx_audio.utils import get_model_name_parts, load_audio
from numpy.typing import NDArray

from maya_batch.engines import memory
from maya_batch.engines.base import Piece, Reference, Setup, Speech, Tick
from maya_batch.engines.bounds import Refusal, cap_for, one_at_a_time, stop_on_wrong_settings
from maya_batch.engines.faults import is_device_failure
from maya_batch.engines.mlx_audio.profiles import BREEZE, Profile
from maya_batch.errors import ModelError
from maya_batch.wording import printable

# What the models call a setting, where that is not its name here.
_ALIASES = {
    "guidance": ("cfg_scale", "guidance_scale", "cfg_weight", "cfg_strength", "cfg_value"),
    "instruction": ("instruct",),
    "reference clip": ("ref_audio",),
    "reference text": ("ref_text",),
}


def load_model(source: str, folder: Path) -> Any:
    """Load the model. mlx-audio falls back on a name to tell its kind, hence `source`."""
    try:
        return load(folder, model_name_parts=get_model_name_parts(source.rstrip("/")))
    except Exception as error:  # each model fails in its own way
        raise ModelError(f"{source}: mlx-audio cannot load this model: {_brief(error)}") from error


class MlxAudioEngine:
    """The `Engine` for mlx-audio's models.

    Every `generate` swallows unknown keywords, so only those that it names are relied on.
    """

    def __init__(self, setup: Setup, model: Any, profile: Profile) -> None:
        self.setup = setup
        self._model, self._profile = model, profile
        self._parameters = set(inspect.signature(model.generate).parameters)
        self._frame_samples = round(setup.sample_rate * setup.frame_seconds)

    def speak(self, queue: deque[Piece], tick: Tick) -> Iterator[Speech]:
        """Yield each piece's speech, in the queue's order."""
        stop_on_wrong_settings(queue, lambda p: self._arguments(p, p.voice.reference, max_tokens=1))
        yield from one_at_a_time(queue, lambda piece: self._speak_piece(piece, tick))

    def figures(self) -> dict[str, float]:
        """No running totals: this engine keeps none."""
        return {}

    def _speak_piece(self, piece: Piece, tick: Tick) -> Speech:
        started, cap = time.monotonic(), cap_for(piece)
        max_tokens = cap.frames * self._profile.tokens_per_frame
        room = cap.frames * self._frame_samples
        audio, cut = np.zeros(0, np.float32), False
        with self._clip(piece.voice.reference) as clip, self._pulse(tick):
            arguments = self._arguments(piece, clip, max_tokens)
            for result in self._generate(piece, arguments):
                made, audio = len(audio), np.concatenate([audio, self._samples(result)])
                tick((min(len(audio), room) - made) / self.setup.sample_rate)
                cut = len(audio) > room or result.token_count >= arguments.get("max_tokens", inf)
                if cut:
                    break
        if not len(audio):
            raise Refusal("the model made no audio for this text")
        audio = audio[:room]
        frames = -(-len(audio) // self._frame_samples)
        stop_reason = cap.stop_reason if cut else self._profile.stop_reason
        return Speech(piece, audio, frames, stop_reason, started, time.monotonic())

    def _arguments(self, piece: Piece, clip: object, max_tokens: int) -> dict[str, Any]:
        """The keywords for `generate`. Raises `Refusal` for a user's setting that it lacks."""
        offered = {"seed": piece.seed, "max_tokens": max_tokens, "lang_code": piece.lang}
        arguments: dict[str, Any] = {k: v for k, v in offered.items() if k in self._parameters}
        for setting, value in _settings(piece, clip).items():
            names = [name for name in _ALIASES.get(setting, (setting,)) if name in self._parameters]
            if not names:
                raise Refusal(f"this model takes no {setting}: leave it out")
            arguments[names[0]] = value
        if self._profile is BREEZE:
            arguments["cfg_scale"] = piece.sampling.guidance or 1  # its 0 drops the instruction
            if arguments["cfg_scale"] != 1 and not piece.voice.instruction:
                raise Refusal("Breeze guides only towards an instruction: give one, or no guidance")
            arguments["split_pattern"] = None  # one segment, so that one cap covers the piece
        return arguments

    def _generate(self, piece: Piece, arguments: dict[str, Any]) -> Iterator[Any]:
        mx.random.seed(piece.seed)
        np.random.seed(piece.seed)  # some models draw from NumPy's shared generator
        try:
            with (
                memory.explaining_out_of_memory(self.setup.batch_size),
                memory.wiring_only_on_request(),
            ):
                yield from self._model.generate(text=piece.text, **arguments)
        except ValueError as error:  # how the models reject a voice, a text or a setting
            raise Refusal(f"the model refused this: {_brief(error)}") from error
        except (ImportError, OSError, RuntimeError) as error:
            raise ModelError(f"mlx-audio failed to run this model: {_brief(error)}") from error

    def _samples(self, result: Any) -> NDArray[np.float32]:
        audio = np.array(mx.array(result.audio).astype(mx.float32)).ravel()
        if result.sample_rate != self.setup.sample_rate:
            audio = soxr.resample(audio, result.sample_rate, self.setup.sample_rate)
        return audio

    @contextlib.contextmanager
    def _clip(self, reference: Reference | None) -> Iterator[object]:
        """The clip as mlx-audio's own command passes it: a path for some models, else samples."""
        if reference is None:
            yield None
            return
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"clip{Path(reference.path).suffix}")
            path.write_bytes(reference.read())
            try:
                samples = load_audio(str(path), sample_rate=self._model.sample_rate)
            except Exception as error:  # its decoders share no narrower base
                if is_device_failure(str(error)) or memory.is_out_of_memory(error):
                    raise
                raise Refusal(f"mlx-audio cannot read {reference.path}: {_brief(error)}") from error
            yield str(path) if getattr(self._model, "preserve_ref_audio_path", False) else samples

    @contextlib.contextmanager
    def _pulse(self, tick: Tick) -> Iterator[None]:
        """Tick at each of Breeze's frames. Streaming would too, but it changes the audio."""
        make_frame = getattr(self._model, "_depth_tokens", None)
        if make_frame is None:
            yield
            return

        def ticking(*args: Any, **kwargs: Any) -> Any:
            tick(0.0)
            return make_frame(*args, **kwargs)

        self._model._depth_tokens = ticking
        try:
            yield
        finally:
            self._model._depth_tokens = make_frame


def _settings(piece: Piece, clip: object) -> dict[str, Any]:
    """All that the user chose for this piece."""
    voice, reference = piece.voice, piece.voice.reference
    settings = vars(piece.sampling) | {
        "voice": voice.name if voice.mode == "named" else None,  # other names are our labels
        "instruction": voice.instruction,
        "reference clip": clip,
        "reference text": reference.text if reference and voice.mode != "spk" else None,
    }
    return {setting: value for setting, value in settings.items() if value is not None}


def _brief(error: Exception) -> str:
    return printable(str(error).strip()[:300] or type(error).__name__)
