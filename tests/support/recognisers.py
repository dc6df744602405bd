"""Tiny CTC recognisers with random weights. Importing this skips a module without the extra asr."""

import json

import pytest
from safetensors.numpy import save_file

pytest.importorskip("rapidfuzz")
torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

LATIN = "abcdefghijklmnopqrstuvwxyz"
DEVANAGARI = "कचतनभमरला"


def write_ctc(folder, alphabet=None, **adapters):
    """A wav2vec2 that writes `alphabet`, or one like MMS with an alphabet for each adapter."""
    folder.mkdir(exist_ok=True)
    vocabularies = {name: _vocabulary(own) for name, own in adapters.items()}
    first = next(iter(adapters), None)
    (folder / "vocab.json").write_text(json.dumps(vocabularies or _vocabulary(alphabet)))
    tokenizer = transformers.Wav2Vec2CTCTokenizer(str(folder / "vocab.json"), target_lang=first)
    tokenizer.save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor(return_attention_mask=True).save_pretrained(folder)
    _model(len(tokenizer), bool(adapters)).save_pretrained(folder)
    for name, vocabulary in vocabularies.items():
        weights = _model(len(vocabulary), True)._get_adapters()
        arrays = {key: weight.detach().numpy() for key, weight in weights.items()}
        save_file(arrays, folder / f"adapter.{name}.safetensors")
    return str(folder)


def _vocabulary(alphabet):
    return {token: i for i, token in enumerate(["<pad>", "<s>", "</s>", "<unk>", "|", *alphabet])}


def _model(tokens, with_adapters):
    torch.manual_seed(0)
    config = transformers.Wav2Vec2Config(
        vocab_size=tokens,
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        conv_dim=(8,) * 7,
        num_conv_pos_embeddings=4,
        num_conv_pos_embedding_groups=2,
        feat_extract_norm="layer",
        do_stable_layer_norm=True,
        adapter_attn_dim=4 if with_adapters else None,
    )
    return transformers.Wav2Vec2ForCTC(config)
