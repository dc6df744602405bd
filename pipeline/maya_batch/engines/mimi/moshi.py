"""Reads the Mimi file that ships with Moshi models: the same codec under other conventions."""

import re

import mlx.core as mx

from maya_batch.engines.mimi.conv import Tensors
from maya_batch.engines.mimi.layout import (
    ACOUSTIC,
    SEMANTIC,
    MimiConfig,
    is_transposed,
    tensor_shapes,
)
from maya_batch.engines.tensors import check_tensors

_RENAMES = (
    (r"^(encoder|decoder)\.layers", r"\1.model"),
    (r"^downsample\.", "downsample.conv."),
    (r"^upsample\.conv\.conv", "upsample.convtr.convtr.convtr"),
    (r"_transformer\.", "_transformer.transformer."),
    (r"[qkv]_proj\.weight", "in_proj_weight"),
    (r"\.o_proj", ".out_proj"),
    (r"mlp\.fc", "linear"),
    ("input_layernorm", "norm1"),
    ("post_attention_layernorm", "norm2"),
    ("self_attn_layer_scale", "layer_scale_1"),
    ("mlp_layer_scale", "layer_scale_2"),
    (SEMANTIC, "quantizer.rvq_first"),
    (ACOUSTIC, "quantizer.rvq_rest"),
    (r"layers\.(\d+)\.codebook", r"vq.layers.\1._codebook"),
    ("embed_sum", "embedding_sum"),
    ("initialized", "_initialized"),
)


def from_moshi(stored: Tensors, where: str) -> tuple[MimiConfig, dict[str, mx.array]]:
    """Check a Moshi-layout checkpoint and put it in the layout of `kyutai/mimi`."""
    stored = {_released_name(name): tensor for name, tensor in stored.items()}
    config = _infer_config(stored)
    shapes = tensor_shapes(config)
    expected = {
        moshi_name(name): (3 * shape[0], *shape[1:]) if _fused_part(name) else shape
        for name, shape in shapes.items()
    }
    check_tensors({name: tensor.shape for name, tensor in stored.items()}, expected, where)
    return config, {name: _convert(name, stored[moshi_name(name)], config) for name in shapes}


def moshi_name(name: str) -> str:
    """What Moshi calls a tensor of `kyutai/mimi`."""
    name = name.replace(".conv.", ".convtr.convtr." if is_transposed(name) else ".conv.conv.")
    for pattern, replacement in _RENAMES:
        name = re.sub(pattern, replacement, name)
    return name


def _released_name(name: str) -> str:
    """A tensor's name as first released.

    Later versions of Moshi rename the attention's projections.
    """
    return name.replace("in_projs.0.weight", "in_proj_weight").replace("out_projs.0", "out_proj")


def _infer_config(stored: Tensors) -> MimiConfig:
    """Work out the config from shapes. What they do not show is as in the official codec."""
    official = MimiConfig()
    shapes = tensor_shapes(official)

    def shape(name: str) -> tuple[int, ...]:
        found = stored.get(moshi_name(name))
        return shapes[name] if found is None or found.ndim != len(shapes[name]) else found.shape

    def count(pattern: str) -> int:
        indices = [int(found[1]) for name in stored if (found := re.match(pattern, name))]
        return 1 + max(indices, default=0)

    inner, width = shape("decoder_transformer.layers.0.mlp.fc1.weight")
    size, dim = shape(f"{official.codebooks[0]}.embed_sum")
    return MimiConfig(
        hidden_size=width,
        intermediate_size=inner,
        num_filters=shape("encoder.layers.0.conv.bias")[0],
        num_hidden_layers=count(r"decoder_transformer\.transformer\.layers\.(\d{1,3})\."),
        num_quantizers=1 + count(r"quantizer\.rvq_rest\.vq\.layers\.(\d{1,3})\."),
        codebook_size=size,
        codebook_dim=dim,
    )


def _fused_part(name: str) -> str | None:
    found = re.search(r"\.([qkv])_proj\.", name)
    return found[1] if found else None


def _convert(name: str, tensor: mx.array, config: MimiConfig) -> mx.array:
    part = _fused_part(name)
    if part is None:
        return tensor
    weight = mx.split(tensor, 3)["qkv".index(part)]
    if part == "v":
        return weight
    # Moshi's RoPE turns neighbouring pairs, ours the two halves of a head. Reordering the queries
    # and the keys alike leaves their products unchanged.
    pairs = weight.reshape(config.num_attention_heads, -1, 2, config.hidden_size)
    return pairs.swapaxes(1, 2).reshape(weight.shape)
