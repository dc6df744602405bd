"""`benchmarks/random_kyutai.py`, at small sizes."""

import pytest

from maya_batch.engines import kyutai
from maya_batch.engines.base import EngineOptions, Piece, Voice
from maya_batch.testing import speak_all
from maya_batch.text.length import expected_frames
from tests.support import synthetic_mimi


def test_the_benchmarks_checkpoint_loads_and_ends_about_when_speech_would(tmp_path):
    pytest.importorskip("sentencepiece", reason="needs the extra kyutai")
    from benchmarks import random_kyutai

    random_kyutai.write(tmp_path, random_kyutai.SMALL, synthetic_mimi.SMALL)
    engine = kyutai.load(EngineOptions(f"kyutai:{tmp_path}", batch_size=1))
    piece = Piece("seventy nine thirty two sixty eight.", "en", Voice("vctk/p225_023.wav"), seed=1)
    [speech] = speak_all(engine, [piece])
    assert speech.stop_reason == "end"
    assert speech.frames == pytest.approx(expected_frames(piece.text, "en"), rel=0.25)
