"""A model family for tests, `--model tone:NAME` or `tone:NAME@RATE`, that hums instead of speaking.

Its audio comes from integer arithmetic on a piece's text, voice and seed, so it is the same on
every machine. A word in the text sets off a fault; with `ONCE` too, on the first attempt only. Put
it after another word, as the normaliser may leave it only its first capital:

    CAP  SILENT  NAN  REFUSE  RAISE  HANG  CRASH  OOM (at batch sizes above 2)

The environment changes the machine that it seems to run on:

    TONE_STEP_SECONDS  time that each piece takes
    TONE_REVISION      stands for the weights
    TONE_DEVICE        the device's name: `big` has larger defaults, and `drifting` other samples
    TONE_BROKEN        `prepare`, `load` or `speak` fails
    TONE_JOURNAL       a file that gains a line, `PID load GPU` or `PID speak TEXT`, at each event
"""

import hashlib
import os
import re
import signal
import threading
import time
from dataclasses import fields

import numpy as np

from maya_batch.engines.base import ModelInfo, Sampling, Setup, Speech, Voice
from maya_batch.errors import DeviceMemoryError, ModelError

LANGS = ("as", "bn", "en", "gu", "hi", "kn", "ml", "mr", "or", "pa", "ta", "te")
FRAME_SECONDS = 0.08
CODEBOOKS = 32
FITTING_BATCH = 2


def describe(model):
    return ModelInfo(
        name=model,
        licence="Tone: CC0-1.0",
        voices=(Voice("low", LANGS, "male"), Voice("high", LANGS, "female")),
        langs=LANGS,
        sample_rate=int(model.partition("@")[2] or 24000),
        clone_modes=("icl_spk", "icl", "spk"),
        sampling=tuple(field.name for field in fields(Sampling)),
    )


def prepare(options):
    if os.environ.get("TONE_BROKEN") == "prepare":
        raise ModelError(f"Cannot download {options.model}")
    device = os.environ.get("TONE_DEVICE", "CPU")
    scale = 2 if device == "big" else 1
    return Setup(
        revisions={"model": options.model + os.environ.get("TONE_REVISION", "")},
        device=device,
        precision=options.precision or "fp32",
        batch_size=options.batch_size or int(options.memory_gb or 4 * scale),
        shard_seconds=300.0 * scale,
        sample_rate=describe(options.model).sample_rate,
        frame_seconds=FRAME_SECONDS,
    )


def load(options):
    _note(f"load {os.environ.get('CUDA_VISIBLE_DEVICES', '')}")
    if os.environ.get("TONE_BROKEN") == "load":
        raise ModelError("A tensor is missing")
    return ToneEngine(prepare(options))


class ToneEngine:
    def __init__(self, setup):
        self.setup = setup
        self._steps = 0

    def speak(self, queue, tick):
        """Fill the seats, then finish the shortest piece: not the order of the queue."""
        seats = []
        while queue or seats:
            while queue and len(seats) < self.setup.batch_size:
                seats.append((queue.popleft(), time.monotonic()))
            seats.sort(key=lambda seat: len(seat[0].text))
            speech = self._say(*seats.pop(0))
            self._steps += 1
            tick(speech.frames * FRAME_SECONDS)
            yield speech

    def figures(self):
        return {"steps": self._steps}

    def _say(self, piece, started):
        _note(f"speak {piece.text}")
        time.sleep(float(os.environ.get("TONE_STEP_SECONDS", 0)))
        told = {word.upper() for word in re.findall(r"(?<=\w )[A-Z]\w+|[A-Z]{3,}", piece.text)}
        if "ONCE" in told and piece.attempt:
            told = set()
        self._break_down(told)
        if "REFUSE" in told:
            nothing = np.zeros(0, np.float32)
            return Speech(piece, nothing, 0, "refused", started, started, problem="told to")
        frames, stop = 6 + len(piece.text) * 3 // 4, "cap" if "CAP" in told else "end"
        if piece.max_frames is not None and frames > piece.max_frames:
            frames, stop = piece.max_frames, "max_frames"
        codes = _codes(piece, frames)
        audio = _hum(codes, round(self.setup.sample_rate * FRAME_SECONDS))
        if self.setup.device == "drifting":
            audio *= 0.99
        if "SILENT" in told:
            audio[:] = 0
        if "NAN" in told:
            audio[0] = np.nan
        return Speech(piece, audio, frames, stop, started, time.monotonic(), codes)

    def _break_down(self, told):
        if "RAISE" in told or os.environ.get("TONE_BROKEN") == "speak":
            raise RuntimeError("the tone engine was told to fail")
        if "OOM" in told and self.setup.batch_size > FITTING_BATCH:
            raise DeviceMemoryError("The device ran out of memory. Lower --batch-size.")
        if "HANG" in told:
            threading.Event().wait()
        if "CRASH" in told:
            os.kill(os.getpid(), signal.SIGKILL)


def _codes(piece, frames):
    clip = piece.voice.reference.read() if piece.voice.reference else b""
    key = f"{piece.text}|{piece.voice.name}|{piece.seed}".encode() + clip
    draws = np.frombuffer(hashlib.shake_128(key).digest(frames * CODEBOOKS * 2), "<u2")
    return (draws % 2048).astype(np.int16).reshape(frames, CODEBOOKS)


def _hum(codes, frame_samples):
    """Four triangle waves to a frame, one after another, each at its own pitch and level."""
    pitch, level = (codes[:, at : at + 4].reshape(-1, 1).astype(np.int32) for at in (0, 4))
    phase = np.arange(frame_samples // 4, dtype=np.int32) * (400 + 4 * pitch) & 0xFFFF
    wave = (np.abs(phase - 0x8000) - 0x4000) * (512 + level) >> 12
    return (wave.ravel() / 32768).astype(np.float32)


def _note(event):
    if journal := os.environ.get("TONE_JOURNAL"):
        with open(journal, "a", encoding="utf-8") as file:  # noqa: PTH123
            file.write(f"{os.getpid()} {event}\n")
