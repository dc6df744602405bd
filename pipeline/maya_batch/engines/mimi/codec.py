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
from maya_batch.engines.mimi.ops import MimiOps
from maya_batch.engines.mimi.quantizer import Quantizer
from maya_batch.engines.tensors import check_tensors, load_safetensors


class Mimi:
    """The codec. It keeps no state between calls. `dtype` and `ops` are the decoder's."""

    def __init__(
        self,
        config: MimiConfig,
        tensors: Tensors,
        dtype: mx.Dtype = mx.float32,
        ops: type[MimiOps] = MimiOps,
    ) -> None:
        tensors = {name: tensor.astype(mx.float32) for name, tensor in tensors.items()}
        self.config = config
        self.quantizer = Quantizer(config, tensors)
        self.decoder = Decoder(config, tensors, self.quantizer, ops(dtype))
        self._encoder_tensors = {  # lazy arrays: not read until a voice is cloned
            name: tensor
            for name, tensor in tensors.items()
            if name.startswith(("encoder", "downsample"))
        }

    @classmethod
    def load(cls, folder: Path, dtype: mx.Dtype = mx.float32, ops: type[MimiOps] = MimiOps) -> Self:
        """Load a folder in the layout of `kyutai/mimi`."""
        config = read_config(folder / CONFIG_FILE)
        path = folder / WEIGHTS_FILE
        tensors = load_safetensors(path)
        found = {name: tensor.shape for name, tensor in tensors.items()}
        check_tensors(found, tensor_shapes(config), str(path))
        return cls(config, tensors, dtype, ops)

    @classmethod
    def load_moshi(
        cls, path: Path, dtype: mx.Dtype = mx.float32, ops: type[MimiOps] = MimiOps
    ) -> Self:
        """Load the single `tokenizer-*.safetensors` file that Moshi models come with."""
        return cls(*from_moshi(load_safetensors(path), str(path)), dtype, ops)

    @classmethod
    def random(
        cls,
        seed: int,
        dtype: mx.Dtype = mx.float32,
        ops: type[MimiOps] = MimiOps,
        config: MimiConfig | None = None,
    ) -> Self:
        """Random weights, by default at the real sizes. They make noise about as loud as speech."""
        config = config or MimiConfig()
        shapes = tensor_shapes(config)
        keys = mx.random.split(mx.random.key(seed), len(shapes))
        tensors = {
            name: mx.random.uniform(*random_range(name, shape), shape, key=key)
            for (name, shape), key in zip(shapes.items(), keys, strict=True)
        }
        return cls(config, tensors, dtype, ops)

    def decode(self, codes: mx.array) -> mx.array:
        """Codes [batch, frames, levels] to float32 audio [batch, frames * 1920], a piece at a time.

        `BatchDecoder` is the fast way.
        """
        decoder, positions = self.decoder, mx.arange(codes.shape[1])
        steps = (decoder.steps(piece.astype(mx.int32), positions) for piece in codes)
        return mx.stack([decoder.render(each, positions) for each in steps])

    def encode(self, audio: mx.array) -> mx.array:
        """Audio [batch, samples] at 24 kHz to codes [batch, ceil(samples / 1920), levels]."""
        return self.quantizer.encode(mx.stack([self.encoder(clip) for clip in audio]))

    @functools.cached_property
    def encoder(self) -> Encoder:
        encoder = Encoder(self.config, self._encoder_tensors)
        self._encoder_tensors.clear()
        return encoder
