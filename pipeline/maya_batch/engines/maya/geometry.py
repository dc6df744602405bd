"""The model's sizes, and the tensors that a release of those sizes holds."""

from dataclasses import dataclass

from maya_batch.engines.tensors import Shape

SAMPLE_RATE = 24_000
LEVELS = 32
CODES = 2048
END = CODES
"""The cb0 head's extra class: neither a token nor a code."""
SPEAKER_DIM = 192
MAX_POSITIONS = 2048

DEPTH_HEADS = 16
DEPTH_LAYERS = 4
DEPTH_GROUPS = (
    *(range(level, level + 1) for level in range(1, 9)),
    range(9, 17),
    range(17, 25),
    range(25, 32),
)
"""The levels that each stack of depth layers predicts."""

LM = "backbone.lm.model."


@dataclass(frozen=True)
class Geometry:
    """The sizes of a Maya model. The defaults are release 1.0's."""

    vocab: int = 194_548
    hidden: int = 2048
    layers: int = 28
    heads: int = 16
    kv_heads: int = 8
    head_dim: int = 128
    ffn: int = 6144
    norm_eps: float = 1e-6
    rope_theta: float = 1e6
    anchor_hidden: int = 512
    depth_width: int = 1024
    depth_ffn: int = 3072
    depth_rank: int = 128

    def shapes(self) -> dict[str, Shape]:
        """Every stored tensor, by name."""
        return self._backbone_shapes() | self._input_shapes() | self._depth_shapes()

    def _backbone_shapes(self) -> dict[str, Shape]:
        d, q, kv = self.hidden, self.heads * self.head_dim, self.kv_heads * self.head_dim
        layer: dict[str, Shape] = {
            "input_layernorm": (d,),
            "self_attn.q_proj": (q, d),
            "self_attn.k_proj": (kv, d),
            "self_attn.v_proj": (kv, d),
            "self_attn.o_proj": (d, q),
            "self_attn.q_norm": (self.head_dim,),
            "self_attn.k_norm": (self.head_dim,),
            "post_attention_layernorm": (d,),
            "mlp.gate_proj": (self.ffn, d),
            "mlp.up_proj": (self.ffn, d),
            "mlp.down_proj": (d, self.ffn),
        }
        return {
            f"{LM}layers.{i}.{name}.weight": shape
            for i in range(self.layers)
            for name, shape in layer.items()
        } | {f"{LM}norm.weight": (d,), "backbone.cb0_head.weight": (CODES + 1, d)}

    def _input_shapes(self) -> dict[str, Shape]:
        d = self.hidden
        return {
            f"{LM}embed_tokens.weight": (self.vocab, d),
            "audio_in.table.weight": (LEVELS * CODES, d),
            "audio_in.norm.weight": (d,),
            "audio_in.aeos_in": (d,),
            "speaker_anchor.null_vec": (SPEAKER_DIM,),
            "speaker_anchor.fc1.weight": (self.anchor_hidden, SPEAKER_DIM),
            "speaker_anchor.fc1.bias": (self.anchor_hidden,),
            "speaker_anchor.fc2.weight": (d, self.anchor_hidden),
            "speaker_anchor.fc2.bias": (d,),
        }

    def _depth_shapes(self) -> dict[str, Shape]:
        w = self.depth_width
        shapes: dict[str, Shape] = {
            "in_proj.weight": (w, self.hidden),
            "code_lo.weight": ((LEVELS - 1) * CODES, self.depth_rank),
            "code_up.weight": (w, self.depth_rank),
            "level_emb.weight": (LEVELS, w),
            "spk_proj_ecapa.weight": (w, SPEAKER_DIM),
            "spk_proj_campp.weight": (w, 1024),
            "null_mem": (1, 1, w),
        }
        norms = ["norm"]
        for i in range(DEPTH_LAYERS):
            norms.append(f"cross.{i}.n")
            for name, rows in (("q", w), ("kv", 2 * w), ("o", w)):
                shapes[f"cross.{i}.{name}.weight"] = (rows, w)
            for group in range(len(DEPTH_GROUPS)):
                layer = f"groups.{group}.{i}"
                norms += [f"{layer}.n1", f"{layer}.n2"]
                for name, rows in (("qkv", 3 * w), ("o", w), ("f1", self.depth_ffn)):
                    shapes[f"{layer}.{name}.weight"] = (rows, w)
                shapes[f"{layer}.f2.weight"] = (w, self.depth_ffn)
        shapes |= {f"{norm}.{part}": (w,) for norm in norms for part in ("weight", "bias")}
        shapes |= {f"heads.{i}.weight": (CODES, w) for i in range(LEVELS - 1)}
        return {f"depth.{name}": shape for name, shape in shapes.items()}
