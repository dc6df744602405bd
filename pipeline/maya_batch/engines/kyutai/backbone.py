"""The temporal transformer: one step for each row of a batch, each at its own position."""

from collections.abc import Sequence
from dataclasses import dataclass

import mlx.core as mx

from maya_batch.engines.kyutai.config import CONDITIONERS, VOICE_FRAMES, KyutaiConfig
from maya_batch.engines.kyutai.layers import KyutaiWeights, attend, look_up
from maya_batch.engines.layers import attention_span


@dataclass
class LayerCache:
    """One layer's keys and values, each [seats, heads, positions, head width]."""

    keys: mx.array
    values: mx.array
    voice_keys: mx.array
    voice_values: mx.array


class KyutaiCache:
    """Each seat's keys and values: a ring of its last `context` steps, and its voice."""

    def __init__(self, config: KyutaiConfig, seats: int, dtype: mx.Dtype) -> None:
        stack, voice = config.backbone, config.speakers * VOICE_FRAMES

        def buffer(positions: int) -> mx.array:
            return mx.zeros((seats, stack.heads, positions, stack.width // stack.heads), dtype)

        self.layers = [
            LayerCache(buffer(config.context), buffer(config.context), buffer(voice), buffer(voice))
            for _ in range(stack.layers)
        ]

    def move(self, source: int, target: int) -> None:
        """Copy one seat over another."""
        buffers = [buffer for layer in self.layers for buffer in vars(layer).values()]
        # MLX writes in place only to a buffer that nothing else refers to, so copy the rows out.
        rows = [buffer[mx.array([source])] for buffer in buffers]
        mx.eval(rows)
        mx.synchronize()  # queued work lets go of what it read only after `eval` has returned
        for buffer, row in zip(buffers, rows, strict=True):
            buffer[target : target + 1] = row
        mx.eval(buffers)


class KyutaiBackbone:
    """Turns the last step's text and codes into a state for the depth transformer."""

    def __init__(self, config: KyutaiConfig, weights: KyutaiWeights) -> None:
        self._config = config
        self._text_emb = weights.text_embedding("text_emb")
        self._emb = [weights.take(f"emb.{q}.weight") for q in range(config.codebooks)]
        self._blocks = [
            _BackboneBlock(config, weights, f"transformer.layers.{i}")
            for i in range(config.backbone.layers)
        ]
        self._out_norm = weights.rms_norm("out_norm")
        self.text_linear = weights.linear(weights.take("text_linear.weight"))

        control = _choices(weights, "control")[config.control.values.index("ok")]
        self._conditions = _choices(weights, "cfg") + control
        self._voice_proj = weights.take(f"{CONDITIONERS}.speaker_wavs.output_proj.weight")
        self._no_voice = weights.take(f"{CONDITIONERS}.speaker_wavs.learnt_padding")[0]

    def set_voice(self, cache: KyutaiCache, seat: int, embedding: mx.array) -> None:
        """Give a seat its voice, [1, voice width, frames].

        The model can voice a dialogue, so it also attends to the places of the absent speakers.
        """
        config = self._config
        voice = embedding.squeeze(0).T.astype(mx.float32) @ self._voice_proj.T
        absent = mx.repeat(self._no_voice, (config.speakers - 1) * VOICE_FRAMES, axis=0)
        source = mx.concatenate([voice, absent])
        source = (source + _sinusoids(*source.shape)).astype(self._no_voice.dtype)
        for block, layer in zip(self._blocks, cache.layers, strict=True):
            layer.voice_keys[seat], layer.voice_values[seat] = block.voice_memory(source)
        mx.eval([vars(layer) for layer in cache.layers])

    def __call__(
        self,
        text: mx.array,
        codes: mx.array,
        guidance: mx.array,
        steps: Sequence[int],
        cache: KyutaiCache,
    ) -> mx.array:
        """Advance the first `len(steps)` seats. `guidance` indexes `config.guidance.values`."""
        x = self._text_emb(text)
        for table, column in zip(self._emb, mx.unstack(codes, axis=1), strict=True):
            x = x + look_up(table, column)
        x = x + self._conditions[guidance]

        positions = mx.array(list(steps))
        span = min(self._config.context, attention_span(max(steps) + 1))
        written = mx.arange(span) <= positions.reshape(-1, 1, 1, 1)
        for block, layer in zip(self._blocks, cache.layers, strict=True):
            x = block(x, positions, written, layer)
        return self._out_norm(x)


class _BackboneBlock:
    def __init__(self, config: KyutaiConfig, weights: KyutaiWeights, name: str) -> None:
        self._heads, self._rope_base = config.backbone.heads, config.rope_base
        self._norm1 = weights.rms_norm(f"{name}.norm1")
        self._qkv = weights.project(weights.take(f"{name}.self_attn.in_proj_weight"))
        self._out = weights.project(weights.take(f"{name}.self_attn.out_proj.weight"))
        self._norm_cross = weights.layer_norm(f"{name}.norm_cross")
        cross = mx.split(weights.take(f"{name}.cross_attention.in_proj_weight"), 3)
        self._cross_q, *self._cross_kv = (weights.project(part) for part in cross)
        self._cross_out = weights.project(weights.take(f"{name}.cross_attention.out_proj.weight"))
        self._norm2 = weights.rms_norm(f"{name}.norm2")
        self._gating = weights.gating(f"{name}.gating")

    def voice_memory(self, source: mx.array) -> list[mx.array]:
        """The keys and the values for `source`, each [heads, positions, head width]."""
        shape = (source.shape[0], self._heads, -1)
        return [project(source).reshape(shape).swapaxes(0, 1) for project in self._cross_kv]

    def __call__(
        self, x: mx.array, positions: mx.array, written: mx.array, cache: LayerCache
    ) -> mx.array:
        rows, span = x.shape[0], written.shape[-1]
        qkv = self._qkv(self._norm1(x)).reshape(rows, 3 * self._heads, 1, -1)
        q, k = mx.split(self._rotate(qkv[:, : 2 * self._heads], positions), 2, axis=1)
        v = qkv[:, 2 * self._heads :]
        seats, slots = mx.arange(rows), positions % cache.keys.shape[2]
        cache.keys[seats, :, slots] = k.squeeze(2)
        cache.values[seats, :, slots] = v.squeeze(2)
        keys, values = cache.keys[:rows, :, :span], cache.values[:rows, :, :span]
        x = x + self._out(attend(q, keys, values, written))

        q = self._cross_q(self._norm_cross(x)).reshape(q.shape)
        x = x + self._cross_out(attend(q, cache.voice_keys[:rows], cache.voice_values[:rows]))
        return x + self._gating(self._norm2(x))

    def _rotate(self, x: mx.array, positions: mx.array) -> mx.array:
        return mx.fast.rope(
            x, x.shape[-1], traditional=True, base=self._rope_base, scale=1.0, offset=positions
        )


def _choices(weights: KyutaiWeights, name: str) -> mx.array:
    """[values, width]: what each value of a setting adds to every step's input."""
    table = weights.take(f"{CONDITIONERS}.{name}.embed.weight")
    return table @ weights.take(f"{CONDITIONERS}.{name}.output_proj.weight").T


def _sinusoids(positions: int, width: int) -> mx.array:
    half = width // 2
    angles = mx.arange(positions)[:, None] / 10_000 ** (mx.arange(half) / (half - 1))
    return mx.concatenate([mx.cos(angles), mx.sin(angles)], axis=-1)
