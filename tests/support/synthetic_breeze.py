"""A small Breeze TTS 2 with random weights, in the layout of mlx-community/Breeze-TTS-2-mlx."""

import json
import string
from dataclasses import replace

import mlx.core as mx
from mlx.utils import tree_flatten
from tokenizers import Tokenizer, models

from tests.support.synthetic_mimi import SMALL, write_mimi

CODEBOOKS = 16
CODES = 32
SPECIAL_TOKENS = ["<unk>", "<ins_bos>", "<ins_eos>"]
VOCABULARY = SPECIAL_TOKENS + list(string.printable)
TRANSFORMER = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "head_dim": 16,
}
CONFIG = {
    "model_type": "breeze_tts",
    "num_codebooks": CODEBOOKS,
    "vocab_size": CODES + 3,
    "text_vocab_size": len(VOCABULARY),
    "backbone_config": TRANSFORMER,
    "depth_decoder_config": TRANSFORMER,
    "text_encoder_config": TRANSFORMER | {"vocab_size": len(VOCABULARY)},
    "codec_config": {"codebook_size": CODES, "sampling_rate": 24000},
}
# mlx-audio guesses a convolution's axes from its shape, and errs on narrow 1x1 ones. So the
# quantiser is over 64 wide, and the upsampling is all in the stages that have no such layer.
DECODER = TRANSFORMER | {
    "latent_dim": 16,
    "codebook_dim": 132,
    "codebook_size": CODES,
    "decoder_dim": 16,
    "upsampling_ratios": [4, 6, 8, 10],
    "upsample_rates": [],
}


def write_breeze(folder):
    """Write the model, its tokenizer and its codec into `folder`."""
    from mlx_audio.tts.models.breeze_tts import Model, ModelConfig

    mx.random.seed(0)
    weights = dict(tree_flatten(Model(ModelConfig.from_dict(CONFIG)).parameters()))
    for name in ("text_encoder.embed_tokens.weight", "depth_decoder.codebooks_head.weight"):
        weights[name] = mx.random.normal(weights[name].shape) * 0.3  # these start as zeros
    _save(folder, CONFIG, weights)
    _write_codec(folder / "audio_tokenizer")

    tokenizer = Tokenizer(
        models.BPE({t: i for i, t in enumerate(VOCABULARY)}, [], unk_token="<unk>")
    )
    tokenizer.add_special_tokens(SPECIAL_TOKENS)
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text("{}")
    return folder


def _write_codec(folder):
    """Qwen3-TTS's codec: a decoder of its own, and a Mimi to encode reference clips."""
    from mlx_audio.tts.models.qwen3_tts.config import Qwen3TTSTokenizerConfig
    from mlx_audio.tts.models.qwen3_tts.speech_tokenizer import Qwen3TTSSpeechTokenizer

    write_mimi(folder, replace(SMALL, codebook_size=CODES))
    mimi = mx.load(str(folder / "model.safetensors"))
    mx.eval(mimi)  # its file is about to be replaced
    encoder = json.loads((folder / "config.json").read_text())
    decoder = Qwen3TTSSpeechTokenizer(Qwen3TTSTokenizerConfig(decoder_config=DECODER))
    weights = dict(tree_flatten(decoder.parameters()))
    weights["decoder.decoder.2.conv.weight"] *= 100  # about as loud as speech
    weights |= {f"encoder.{name}": tensor for name, tensor in mimi.items()}
    _save(folder, {"decoder_config": DECODER, "encoder_config": encoder}, weights)


def _save(folder, config, weights):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    mx.save_safetensors(str(folder / "model.safetensors"), weights)
