import json
import shutil

import mlx.core as mx
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from maya_batch.engines.mimi import FRAME_SAMPLES, codec_revision, fetch_codec
from maya_batch.engines.mimi.codec import Mimi
from maya_batch.engines.mimi.layout import MimiConfig, tensor_shapes
from maya_batch.errors import ModelError
from tests.support.synthetic_mimi import error_of_peak, random_codes, write_mimi


@pytest.fixture(scope="module")
def both(codec):
    """Our Mimi and that of transformers, from the same files."""
    transformers = pytest.importorskip("transformers")
    reference, report = transformers.MimiModel.from_pretrained(codec, output_loading_info=True)
    assert not any(report.values())
    return Mimi.load(codec), reference.eval().requires_grad_(False)


@pytest.fixture
def copied(codec, tmp_path):
    return shutil.copytree(codec, tmp_path / "mimi")


@pytest.mark.parametrize(
    "shape",
    [
        (2, 301, 32),  # over two attention windows
        (3, 1, 32),
        (1, 9, 8),
        (1, 9, 1),
    ],
)
def test_decoding_matches_transformers(both, shape):
    torch = pytest.importorskip("torch")
    mimi, reference = both
    codes = random_codes(*shape)
    expected = reference.decode(torch.tensor(codes).mT).audio_values[:, 0].numpy()
    assert error_of_peak(mimi.decode(mx.array(codes)), expected) < 1e-5


@pytest.mark.parametrize(
    "samples", [140 * FRAME_SAMPLES, 7 * FRAME_SAMPLES + 1, 7 * FRAME_SAMPLES + 1001, 100]
)
def test_encoding_matches_transformers(both, samples):
    torch = pytest.importorskip("torch")
    mimi, reference = both
    audio = np.random.default_rng(0).normal(0, 0.1, (2, samples)).astype(np.float32)
    expected = reference.encode(torch.tensor(audio)[:, None]).audio_codes.mT.numpy()
    codes = np.array(mimi.encode(mx.array(audio)))
    assert codes.shape == expected.shape == (2, -(-samples // FRAME_SAMPLES), 32)
    assert (codes == expected).all(axis=2).mean() > 0.99  # a near tie may fall either way


def test_the_default_sizes_are_those_of_the_official_file():
    shapes = tensor_shapes(MimiConfig()).values()
    assert (len(shapes), sum(map(np.prod, shapes))) == (350, 96_151_393)


def test_float16_stays_close_to_float32(codec):
    codes = mx.array(random_codes(2, 6, 32))
    half = Mimi.load(codec, mx.float16).decode(codes)
    assert half.dtype == mx.float32
    assert 0 < error_of_peak(half, Mimi.load(codec).decode(codes)) < 1e-2


def test_random_weights_make_sound_at_the_level_of_speech(codec):
    for mimi in (Mimi.random(0), Mimi.load(codec)):
        audio = np.array(mimi.decode(mx.array(random_codes(1, 12, 32))))
        assert audio.std() > 0.02
        assert np.abs(audio).max() < 0.7


@pytest.mark.parametrize(
    ("name", "tensor"),
    [
        ("encoder.layers.3.conv.bias", None),
        ("decoder.layers.15.conv.bias", np.zeros(1, np.float32)),
        ("upsample.conv.weight", np.zeros((32, 1, 5), np.float32)),
    ],
)
def test_a_missing_extra_or_misshapen_tensor_is_named(copied, name, tensor):
    tensors = load_file(copied / "model.safetensors") | {name: tensor}
    save_file({k: v for k, v in tensors.items() if v is not None}, copied / "model.safetensors")
    with pytest.raises(ModelError, match=name):
        Mimi.load(copied)


@pytest.mark.parametrize(
    "change",
    [
        {"use_causal_conv": False},
        {"model_type": "encodec"},
        {"sliding_window": None},
        {"hidden_size": 32.5},
        {"num_attention_heads": 3},
    ],
)
def test_settings_that_we_would_not_obey_are_refused(copied, change):
    path = copied / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ModelError, match=next(iter(change))):
        Mimi.load(copied)


@pytest.mark.parametrize("name", ["config.json", "model.safetensors"])
def test_a_damaged_or_absent_file_is_named(copied, name):
    path = copied / name
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ModelError, match=name):
        Mimi.load(copied)
    path.unlink()
    with pytest.raises(ModelError, match=f"has no {name}"):
        fetch_codec(str(copied))


def test_a_folders_revision_follows_its_content_not_its_place(codec, copied, tmp_path):
    other = write_mimi(tmp_path / "other", seed=1)
    first, same, different = (codec_revision(fetch_codec(str(f))) for f in (codec, copied, other))
    assert first == same != different
