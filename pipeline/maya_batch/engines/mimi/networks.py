"""The two halves of Mimi, between audio and the latent that the codebooks quantise."""

import mlx.core as mx

from maya_batch.engines.mimi.conv import Conv, Packed, Residual, Tensors, elu
from maya_batch.engines.mimi.layout import STRIDES, MimiConfig
from maya_batch.engines.mimi.transformer import Launch, Transformer

STEPS_PER_FRAME = 2
"""The transformers run at twice the frame rate."""

CONTEXT_FRAMES = 4
"""How far back `Decoder.render` looks: six steps in its first layer, two in all the others."""


class Decoder:
    """Turns the latent into audio."""

    def __init__(self, config: MimiConfig, tensors: Tensors, dtype: mx.Dtype) -> None:
        self.dtype = dtype
        self.upsample = tensors["upsample.conv.weight"].squeeze(1).T  # depthwise: [4, width]
        mx.eval(self.upsample)
        self.transformer = Transformer(config, tensors, "decoder_transformer", dtype)
        self.first = Conv.load(tensors, "decoder.layers.0", dtype, fold=2)
        self.stages = [
            (
                Conv.load_transposed(tensors, f"decoder.layers.{2 + 3 * stage}", dtype),
                Residual(tensors, f"decoder.layers.{3 + 3 * stage}", dtype),
            )
            for stage in range(len(STRIDES))
        ]
        self.last = Conv.load(tensors, "decoder.layers.14", dtype, fold=16)

    def steps(self, latent: mx.array, launch: Launch | None = None) -> mx.array:
        """[batch, frames, width] to [batch, steps, width]: the part with a long memory."""
        batch, _, width = latent.shape
        x = mx.pad(latent, [(0, 0), (1, 0), (0, 0)])[:, :, None]
        x = x[:, 1:] * self.upsample[:2] + x[:, :-1] * self.upsample[2:]
        return self.transformer(x.reshape(batch, -1, width).astype(self.dtype), launch)

    def render(self, steps: mx.array) -> mx.array:
        """[batch, steps, width] to float32 [batch, samples]: the part with large activations."""
        x = Packed.of(elu(self.first(steps)), gap=2)
        for upsample, residual in self.stages:
            x = residual.packed(upsample.packed(x))
        return self.last.packed(x).unpack().squeeze(2).astype(mx.float32)


class Encoder:
    """Turns audio into the latent, always in float32: rounding would change the codes."""

    def __init__(self, config: MimiConfig, tensors: Tensors) -> None:
        dtype = mx.float32
        self.first = Conv.load(tensors, "encoder.layers.0", dtype, fold=8)
        self.stages = [
            (
                Residual(tensors, f"encoder.layers.{1 + 3 * stage}", dtype),
                Conv.load(tensors, f"encoder.layers.{3 + 3 * stage}", dtype, stride=stride),
            )
            for stage, stride in enumerate(reversed(STRIDES))
        ]
        self.last = Conv.load(tensors, "encoder.layers.14", dtype)
        self.transformer = Transformer(config, tensors, "encoder_transformer", dtype)
        self.downsample = Conv.load(tensors, "downsample", dtype, stride=STEPS_PER_FRAME)

    def __call__(self, audio: mx.array) -> mx.array:
        """[batch, samples] to [batch, frames, width]."""
        x = self.first(audio.astype(mx.float32)[..., None])
        for residual, downsample in self.stages:
            x = downsample(residual(x))
        x = self.transformer(self.last(elu(x)))
        # Alone among the convolutions, this one pads by repeating the edge.
        edges = (STEPS_PER_FRAME, -x.shape[1] % STEPS_PER_FRAME)
        return self.downsample(mx.pad(x, [(0, 0), edges, (0, 0)], mode="edge"))[:, 1:]
