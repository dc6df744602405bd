"""An ECAPA with seeded random weights, saved as SpeechBrain saves it, and clips to clone."""

import hashlib
from collections import OrderedDict

import numpy as np
import pytest
import soundfile

from maya_batch.engines.base import Reference
from maya_batch.engines.cloning.ecapa import random_tensors, tensor_shapes

SMALL = tensor_shapes(channels=32, squeezed=8, pooled=48, attention=12)


def write_ecapa(folder, shapes=SMALL, seed=0):
    """Write embedding_model.ckpt. `tensor_shapes()` gives the real sizes. Skips without torch."""
    torch = pytest.importorskip("torch")
    state = OrderedDict(
        (name, torch.tensor(7 if name.endswith("num_batches_tracked") else tensor))
        for name, tensor in random_tensors(shapes, seed).items()
    )
    folder.mkdir(parents=True, exist_ok=True)
    torch.save(state, folder / "embedding_model.ckpt")
    return folder


def hum(seconds=1.0, rate=24_000, pitch=140):
    """A voiced sound that swells and fades, over faint noise."""
    time = np.arange(round(seconds * rate)) / rate
    tone = sum(np.sin(2 * np.pi * pitch * n * time) / n for n in range(1, 9))
    noise = np.random.default_rng(pitch).normal(0, 1e-3, len(time))
    return (0.2 * tone * np.sin(5 * time) ** 2 + noise).astype(np.float32)


def write_reference(path, audio, rate=24_000, subtype=None, **fields):
    """Save a clip in the format of its suffix and return its `Reference`."""
    soundfile.write(path, audio, rate, subtype)
    return reference_to(path, **fields)


def reference_to(path, **fields):
    return Reference(str(path), hashlib.sha256(path.read_bytes()).hexdigest(), **fields)
