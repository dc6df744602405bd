import mlx.core as mx
import pytest
from safetensors.numpy import load_file, save_file

from maya_batch.engines.mimi.codec import Mimi
from maya_batch.errors import ModelError
from tests.support.synthetic_ecapa import hum
from tests.support.synthetic_mimi import error_of_peak, random_codes, write_moshi_mimi

torch = pytest.importorskip("torch")
loaders = pytest.importorskip("moshi.models.loaders")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return write_moshi_mimi(tmp_path_factory.mktemp("moshi") / "tokenizer.safetensors")


@pytest.fixture
def moshi(path):
    """Kyutai's own Mimi, narrowed to fit the file. It refuses any name that is not its own."""
    from moshi.utils.compile import no_compile

    sizes = loaders._mimi_config
    settings = sizes | {
        "seanet": sizes["seanet"] | {"dimension": 32, "n_filters": 4},
        "quantizer": sizes["quantizer"]
        | {"dimension": 8, "input_dimension": 32, "output_dimension": 32},
        "transformer": sizes["transformer"]
        | {"d_model": 32, "num_layers": 2, "dim_feedforward": 48}
        | {"input_dimension": 32, "output_dimensions": [32]},
    }
    with no_compile(), torch.no_grad():
        yield loaders.get_mimi(path, settings, num_codebooks=32)


def test_decoding_matches_moshi_beyond_the_attention_window(path, moshi):
    codes = random_codes(1, 140, 32)
    expected = moshi.decode(torch.tensor(codes).mT)[:, 0]
    assert error_of_peak(Mimi.load_moshi(path).decode(mx.array(codes)), expected) < 1e-5


def test_encoding_matches_moshi(path, moshi):
    audio = hum(2)[None]
    expected = moshi.encode(torch.tensor(audio)[None]).mT
    assert Mimi.load_moshi(path).encode(mx.array(audio)).tolist() == expected.tolist()


def test_a_file_saved_by_the_current_moshi_loads_too(path, moshi, tmp_path):
    save_file({k: v.numpy() for k, v in moshi.state_dict().items()}, tmp_path / "saved")
    codes = mx.array(random_codes(1, 3, 32))
    assert mx.array_equal(*(Mimi.load_moshi(p).decode(codes) for p in (path, tmp_path / "saved")))


def test_a_missing_tensor_goes_by_its_name_in_the_file(path, tmp_path):
    name = "decoder_transformer.transformer.layers.1.self_attn.in_proj_weight"
    save_file({k: v for k, v in load_file(path).items() if k != name}, tmp_path / "cut")
    with pytest.raises(ModelError, match=f"{name} is missing"):
        Mimi.load_moshi(tmp_path / "cut")
