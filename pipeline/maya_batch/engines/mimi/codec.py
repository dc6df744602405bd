"""Loads Mimi and turns codes into audio and back."""

import functools
from pathlib import Path
from typing import Self

import mlx.core as mx

from maya_batch.engines.mimi import CONFIG_FILE, WEIGHTS_FILE
from maya_batch.engines.mimi.conv import Tensors
from maya_batch.engines.mimi.layout import MimiConfig, random_range, read_config, tensor_shapes
from maya_batch.engines.mimi.moshi import from_moshi
from maya_batch.engines.mimi.networks import Decoder, Encoder
from maya_batch.engines.mimi.quantizer import Quantizer
from maya_batch.engines.tensors import check_tensors, load_safetensors


class Mimi:
    """The codec. It keeps no state between calls. `dtype` is the decoder's precision."""

    def __init__(self, config: MimiConfig, tensors: Tensors, dtype: mx.Dtype = mx.float32) -> None:
        tensors = {name: tensor.astype(mx.float32) for name, tensor in tensors.items()}
        self.config = config
        self.quantizer = Quantizer(config, tensors)
        self.decoder = Decoder(config, tensors, dtype)
        self._encoder_tensors = {  # lazy arrays: not read until a voice is cloned
            name: tensor
            for name, tensor in tensors.items()
            if name.startswith(("encoder", "downsample"))
        }

    @classmethod
    def load(cls, folder: Path, dtype: mx.Dtype = mx.float32) -> Self:
        """Load a folder in the layout of `kyutai/mimi`."""
        config = read_config(folder / CONFIG_FILE)
        path = folder / WEIGHTS_FILE
        tensors = load_safetensors(path)
        found = {name: tensor.shape for name, tensor in tensors.items()}
        check_tensors(found, tensor_shapes(config), str(path))
        return cls(config, tensors, dtype)

    @classmethod
    def load_moshi(cls, path: Path, dtype: mx.Dtype = mx.float32) -> Self:
        """Load the single `tokenizer-*.safetensors` file that Moshi models come with."""
        return cls(*from_moshi(load_safetensors(path), str(path)), dtype)

    @classmethod
    def random(cls, seed: int, dtype: mx.Dtype = mx.float32) -> Self:
        """Random weights at the real sizes. They make noise about as loud as speech."""
        config = MimiConfig()
        shapes = tensor_shapes(config)
        keys = mx.random.split(mx.random.key(seed), len(shapes))
        tensors = {
            name: mx.random.uniform(*random_range(name, shape), shape, key=key)
            for (name, shape), key in zip(shapes.items(), keys, strict=True)
        }
        return cls(config, tensors, dtype)

    def decode(self, codes: mx.array) -> mx.array:
        """Codes [batch, frames, levels] to lazy float32 audio [batch, frames * 1920].

        It is causal, so padding on the right changes nothing before it.
        """
        return self.decoder.render(self.decoder.steps(self.quantizer.decode(codes)))

    def encode(self, audio: mx.array) -> mx.array:
        """Audio [batch, samples] at 24 kHz to codes [batch, ceil(samples / 1920), levels]."""
        return self.quantizer.encode(self.encoder(audio))

    @functools.cached_property
    def encoder(self) -> Encoder:
        encoder = Encoder(self.config, self._encoder_tensors)
        self._encoder_tensors.clear()
        return encoder
