"""A tiny voice in Piper's layout, whose pitch tells which file and which speaker spoke."""

import json

import numpy as np
import pytest

from maya_batch.corpus.audio import decode

HZ_PER_SPEAKER = 100
_SECONDS_PER_PHONEME_ID = 0.03


def write_voice(path, hz=300, *, speakers=(), rate=8000, espeak="en-us", **config):
    """Write `path` and its config. Speaker N hums at `hz` + N * `HZ_PER_SPEAKER`, with noise."""
    onnx = pytest.importorskip("onnx")
    default_ids = pytest.importorskip("piper.phoneme_ids").DEFAULT_PHONEME_ID_MAP
    many = len(speakers) > 1
    graph = f"""
        <ir_version: 8, opset_import: ["" : 15]>
        toy (int64[1, N] input, int64[1] input_lengths, float[3] scales {", int64[1] sid" * many})
        => (float[T] output)
        <float zero = {{0}}, float one = {{1}}, float level = {{0.1}}, float hz = {{{hz}}},
         float step = {{{HZ_PER_SPEAKER}}}, float radians = {{{2 * np.pi / rate}}},
         float per_id = {{{_SECONDS_PER_PHONEME_ID * rate}}}>
        {{
            speaker = Cast<to = 1>({"sid" if many else "zero"})
            shift = Mul(speaker, step)
            pitch = Add(hz, shift)
            speed = Mul(pitch, radians)
            count = Size(input)
            ids = Cast<to = 1>(count)
            length = Mul(ids, per_id)
            samples = Range(zero, length, one)
            phase = Mul(samples, speed)
            hum = Sin(phase)
            noise = RandomNormalLike(hum)
            mixed = Add(hum, noise)
            output = Mul(mixed, level)
        }}
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(onnx.parser.parse_model(graph), path)
    config = {
        "audio": {"sample_rate": rate},
        "espeak": {"voice": espeak},
        "num_symbols": 256,
        "num_speakers": len(speakers) or 1,
        "speaker_id_map": {name: number for number, name in enumerate(speakers)},
        "phoneme_id_map": default_ids,
        **config,
    }
    path.with_name(f"{path.name}.json").write_text(json.dumps(config))
    return path


def pitch(row):
    """The loudest frequency of a stored row, to the nearest 10 Hz."""
    audio, rate = decode(row["audio"]["bytes"])
    return round(np.abs(np.fft.rfft(audio)).argmax() * rate / len(audio), -1)
