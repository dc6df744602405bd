"""What a Kyutai TTS `config.json` says, and the tensors that follow from it."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from maya_batch.engines.tensors import Shape, read_json
from maya_batch.errors import ModelError
from maya_batch.text.length import FRAME_SECONDS

CONDITIONERS = "condition_provider.conditioners"
VOICE_FRAMES = 125
"""A voice embedding covers ten seconds."""

# Other Moshi models differ in these. Some would load, and then talk nonsense.
_DESIGN = {
    "cross_attention": True,
    "demux_second_stream": True,
    "gating": "silu",
    "norm": "rms_norm_f32",
    "positional_embedding": "rope",
    "depformer_pos_emb": "none",
}


@dataclass(frozen=True)
class Stack:
    """The sizes of a transformer."""

    width: int
    heads: int
    layers: int
    feedforward: int

    @property
    def gate_width(self) -> int:
        """The gated layer's width.

        Moshi shrinks the gated layer to about the weights of an ungated one.
        """
        if self.feedforward == 4 * self.width:
            return 21 * self.width // 8
        return 2 * self.feedforward // 3


@dataclass(frozen=True)
class Choices:
    """A learnt vector for each value of a setting."""

    values: tuple[str, ...]
    bins: int
    width: int

    @classmethod
    def read(cls, conditioner: dict[str, Any]) -> Self:
        table = conditioner["lut"]
        return cls(tuple(table["possible_values"]), table["n_bins"], table["dim"])


@dataclass(frozen=True)
class KyutaiConfig:
    """A model of the design of `kyutai/tts-1.6b-en_fr`, at any size."""

    backbone: Stack
    context: int
    rope_base: float
    depth: Stack
    depth_rank: int
    depth_groups: tuple[int, ...]
    """For each codebook, which set of the depth transformer's weights it uses."""
    text_tokens: int
    codes: int
    delays: tuple[int, ...]
    """For each codebook, the steps by which it trails the text."""
    audio_delay: int
    """The part of `delays` that all codebooks share."""
    words_ahead: int
    guidance: Choices
    control: Choices
    voice_width: int
    speakers: int
    voice_suffix: str
    file_names: tuple[str, str, str]
    """The weights, the codec and the tokenizer."""

    @property
    def codebooks(self) -> int:
        return len(self.delays)

    @property
    def weight_count(self) -> int:
        return sum(math.prod(shape) for shape in self.shapes().values())

    @property
    def cache_values_per_seat(self) -> int:
        positions = self.context + self.speakers * VOICE_FRAMES
        return 2 * self.backbone.layers * positions * self.backbone.width

    def shapes(self) -> dict[str, Shape]:
        """Every tensor of the checkpoint."""
        return self._backbone_shapes() | self._depth_shapes() | self._conditioner_shapes()

    def _backbone_shapes(self) -> dict[str, Shape]:
        width = self.backbone.width
        shapes: dict[str, Shape] = {
            "text_emb.weight": (self.text_tokens + 1, width),
            "text_emb.out1.weight": (width, width),
            "text_emb.out2.weight": (width, width),
            "text_linear.weight": (self.text_tokens, width),
            "out_norm.alpha": (1, 1, width),
        }
        shapes |= {f"emb.{q}.weight": (self.codes + 1, width) for q in range(self.codebooks)}
        for layer in (f"transformer.layers.{i}" for i in range(self.backbone.layers)):
            shapes |= _attention_shapes(f"{layer}.self_attn", width)
            shapes |= _attention_shapes(f"{layer}.cross_attention", width)
            shapes |= _gating_shapes(f"{layer}.gating", self.backbone)
            shapes |= {f"{layer}.norm{n}.alpha": (1, 1, width) for n in (1, 2)}
            shapes |= {f"{layer}.norm_cross.{part}": (width,) for part in ("weight", "bias")}
        return shapes

    def _depth_shapes(self) -> dict[str, Shape]:
        width, rank, groups = self.depth.width, self.depth_rank, max(self.depth_groups) + 1
        shapes: dict[str, Shape] = {"depformer_text_emb.weight": (self.text_tokens + 1, rank)}
        for part in ("out1", "out2", "low_rank"):  # the last is stored but never used
            shapes[f"depformer_text_emb.{part}.weight"] = (width, rank)
        for q in range(self.codebooks - 1):
            shapes[f"depformer_emb.{q}.weight"] = (self.codes + 1, rank)
            shapes[f"depformer_emb.{q}.low_rank.weight"] = (width, rank)
        shapes |= {f"linears.{q}.weight": (self.codes, width) for q in range(self.codebooks)}
        shapes |= {f"depformer_in.{g}.weight": (width, self.backbone.width) for g in range(groups)}
        for layer in (f"depformer.layers.{i}" for i in range(self.depth.layers)):
            shapes |= _attention_shapes(f"{layer}.self_attn", width, groups)
            shapes |= {f"{layer}.norm{n}.alpha": (1, 1, width) for n in (1, 2)}
            for group in range(groups):
                shapes |= _gating_shapes(f"{layer}.gating.{group}", self.depth)
        return shapes

    def _conditioner_shapes(self) -> dict[str, Shape]:
        shapes: dict[str, Shape] = {}
        widths = {"speaker_wavs": self.voice_width}
        for name, choices in (("cfg", self.guidance), ("control", self.control)):
            shapes[f"{CONDITIONERS}.{name}.embed.weight"] = (choices.bins + 1, choices.width)
            widths[name] = choices.width
        for name, width in widths.items():
            shapes[f"{CONDITIONERS}.{name}.output_proj.weight"] = (self.backbone.width, width)
            shapes[f"{CONDITIONERS}.{name}.learnt_padding"] = (1, 1, self.backbone.width)
        return shapes


def read_config(path: Path) -> KyutaiConfig:
    """Read `config.json`, refusing the Moshi models that this engine cannot run."""
    data = read_json(path)
    try:
        for key, value in _DESIGN.items():
            if data.get(key) != value:
                raise ValueError(f"{key} is {data.get(key)!r}, not {value!r}")
        return _config(data)
    except (KeyError, ValueError, TypeError, AttributeError) as error:
        reason = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ModelError(
            f"{path}: this is not a model of the design of kyutai/tts-1.6b-en_fr ({reason}). "
            "Give that model or a fine-tune of it."
        ) from error


def _config(data: dict[str, Any]) -> KyutaiConfig:
    tts, conditioners, model_id = data["tts_config"], data["conditioners"], data["model_id"]
    audio_delay = round(tts["audio_delay"] / FRAME_SECONDS)
    feedforward = int(data["hidden_scale"] * data["dim"])
    return KyutaiConfig(
        backbone=Stack(data["dim"], data["num_heads"], data["num_layers"], feedforward),
        context=data["context"],
        rope_base=float(data["max_period"]),
        depth=Stack(
            width=data["depformer_dim"],
            heads=data["depformer_num_heads"],
            layers=data["depformer_num_layers"],
            feedforward=data["depformer_dim_feedforward"],
        ),
        depth_rank=data["depformer_low_rank_embeddings"],
        depth_groups=tuple(data["depformer_weights_per_step_schedule"]),
        text_tokens=data["text_card"],
        codes=data["card"],
        delays=tuple(audio_delay + delay for delay in data["delays"][1:]),  # [0] is the text's
        audio_delay=audio_delay,
        words_ahead=tts["second_stream_ahead"],
        guidance=Choices.read(conditioners["cfg"]),
        control=Choices.read(conditioners["control"]),
        voice_width=conditioners["speaker_wavs"]["tensor"]["dim"],
        speakers=tts.get("max_speakers", 5),
        voice_suffix=f".{model_id['sig']}@{model_id['epoch']}.safetensors",
        file_names=(
            data.get("moshi_name", "model.safetensors"),
            data["mimi_name"],
            data["tokenizer_name"],
        ),
    )


def _attention_shapes(name: str, width: int, groups: int = 1) -> dict[str, Shape]:
    return {
        f"{name}.in_proj_weight": (groups * 3 * width, width),
        f"{name}.out_proj.weight": (groups * width, width),
    }


def _gating_shapes(name: str, stack: Stack) -> dict[str, Shape]:
    return {
        f"{name}.linear_in.weight": (2 * stack.gate_width, stack.width),
        f"{name}.linear_out.weight": (stack.width, stack.gate_width),
    }
