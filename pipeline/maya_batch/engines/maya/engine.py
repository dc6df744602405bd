"""Maya behind the engine contract: pieces become prompts, frames become audio."""

from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from maya_batch.engines import memory
from maya_batch.engines.base import Piece, Setup, Speech, Tick, Voice
from maya_batch.engines.bounds import Refusal
from maya_batch.engines.maya.budget import Budget, budget_for
from maya_batch.engines.maya.generation import Generator
from maya_batch.engines.maya.prompt import PromptBuilder
from maya_batch.engines.maya.scheduler import Request, Waiting
from maya_batch.engines.maya.voices import Speaker
from maya_batch.engines.mimi.batching import BatchDecoder


class MayaEngine:
    """The `Engine` for Maya.

    Finished pieces gather for a few steps, and the codec decodes them together.
    """

    def __init__(
        self,
        setup: Setup,
        prompter: PromptBuilder,
        speaker_for: Callable[[Voice], Speaker],
        generator: Generator,
        decoder: BatchDecoder,
        codec_every_steps: int,
    ) -> None:
        self.setup, self.prompter, self.speaker_for = setup, prompter, speaker_for
        self.generator, self._decoder = generator, decoder
        self._codec_every_steps = codec_every_steps
        self.budget_for: Callable[[str, str, int, int | None], Budget] = budget_for
        self._figures = generator.figures

    def speak(self, queue: deque[Piece], tick: Tick) -> Iterator[Speech]:
        """See `Engine.speak`."""
        waiting = self.generator.new_queue()
        with memory.explaining_out_of_memory(self.setup.batch_size, self.setup.lower_memory_gb):
            while queue or waiting:
                yield from self._accept(queue, waiting, tick)
                if waiting:
                    yield from self._run_batch(queue, waiting, tick)

    def figures(self) -> dict[str, float]:
        """See `Engine.figures`."""
        snapshots = self.generator.snapshots
        return {"prefix_hits": snapshots.hits, "prefix_misses": snapshots.misses, **self._figures}

    def _run_batch(self, queue: deque[Piece], waiting: Waiting, tick: Tick) -> Iterator[Speech]:
        gathered: list[Request] = []
        collect: Callable[[], list[Speech]] = list
        for step, complete in enumerate(self.generator.run(waiting, tick), start=1):
            gathered += complete
            if step % self._codec_every_steps == 0:
                ready, collect, gathered = collect(), self._decode(gathered), []
                yield from ready
            yield from self._accept(queue, waiting, tick)
        last = self._decode(gathered)
        yield from collect()
        yield from last()

    def _accept(self, queue: deque[Piece], waiting: Waiting, tick: Tick) -> Iterator[Speech]:
        """Move the caller's pieces to `waiting`, yielding those that cannot be spoken."""
        while queue and not waiting.is_full():
            piece = queue.popleft()
            try:
                with self._figures.timing("prompt"):
                    waiting.add(self._request(piece))
            except Refusal as refusal:
                yield refusal.speech(piece)
            if piece.voice.reference:
                tick(0.0)  # encoding thousands of new clips is work, not a stall

    def _request(self, piece: Piece) -> Request:
        prompt = self.prompter.build(self.speaker_for(piece.voice), piece.text, piece.lang)
        budget = self.budget_for(piece.text.strip(), piece.lang, prompt.positions, piece.max_frames)
        return Request(piece, prompt, budget)

    def _decode(self, requests: list[Request]) -> Callable[[], list[Speech]]:
        """Start the codec on `requests`, and return the function that waits for their speech."""
        with self._figures.timing("codec"):
            codes = [np.array(request.frames) for request in requests]
            audio = self._decoder.start(codes).collect

        def collect() -> list[Speech]:
            with self._figures.timing("codec"):
                return [
                    Speech(r.piece, sound, len(made), r.stop_reason, r.started, r.finished, made)
                    for r, made, sound in zip(requests, codes, audio(), strict=True)
                ]

        return collect
