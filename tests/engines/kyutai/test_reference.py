"""Our engine against Kyutai's moshi-mlx, on the same checkpoint."""

import json
from collections import deque
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from maya_batch.engines import kyutai
from maya_batch.engines.base import EngineOptions, Piece, Sampling, Voice
from maya_batch.engines.kyutai.word_feeder import TokenisedWord, WordFeeder

REASON = "needs: pip install --no-deps moshi-mlx sphn"
tts = pytest.importorskip("moshi_mlx.models.tts", reason=REASON)


def greedy(text, voice, guidance=None):
    return Piece(text, "en", Voice(voice), 0, Sampling(temperature=0, guidance=guidance))


PIECES = [
    greedy("It’s late: the (old) fox is over the gate.", "vctk/p225_023.wav"),
    greedy("Yes.", "vctk/p226_023.wav", guidance=3.5),
    greedy("Le train est là !", "cml-tts/fr/928_486_000075-0001.wav", guidance=1.5),
    greedy("the dog", "vctk/p225_023.wav"),
]


@pytest.fixture(scope="module")
def expected(kyutai_folder):
    """Each piece's codes and word starts, made as moshi-mlx's own command makes them."""
    from moshi_mlx import models
    from sentencepiece import SentencePieceProcessor

    raw = json.loads((kyutai_folder / "config.json").read_text())
    config = models.LmConfig.from_config_dict(raw)
    config.transformer.max_seq_len = config.transformer.context  # as Kyutai's example script does
    lm = models.Lm(config)
    lm.load_pytorch_weights(str(kyutai_folder / raw["moshi_name"]), config, strict=True)
    tokenizer = SentencePieceProcessor(str(kyutai_folder / raw["tokenizer_name"]))
    no_codec = SimpleNamespace(frame_rate=12.5, reset_all=lambda: None)
    model = tts.TTSModel(lm, no_codec, tokenizer, temp=0, max_gen_length=200, raw_config=raw)

    def make(piece):
        voice = kyutai_folder / "voices" / (piece.voice.name + model.voice_suffix)
        attributes = model.make_condition_attributes([voice], piece.sampling.guidance or 2.0)
        entries = model.prepare_script([piece.text], padding_between=1)
        result = model.generate([entries], [attributes])
        starts = [(word, step) for word, step in result.all_transcripts[0] if word != "!"]
        return np.array([np.array(frame)[0, :, 0] for frame in result.frames]), starts

    return {piece: make(piece) for piece in PIECES}


@pytest.mark.parametrize("seats", [1, 2, 4], ids=["alone", "joining midway", "together"])
def test_greedy_codes_and_word_times_equal_the_reference(kyutai_folder, expected, seats):
    model = f"kyutai:{kyutai_folder}"
    engine = kyutai.load(EngineOptions(model, precision="fp32", batch_size=seats))
    speeches = list(engine.speak(deque(PIECES), lambda seconds: None))
    assert len(speeches) == len(PIECES)
    assert max(speech.frames for speech in speeches) > 40  # the ring of the cache has wrapped
    for speech in speeches:
        codes, starts = expected[speech.piece]
        np.testing.assert_array_equal(speech.codes, codes)
        assert [(w.word, round(w.start_seconds * 12.5)) for w in speech.words] == starts
        assert speech.stop_reason == "end"


@given(
    words=st.lists(st.lists(st.integers(4, 99), min_size=1, max_size=12), min_size=1, max_size=6),
    wishes=st.lists(st.booleans(), min_size=1, max_size=30),
)
def test_the_reader_feeds_what_the_reference_state_machine_feeds(words, wishes):
    machine = tts.StateMachine(tts.TokenIds(card=100), second_stream_ahead=2, max_padding=8)
    state = machine.new_state([tts.Entry(tokens, "word", len(tokens)) for tokens in words])
    reader = WordFeeder([TokenisedWord("word", tokens) for tokens in words], words_ahead=2)
    for step in range(100):
        wish = wishes[step % len(wishes)]
        both, _ = machine.process(step, state, 0 if wish else 3)
        assert reader.advance(wish) == (both % 100, both // 100 - 1)
        assert reader.end_step == state.end_step
    assert reader.end_step is not None
