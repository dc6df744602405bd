"""Runs one Piper graph, with its noise drawn from a seed."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from maya_batch.errors import ModelError
from maya_batch.text import patterns

if TYPE_CHECKING:
    import onnx

_TAG = re.compile(patterns.TAG, re.IGNORECASE)
_NO_BRACKETS = str.maketrans("[]", "  ")  # Piper reads [[...]] as raw phonemes
_NOISE_VALUES = 2**19 - 1  # enough for a 30 s sentence; a longer one wraps around


class SeededGraph:
    """A loaded voice file. `config` is a `piper.PiperConfig`."""

    def __init__(self, path: Path, config: Any) -> None:
        from piper import PiperVoice

        self.sample_rate: int = config.sample_rate
        self._session, self._noise_inputs = _seedable_session(path)
        self._voice = PiperVoice(self._session, config)

    def say(self, text: str, speaker_id: int, seed: int) -> Iterator[NDArray[np.float32]]:
        """The audio of each sentence of `text` that has something to say."""
        random = np.random.default_rng(seed)
        for phonemes in self._voice.phonemize(_TAG.sub(" ", text).translate(_NO_BRACKETS)):
            if any(phoneme.isalpha() for phoneme in phonemes):
                yield self._run(self._voice.phonemes_to_ids(phonemes), speaker_id, random)

    def _run(
        self, ids: list[int], speaker_id: int, random: np.random.Generator
    ) -> NDArray[np.float32]:
        config = self._voice.config
        scales = (config.noise_scale, config.length_scale, config.noise_w_scale)
        inputs: dict[str, NDArray[Any]] = {
            "input": np.array([ids], np.int64),
            "input_lengths": np.array([len(ids)], np.int64),
            "scales": np.array(scales, np.float32),
        }
        if config.num_speakers > 1:
            inputs["sid"] = np.array([speaker_id], np.int64)
        for name in self._noise_inputs:
            inputs[name] = random.standard_normal(_NOISE_VALUES, np.float32)
        return np.ravel(self._session.run(None, inputs)[0])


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
