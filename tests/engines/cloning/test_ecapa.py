import importlib.util
import json
import subprocess
import sys

import numpy as np
import pytest

from maya_batch.engines.cloning.ecapa import Ecapa, tensor_shapes
from maya_batch.engines.cloning.features import log_mel
from maya_batch.errors import ModelError
from tests.support.synthetic_ecapa import SMALL, hum, write_ecapa
from tests.support.synthetic_mimi import error_of_peak

# A process of its own, as SpeechBrain's lazy modules break tools that walk `sys.modules`. It
# imports torchaudio but needs none of it here, and torchaudio fits few builds of torch.
SPEECHBRAIN = """
import sys, types
import numpy as np, torch
sys.modules["torchaudio"] = types.ModuleType("torchaudio")
from speechbrain.lobes.features import Fbank
from speechbrain.lobes.models.ECAPA_TDNN import ECAPA_TDNN
from speechbrain.processing.features import InputNormalization

network = ECAPA_TDNN(80, channels=[1024] * 4 + [3072], attention_channels=128, lin_neurons=192)
network.load_state_dict(torch.load("embedding_model.ckpt"))
torch.save(network.eval().state_dict(), "embedding_model.ckpt")
normalise = InputNormalization(norm_type="sentence", std_norm=False).eval()
results = {}
with torch.no_grad():
    for name, audio in np.load("clips.npz").items():
        features = normalise(Fbank(n_mels=80)(torch.tensor(audio)[None]), torch.ones(1))
        results[f"{name} features"] = features[0]
        results[f"{name} vector"] = network(features, torch.ones(1))[0, 0]
np.savez("results.npz", **results)
"""
CLIPS = {
    "shortest": hum(0.5, 16_000),
    "with a pause": np.concatenate([hum(1, 16_000, 210), np.zeros(4001, np.float32)]),
}


@pytest.fixture(scope="module")
def speechbrain(tmp_path_factory):
    """Our network from a real-size file that SpeechBrain saved, and SpeechBrain's results."""
    if not importlib.util.find_spec("speechbrain"):
        pytest.skip("speechbrain is not installed")
    folder = write_ecapa(tmp_path_factory.mktemp("ecapa"), tensor_shapes())
    np.savez(folder / "clips.npz", **CLIPS)
    subprocess.run([sys.executable, "-c", SPEECHBRAIN], cwd=folder, check=True)
    return Ecapa.load(folder / "embedding_model.ckpt"), dict(np.load(folder / "results.npz"))


@pytest.mark.parametrize("name", CLIPS)
def test_features_and_vectors_match_speechbrain(speechbrain, name):
    ecapa, expected = speechbrain
    vector = expected[f"{name} vector"]
    assert error_of_peak(log_mel(CLIPS[name]), expected[f"{name} features"]) < 1e-4
    assert error_of_peak(ecapa.embed(CLIPS[name]), vector / np.linalg.norm(vector)) < 1e-4


@pytest.mark.parametrize(
    ("name", "shape"),
    [("mfa.conv.conv.bias", None), ("classifier.weight", (3,)), ("fc.conv.bias", (256,))],
)
def test_a_missing_extra_or_misshapen_tensor_is_named(tmp_path, name, shape):
    write_ecapa(tmp_path, {k: v for k, v in (SMALL | {name: shape}).items() if v is not None})
    with pytest.raises(ModelError, match=name):
        Ecapa.load(tmp_path / "embedding_model.ckpt")


def test_loading_and_embedding_need_no_torch(tmp_path):
    code = """
import pathlib, sys
import numpy as np
sys.modules["torch"] = None
from maya_batch.engines.cloning.ecapa import Ecapa
ecapa = Ecapa.load(pathlib.Path("embedding_model.ckpt"))
print(ecapa.embed(np.sin(np.arange(8000, dtype=np.float32))).tolist())
"""
    output = subprocess.check_output([sys.executable, "-c", code], cwd=write_ecapa(tmp_path))
    assert np.linalg.norm(json.loads(output)) == pytest.approx(1, abs=1e-5)
