"""Piper: small ONNX voices that make real speech on any CPU.

`piper:en_US-ljspeech-medium` names a voice of rhasspy/piper-voices; `piper:PATH.onnx` a local one,
with its `PATH.onnx.json` beside it.
"""

from __future__ import annotations

import json
import os
import re
import time
from collections import deque
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from maya_batch.engines import hub
from maya_batch.engines.base import EngineOptions, ModelInfo, Piece, Setup, Speech, Tick, Voice
from maya_batch.engines.bounds import Refusal
from maya_batch.errors import InputError, ModelError
from maya_batch.text import patterns
from maya_batch.text.length import FRAME_SECONDS

if TYPE_CHECKING:
    import onnx

REPOSITORY = "rhasspy/piper-voices"
_NAME = re.compile(r"(?P<locale>(?P<lang>[a-z]{2,3})_[A-Z]{2})-(?P<speaker>\w+)-(?P<quality>\w+)")
_TAG = re.compile(patterns.TAG, re.IGNORECASE)
_NO_BRACKETS = str.maketrans("[]", "  ")  # Piper reads [[...]] as raw phonemes
_SENTENCE_GAP_SECONDS = 0.2
_SHARD_SECONDS = 900.0
_NOISE_VALUES = 2**19 - 1  # enough for a 30 s sentence; a longer one wraps around


def describe(model: str) -> ModelInfo:
    """The one voice of `model`, read from its name."""
    stem = Path(_source(model)).name.removesuffix(".onnx")
    named = _NAME.fullmatch(stem)
    langs = (named["lang"],) if named else ()
    return ModelInfo(
        name=model,
        licence=f"piper-tts: GPL-3.0; the voice {stem}: see the MODEL_CARD published with it",
        voices=(Voice(named["speaker"] if named else stem, langs),),
        langs=langs,
        sample_rate=16_000 if stem.endswith("low") else 22_050,
        precisions=("fp32",),
    )


def prepare(options: EngineOptions) -> Setup:
    """Fetch the voice and read its sample rate."""
    if not all(find_spec(module) for module in ("piper", "onnx")):
        raise ModelError(
            "Piper is not installed. In the maya-batch folder, run: pip install '.[piper]'"
        )
    describe(options.model).check_precision(options.precision)
    if options.codec or options.speaker_encoder:
        raise InputError("Piper has no use for --codec or --speaker-encoder. Drop the flag.")
    graph, config = _files(options.model)
    return Setup(
        revisions={"model": hub.fingerprint([graph, config])},
        device="CPU",
        precision="fp32",
        batch_size=1,
        shard_seconds=_SHARD_SECONDS,
        sample_rate=_read_config(config).sample_rate,
        frame_seconds=FRAME_SECONDS,
    )


def load(options: EngineOptions) -> PiperEngine:
    """Load the voice."""
    return PiperEngine(prepare(options), *_files(options.model))


class PiperEngine:
    """Speaks one sentence at a time. Piper has no codec, so a frame here is simply 80 ms."""

    def __init__(self, setup: Setup, graph: Path, config: Path) -> None:
        from piper import PiperVoice

        self.setup = setup
        self._session, self._noise_inputs = _seedable_session(graph)
        self._voice = PiperVoice(self._session, _read_config(config))

    def speak(self, queue: deque[Piece], tick: Tick) -> Iterator[Speech]:
        """Yield each piece's speech, in the queue's order."""
        while queue:
            yield self._speak_piece(queue.popleft(), tick)

    def figures(self) -> dict[str, float]:
        """No running totals: this engine keeps none."""
        return {}

    def _speak_piece(self, piece: Piece, tick: Tick) -> Speech:
        started = time.monotonic()
        frame = round(self.setup.sample_rate * FRAME_SECONDS)
        limit = None if piece.max_frames is None else piece.max_frames * frame
        audio, stop_reason = np.zeros(0, np.float32), "end"
        for sentence in self._sentences(piece):
            made, whole = len(audio), np.concatenate([audio, sentence])
            audio = whole[:limit]
            tick((len(audio) - made) / self.setup.sample_rate)
            if len(audio) < len(whole):
                stop_reason = "max_frames"
                break
        if not len(audio):
            return Refusal("Piper finds nothing to say in this text").speech(piece)
        frames = -(-len(audio) // frame)
        return Speech(piece, audio, frames, stop_reason, started, time.monotonic())

    def _sentences(self, piece: Piece) -> Iterator[NDArray[np.float32]]:
        """The audio of each sentence, all but the first led by a pause."""
        random = np.random.default_rng(piece.seed)
        text = _TAG.sub(" ", piece.text).translate(_NO_BRACKETS)
        gap = round(_SENTENCE_GAP_SECONDS * self.setup.sample_rate)
        sentences = [s for s in self._voice.phonemize(text) if any(p.isalpha() for p in s)]
        for index, phonemes in enumerate(sentences):
            audio = self._say(self._voice.phonemes_to_ids(phonemes), random)
            yield np.pad(audio, (gap if index else 0, 0))

    def _say(self, ids: list[int], random: np.random.Generator) -> NDArray[np.float32]:
        config = self._voice.config
        scales = (config.noise_scale, config.length_scale, config.noise_w_scale)
        inputs: dict[str, NDArray[Any]] = {
            "input": np.array([ids], np.int64),
            "input_lengths": np.array([len(ids)], np.int64),
            "scales": np.array(scales, np.float32),
        }
        if config.num_speakers > 1:
            inputs["sid"] = np.zeros(1, np.int64)
        for name in self._noise_inputs:
            inputs[name] = random.standard_normal(_NOISE_VALUES, np.float32)
        return np.ravel(self._session.run(None, inputs)[0])


def _source(model: str) -> str:
    source = model.partition(":")[2]
    if not (source.endswith(".onnx") or _NAME.fullmatch(source)):
        raise InputError(
            f"--model {model}: give a voice of {REPOSITORY}, such as "
            "piper:en_US-ljspeech-medium, or a file, as in piper:voices/mine.onnx."
        )
    return source


def _files(model: str) -> tuple[Path, Path]:
    """The voice's graph and its config."""
    source = _source(model)
    if named := _NAME.fullmatch(source):
        inside = "/".join([*named.group("lang", "locale", "speaker", "quality"), f"{source}.onnx"])
        advice = "Check the voice's name and the network, or give a file: piper:PATH.onnx"
        graph = hub.fetch(REPOSITORY, [inside, f"{inside}.json"], advice=advice).folder / inside
        fix = f"{REPOSITORY} has no voice called {source}. Check its name."
    else:
        graph = Path(source).expanduser()
        fix = "A Piper voice is NAME.onnx with NAME.onnx.json beside it."
    config = graph.with_name(f"{graph.name}.json")
    for path in (graph, config):
        if not path.is_file():
            raise InputError(f"--model {model}: {path.name} is missing. {fix}")
    return graph, config


def _read_config(path: Path) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # piper imports onnxruntime
    from piper import PiperConfig

    try:
        return PiperConfig.from_dict(json.loads(path.read_bytes()))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ModelError(f"{path}: not a Piper voice's config ({error!r}).") from error


def _seedable_session(path: Path) -> tuple[Any, list[str]]:
    """A session of the graph that takes its noise as inputs, and the names of those inputs."""
    import onnx
    import onnxruntime

    options = onnxruntime.SessionOptions()
    threads = os.environ.get("OMP_NUM_THREADS", "")
    options.intra_op_num_threads = int(threads) if threads.isdigit() else 0
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        model = onnx.load(path)
        noise_inputs = _feed_noise(model.graph)
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )
    except Exception as error:  # protobuf and onnxruntime share no narrower base
        raise ModelError(f"{path}: not a Piper voice ({error}). Download it again.") from error
    return session, noise_inputs


def _feed_noise(graph: onnx.GraphProto) -> list[str]:
    """Make each node that draws noise read it from a new input, so that a seed decides it.

    A draw's shape is known only inside the graph, so the input is a flat pool to index.
    """
    from onnx import TensorProto, helper

    names: list[str] = []
    nodes = []
    for node in graph.node:
        if node.op_type != "RandomNormalLike":
            nodes.append(node)
            continue
        pool = f"noise_{len(names)}"
        names.append(pool)
        graph.input.append(helper.make_tensor_value_info(pool, TensorProto.FLOAT, [_NOISE_VALUES]))
        zero, one, size, count, indices, wrapped, flat, shape = (f"{pool}_{i}" for i in range(8))
        nodes += [
            helper.make_node("Constant", [], [zero], value_int=0),
            helper.make_node("Constant", [], [one], value_int=1),
            helper.make_node("Size", [pool], [size]),
            helper.make_node("Size", node.input, [count]),
            helper.make_node("Range", [zero, count, one], [indices]),
            helper.make_node("Mod", [indices, size], [wrapped]),
            helper.make_node("Gather", [pool, wrapped], [flat]),
            helper.make_node("Shape", node.input, [shape]),
            helper.make_node("Reshape", [flat, shape], node.output),
        ]
    del graph.node[:]
    graph.node.extend(nodes)
    return names
