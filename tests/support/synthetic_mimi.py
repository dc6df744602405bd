"""A Mimi with seeded random weights, saved in the layout of kyutai/mimi or of Moshi."""

import json
from collections import defaultdict
from dataclasses import asdict

import numpy as np
from safetensors.numpy import save_file

from maya_batch.engines.mimi.layout import MimiConfig, random_range, tensor_shapes
from maya_batch.engines.mimi.moshi import moshi_name

SMALL = MimiConfig(
    hidden_size=32,
    num_filters=4,
    num_hidden_layers=2,
    num_attention_heads=2,
    intermediate_size=48,
    codebook_dim=8,
)


def write_mimi(folder, config=SMALL, seed=0):
    """Write config.json and model.safetensors. `Config()` gives the real sizes."""
    settings = {
        **asdict(config),
        "model_type": "mimi",
        "num_key_value_heads": config.num_attention_heads,
        "upsample_groups": config.hidden_size,
        "vector_quantization_hidden_dimension": config.codebook_dim,
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(settings))
    save_file(_tensors(config, seed), folder / "model.safetensors", metadata={"format": "pt"})
    return folder


def write_moshi_mimi(path, config=SMALL, seed=0):
    """Write the single file that Moshi models come with. Such a file always means 8 heads."""
    parts = defaultdict(list)  # q, k and v share a name
    for name, tensor in _tensors(config, seed).items():
        parts[moshi_name(name)].append(tensor)
    save_file({name: np.concatenate(tensors) for name, tensors in parts.items()}, path)
    return path


def _tensors(config, seed):
    rng = np.random.default_rng(seed)
    return {
        name: rng.uniform(*random_range(name, shape), shape).astype(np.float32)
        for name, shape in tensor_shapes(config).items()
    }


def random_codes(*shape):
    return np.random.default_rng(shape).integers(0, SMALL.codebook_size, shape)


def error_of_peak(found, expected):
    """The largest difference, as a share of the largest expected value."""
    found, expected = np.asarray(found), np.asarray(expected)
    assert found.shape == expected.shape
    return np.abs(found - expected).max() / np.abs(expected).max()
