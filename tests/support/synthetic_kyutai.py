"""A small Kyutai TTS with random weights, in the layout of kyutai/tts-1.6b-en_fr.

Only its sizes differ from the published model's.
"""

import json

import numpy as np
from safetensors.numpy import save_file

from maya_batch.engines.kyutai.config import VOICE_FRAMES, read_config
from maya_batch.engines.kyutai.voices import VOICES
from tests.support.synthetic_mimi import write_moshi_mimi

SUFFIX = ".1e68beda@240.safetensors"
GUIDANCES = ["1.0", "1.5", "2.0", "2.5", "3.0", "3.5", "4.0"]


def choices(values, width):
    table = {"n_bins": len(values), "dim": width, "tokenizer": "noop", "possible_values": values}
    return {"type": "lut", "lut": table}


CONFIG = {
    "card": 64,
    "n_q": 6,
    "dep_q": 6,
    "delays": [0, 0] + [2] * 5,
    "dim": 64,
    "text_card": 300,
    "existing_text_padding_id": 3,
    "num_heads": 2,
    "num_layers": 2,
    "hidden_scale": 4.125,
    "causal": True,
    "layer_scale": None,
    "context": 40,
    "max_period": 10000,
    "gating": "silu",
    "norm": "rms_norm_f32",
    "positional_embedding": "rope",
    "depformer_dim": 64,
    "depformer_num_heads": 2,
    "depformer_num_layers": 1,
    "depformer_dim_feedforward": 96,
    "depformer_multi_linear": True,
    "depformer_pos_emb": "none",
    "depformer_weights_per_step": True,
    "depformer_low_rank_embeddings": 8,
    "depformer_weights_per_step_schedule": [0, 1, 2, 2, 3, 3],
    "demux_second_stream": True,
    "text_card_out": None,
    "conditioners": {
        "speaker_wavs": {"type": "tensor", "tensor": {"dim": 16}},
        "cfg": choices(GUIDANCES, 16),
        "control": choices(["ok"], 24),
    },
    "fuser": {
        "cross_attention_pos_emb": True,
        "cross_attention_pos_emb_scale": 1,
        "sum": ["control", "cfg"],
        "prepend": [],
        "cross": ["speaker_wavs"],
    },
    "cross_attention": True,
    "tts_config": {"audio_delay": 1.28, "second_stream_ahead": 2},
    "model_id": {"sig": "1e68beda", "epoch": 240},
    "model_type": "tts",
    "moshi_name": "dsm_tts_1e68beda@240.safetensors",
    "mimi_name": "tokenizer-e351c8d8-checkpoint125.safetensors",
    "tokenizer_name": "tokenizer_spm_8k_en_fr_audio.model",
}
_SENTENCES = [
    "the quick brown fox jumps over the lazy dog",
    "le train est en retard, et la gare est vide",
]


def write_kyutai(folder):
    """Write the model, its codec and tokenizer, and the listed voices."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(CONFIG))
    rng = np.random.default_rng(0)
    shapes = read_config(folder / "config.json").shapes()
    tensors = {name: _tensor(name, shape, rng) for name, shape in shapes.items()}
    tensors["text_linear.weight"][0] *= 8  # so that it often asks for the next word
    save_file(tensors, folder / CONFIG["moshi_name"])
    write_moshi_mimi(folder / CONFIG["mimi_name"])
    write_tokenizer(folder / CONFIG["tokenizer_name"], _SENTENCES, CONFIG["text_card"])
    for seed, voice in enumerate(VOICES):
        write_voice(folder / "voices" / (voice.name + SUFFIX), seed)
    return folder


def write_voice(path, seed, frames=VOICE_FRAMES, width=16):
    path.parent.mkdir(parents=True, exist_ok=True)
    embedding = np.random.default_rng(seed).standard_normal((1, width, frames), np.float32)
    save_file({"speaker_wavs": 3 * embedding}, path)
    return path


def _tensor(name, shape, rng):
    noise = rng.standard_normal(shape, np.float32)
    if name.endswith(("alpha", "norm_cross.weight")):
        return 1 + 0.2 * noise
    return noise * shape[-1] ** -0.5


def write_tokenizer(path, sentences, tokens):
    from sentencepiece import SentencePieceTrainer

    with path.open("wb") as file:
        SentencePieceTrainer.train(
            sentence_iterator=iter(sentences),
            model_writer=file,
            model_type="bpe",
            vocab_size=tokens,
            byte_fallback=True,
            pad_id=3,
            num_threads=1,
            minloglevel=2,
        )
