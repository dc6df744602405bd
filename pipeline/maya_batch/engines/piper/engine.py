"""Speaks each piece with the graph and the speaker that its voice names."""

import time
from collections import deque
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from maya_batch.engines.base import Piece, Setup, Speech, Tick
from maya_batch.engines.bounds import Refusal, one_at_a_time
from maya_batch.engines.piper.files import VoiceFile
from maya_batch.engines.piper.graph import SeededGraph
from maya_batch.engines.piper.speakers import PiperSpeaker, is_lone_voice, speakers_of
from maya_batch.text.length import FRAME_SECONDS

_SENTENCE_GAP_SECONDS = 0.2


class PiperEngine:
    """Speaks one sentence at a time. Piper has no codec, so a frame here is simply 80 ms."""

    def __init__(self, setup: Setup, files: list[VoiceFile]) -> None:
        self.setup = setup
        self._graphs = {file: SeededGraph(file.graph_path(), file.piper_config()) for file in files}
        speakers = speakers_of(files)
        self._lone_speaker = speakers[0] if is_lone_voice(files) else None
        self._speakers = {speaker.voice.name: speaker for speaker in speakers}

    def speak(self, queue: deque[Piece], tick: Tick) -> Iterator[Speech]:
        """Yield each piece's speech, in the queue's order."""
        yield from one_at_a_time(queue, lambda piece: self._speak_piece(piece, tick))

    def figures(self) -> dict[str, float]:
        """No running totals: this engine keeps none."""
        return {}

    def _speak_piece(self, piece: Piece, tick: Tick) -> Speech:
        started = time.monotonic()
        frame = round(self.setup.sample_rate * FRAME_SECONDS)
        limit = None if piece.max_frames is None else piece.max_frames * frame
        audio, stop_reason = np.zeros(0, np.float32), "end"
        for sentence in self._sentences(piece):
            made, whole = len(audio), np.concatenate([audio, sentence])
            audio = whole[:limit]
            tick((len(audio) - made) / self.setup.sample_rate)
            if len(audio) < len(whole):
                stop_reason = "max_frames"
                break
        if not len(audio):
            raise Refusal("Piper finds nothing to say in this text")
        frames = -(-len(audio) // frame)
        return Speech(piece, audio, frames, stop_reason, started, time.monotonic())

    def _sentences(self, piece: Piece) -> Iterator[NDArray[np.float32]]:
        """The audio of each sentence at the corpus's rate, all but the first led by a pause."""
        import soxr

        speaker = self._lone_speaker or self._speaker_for(piece)
        graph, rate = self._graphs[speaker.file], self.setup.sample_rate
        gap = round(_SENTENCE_GAP_SECONDS * rate)
        for index, audio in enumerate(graph.say(piece.text, speaker.speaker_id, piece.seed)):
            if graph.sample_rate != rate:
                audio = soxr.resample(audio, graph.sample_rate, rate)
            yield np.pad(audio, (gap if index else 0, 0))

    def _speaker_for(self, piece: Piece) -> PiperSpeaker:
        name = piece.voice.name
        if (speaker := self._speakers.get(name)) is None:
            raise Refusal(f"--model lists no voice called {name}")
        if piece.lang not in speaker.voice.langs:
            raise Refusal(
                f"the voice {name} speaks {speaker.voice.langs[0]}, and this row is in "
                f"{piece.lang}. Give it a voice of that language, as --voice auto does"
            )
        return speaker
