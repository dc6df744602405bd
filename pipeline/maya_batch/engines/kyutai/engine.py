"""Runs Kyutai TTS on a batch that pieces join and leave at any step."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

import mlx.core as mx
import numpy as np
from sentencepiece import SentencePieceProcessor

from maya_batch.engines import memory
from maya_batch.engines.base import Piece, Setup, Speech, Tick
from maya_batch.engines.bounds import Refusal, stop_on_wrong_settings
from maya_batch.engines.draws import draw, draw_with_noise, gumbel, noise_keys
from maya_batch.engines.kyutai import voices
from maya_batch.engines.kyutai.backbone import KyutaiBackbone, KyutaiCache
from maya_batch.engines.kyutai.checkpoint import Checkpoint
from maya_batch.engines.kyutai.depth import DepFormer
from maya_batch.engines.kyutai.layers import KyutaiWeights
from maya_batch.engines.kyutai.seat import TEXT_TOP_K, Seat, guidance_index
from maya_batch.engines.kyutai.word_feeder import NEW_WORD, tokenise
from maya_batch.engines.mimi.batching import BatchDecoder
from maya_batch.engines.mimi.codec import Mimi
from maya_batch.engines.tensors import load_safetensors
from maya_batch.errors import ModelError

_DECODER_BUDGET_FRAMES = 128


class KyutaiEngine:
    """The `Engine` for Kyutai TTS.

    The seats in use are always the cache's first rows, so an empty one costs no work.
    """

    def __init__(self, setup: Setup, checkpoint: Checkpoint) -> None:
        self.setup = setup
        self._checkpoint, self._config = checkpoint, checkpoint.config
        self._encode = _load_tokenizer(checkpoint.tokenizer)
        weights = KyutaiWeights(load_safetensors(checkpoint.weights), setup.precision)
        self._dtype = weights.dtype
        self._backbone = KyutaiBackbone(self._config, weights)
        self._depth = DepFormer(self._config, weights)
        self._decoder = BatchDecoder(Mimi.load_moshi(checkpoint.codec), _DECODER_BUDGET_FRAMES)
        self._voices: dict[str, mx.array] = {}

    def speak(self, queue: deque[Piece], tick: Tick) -> Iterator[Speech]:
        """Yield each piece's speech as it ends, and give its seat to the next in the queue."""
        stop_on_wrong_settings(queue, lambda piece: self._check(piece, tick))
        seats: list[Seat] = []
        with memory.explaining_out_of_memory(self.setup.batch_size):
            cache = KyutaiCache(self._config, self.setup.batch_size, self._dtype)
            while queue or seats:
                yield from self._admit(queue, seats, cache)
                if seats:
                    self._step(seats, cache)
                    tick(sum(seat.frames > 0 for seat in seats) * self.setup.frame_seconds)
                    yield from self._release(seats, cache)

    def figures(self) -> dict[str, float]:
        """No running totals: this engine keeps none."""
        return {}

    def _check(self, piece: Piece, tick: Tick) -> None:
        tick(0.0)  # downloading many voices is work, not a stall
        guidance_index(piece.sampling.guidance, self._config)
        self._embedding(piece)

    def _admit(
        self, queue: deque[Piece], seats: list[Seat], cache: KyutaiCache
    ) -> Iterator[Speech]:
        while queue and len(seats) < self.setup.batch_size:
            piece = queue.popleft()
            try:
                seat = Seat(piece, tokenise(piece.text, self._encode), self._config)
                self._backbone.set_voice(cache, len(seats), self._embedding(piece))
            except Refusal as refusal:
                yield refusal.speech(piece)
            else:
                seats.append(seat)

    def _embedding(self, piece: Piece) -> mx.array:
        name = piece.voice.name
        if piece.voice.reference or piece.voice.instruction:
            raise Refusal("Kyutai TTS takes no clip or instruction: give it a named voice")
        if name not in self._voices:
            path = voices.voice_file(name, self._checkpoint)
            self._voices[name] = load_safetensors(path)[voices.TENSOR]
        return self._voices[name]

    def _step(self, seats: list[Seat], cache: KyutaiCache) -> None:
        config, steps = self._config, [seat.step for seat in seats]
        slots = np.arange(1 + config.codebooks)[:, None]  # the text's draw, then each codebook's
        seeds = [seat.piece.seed for seat in seats]
        text_keys, code_keys = mx.split(
            mx.array(noise_keys(seeds, steps, slots).ravel()), [len(seats)]
        )
        temperature = mx.array([seat.temperature for seat in seats], mx.float32)
        top_k = mx.array([seat.top_k for seat in seats])

        state = self._backbone(
            mx.array([seat.text for seat in seats]),
            mx.array(np.stack([seat.input_codes() for seat in seats])),
            mx.array([seat.guidance for seat in seats]),
            steps,
            cache,
        )
        logits = self._backbone.text_linear(state)
        requests = draw(logits, text_keys, temperature, mx.minimum(top_k, TEXT_TOP_K))
        for seat, request in zip(seats, np.array(requests), strict=True):
            seat.text = seat.feeder.advance(request == NEW_WORD)

        codes = mx.zeros((len(seats), config.codebooks), mx.int32)
        if max(steps) >= config.audio_delay:  # until then no code is due
            noise = mx.split(gumbel(code_keys, config.codes), config.codebooks)
            codes = self._depth(
                state,
                mx.array([seat.text for seat in seats]),
                lambda q, logits: draw_with_noise(logits, noise[q], temperature, top_k),
            )
        for seat, drawn in zip(seats, np.array(codes), strict=True):
            seat.record(drawn)

    def _release(self, seats: list[Seat], cache: KyutaiCache) -> Iterator[Speech]:
        for row in reversed(range(len(seats))):
            seat = seats[row]
            if stop_reason := seat.stop_reason:
                last = seats.pop()
                if last is not seat:
                    cache.move(len(seats), row)
                    seats[row] = last
                yield self._speech(seat, stop_reason)

    def _speech(self, seat: Seat, stop_reason: str) -> Speech:
        finished, codes = time.monotonic(), seat.codes()
        [audio] = self._decoder.start([codes]).collect()
        words = seat.feeder.words(seat.frames)
        return Speech(
            seat.piece, audio, seat.frames, stop_reason, seat.started, finished, codes, words
        )


def _load_tokenizer(path: Path) -> Callable[[str], list[int]]:
    try:
        encode: Callable[[str], list[int]] = SentencePieceProcessor(model_file=str(path)).encode
    except (OSError, RuntimeError) as error:
        raise ModelError(f"{path}: cannot read this tokenizer. Download it again.") from error
    return encode
