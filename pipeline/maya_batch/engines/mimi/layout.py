"""Mimi's sizes, and the tensors that a checkpoint in the layout of `kyutai/mimi` holds."""

import math
from dataclasses import dataclass, fields
from pathlib import Path

from maya_batch.engines.mimi import SAMPLE_RATE
from maya_batch.engines.tensors import read_json
from maya_batch.errors import ModelError

Shapes = dict[str, tuple[int, ...]]

STRIDES = (8, 6, 5, 4)
"""From the transformer's 25 Hz up to the sample rate. The encoder takes them in reverse."""

SEMANTIC = "quantizer.semantic_residual_vector_quantizer"
ACOUSTIC = "quantizer.acoustic_residual_vector_quantizer"

# Settings that would make another architecture, rather than a Mimi of another size.
_FIXED = {
    "model_type": "mimi",
    "sampling_rate": SAMPLE_RATE,
    "frame_rate": 12.5,
    "audio_channels": 1,
    "upsampling_ratios": list(STRIDES),
    "kernel_size": 7,
    "last_kernel_size": 3,
    "residual_kernel_size": 3,
    "num_residual_layers": 1,
    "num_semantic_quantizers": 1,
    "compress": 2,
    "use_causal_conv": True,
    "use_conv_shortcut": False,
    "pad_mode": "constant",
    "trim_right_ratio": 1.0,
    "hidden_act": "gelu",
    "rope_type": "default",
}


@dataclass(frozen=True)
class MimiConfig:
    """The sizes in `config.json`, under their names there. The defaults are the official ones."""

    hidden_size: int = 512
    num_filters: int = 64
    num_hidden_layers: int = 8
    num_attention_heads: int = 8
    intermediate_size: int = 2048
    sliding_window: int = 250
    rope_theta: float = 10_000.0
    norm_eps: float = 1e-5
    num_quantizers: int = 32
    codebook_size: int = 2048
    codebook_dim: int = 256

    @property
    def codebooks(self) -> list[str]:
        """The prefix of each level's tensors."""
        acoustic = [f"{ACOUSTIC}.layers.{i}.codebook" for i in range(self.num_quantizers - 1)]
        return [f"{SEMANTIC}.layers.0.codebook", *acoustic]


def read_config(path: Path) -> MimiConfig:
    """Read `config.json`, refusing one that describes anything but a Mimi."""
    stored = read_json(path)
    if not isinstance(stored, dict):
        raise ModelError(f"{path}: these are not the settings of a Mimi.")
    if isinstance(rope := stored.get("rope_parameters"), dict):
        stored |= rope
    for key, value in _FIXED.items():
        if stored.get(key, value) != value:
            raise ModelError(f"{path}: {key} is {stored[key]!r}, but Mimi has {value!r}.")
    sizes = {field.name: stored.get(field.name, field.default) for field in fields(MimiConfig)}
    for field in fields(MimiConfig):
        size = sizes[field.name]
        if type(size) not in (int, field.type) or size <= 0:
            raise ModelError(f"{path}: {field.name} is {size!r}, which is not a valid size.")
    if sizes["hidden_size"] % (2 * sizes["num_attention_heads"]):
        raise ModelError(f"{path}: num_attention_heads does not divide hidden_size evenly.")
    return MimiConfig(**sizes)


def tensor_shapes(config: MimiConfig) -> Shapes:
    """Every tensor of a checkpoint."""
    width = config.hidden_size
    return {
        **_seanet_shapes(config),
        **_transformer_shapes(config, "encoder_transformer"),
        **_transformer_shapes(config, "decoder_transformer"),
        **_quantizer_shapes(config),
        "downsample.conv.weight": (width, width, 4),
        "upsample.conv.weight": (width, 1, 4),
    }


def _seanet_shapes(config: MimiConfig) -> Shapes:
    shapes: Shapes = {}

    def conv(name: str, inputs: int, outputs: int, kernel: int) -> None:
        pair = (inputs, outputs) if is_transposed(name) else (outputs, inputs)
        shapes[f"{name}.conv.weight"] = (*pair, kernel)
        shapes[f"{name}.conv.bias"] = (outputs,)

    widest = config.num_filters << len(STRIDES)
    conv("encoder.layers.0", 1, config.num_filters, 7)
    conv("decoder.layers.0", config.hidden_size, widest, 7)
    for stage, stride in enumerate(STRIDES):
        channels = widest >> (stage + 1)
        conv(f"decoder.layers.{2 + 3 * stage}", 2 * channels, channels, 2 * stride)
        conv(f"encoder.layers.{12 - 3 * stage}", channels, 2 * channels, 2 * stride)
        for residual in (f"decoder.layers.{3 + 3 * stage}", f"encoder.layers.{10 - 3 * stage}"):
            conv(f"{residual}.block.1", channels, channels // 2, 3)
            conv(f"{residual}.block.3", channels // 2, channels, 1)
    conv("encoder.layers.14", widest, config.hidden_size, 3)
    conv("decoder.layers.14", config.num_filters, 1, 3)
    return shapes


def _transformer_shapes(config: MimiConfig, prefix: str) -> Shapes:
    width, inner = config.hidden_size, config.intermediate_size
    layer: Shapes = {
        **{f"self_attn.{part}_proj.weight": (width, width) for part in "qkvo"},
        "mlp.fc1.weight": (inner, width),
        "mlp.fc2.weight": (width, inner),
        "input_layernorm.weight": (width,),
        "input_layernorm.bias": (width,),
        "post_attention_layernorm.weight": (width,),
        "post_attention_layernorm.bias": (width,),
        "self_attn_layer_scale.scale": (width,),
        "mlp_layer_scale.scale": (width,),
    }
    return {
        f"{prefix}.layers.{index}.{name}": shape
        for index in range(config.num_hidden_layers)
        for name, shape in layer.items()
    }


def _quantizer_shapes(config: MimiConfig) -> Shapes:
    shapes: Shapes = {}
    for half in (SEMANTIC, ACOUSTIC):
        shapes[f"{half}.input_proj.weight"] = (config.codebook_dim, config.hidden_size, 1)
        shapes[f"{half}.output_proj.weight"] = (config.hidden_size, config.codebook_dim, 1)
    for codebook in config.codebooks:
        shapes[f"{codebook}.embed_sum"] = (config.codebook_size, config.codebook_dim)
        shapes[f"{codebook}.cluster_usage"] = (config.codebook_size,)
        shapes[f"{codebook}.initialized"] = (1,)
    return shapes


def is_transposed(name: str) -> bool:
    """Whether a layer, or a tensor of it, is one of the decoder's transposed convolutions."""
    return any(f"{name}.".startswith(f"decoder.layers.{index}.") for index in (2, 5, 8, 11))


def random_range(name: str, shape: tuple[int, ...]) -> tuple[float, float]:
    """Bounds for uniform random weights under which every tensor counts and nothing clips."""
    if name.endswith(("cluster_usage", "layernorm.weight", "initialized")):
        return 0.5, 1.5
    if name.endswith(".scale"):
        return 0.1, 0.4
    if name.endswith("embed_sum"):
        return -0.3, 0.3
    if name.endswith(".bias"):
        return -0.01, 0.01
    fan_in = 2 * shape[0] if is_transposed(name) else math.prod(shape[1:])
    gain = {"decoder.layers.14.conv.weight": 0.07, "encoder.layers.0.conv.weight": 4}.get(name, 1)
    bound = gain * math.sqrt(3 / fan_in)
    return -bound, bound
