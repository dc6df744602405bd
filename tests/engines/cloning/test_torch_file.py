import pickle
import zipfile

import numpy as np
import pytest

from maya_batch.engines.cloning.torch_file import read_state_dict
from maya_batch.errors import ModelError

torch = pytest.importorskip("torch")


@pytest.fixture(params=["zip", "legacy"])
def save(request, tmp_path):
    def write(state):
        path = tmp_path / "model.ckpt"
        torch.save(state, path, _use_new_zipfile_serialization=request.param == "zip")
        return path

    return write


class Touch:
    """Creates a file if it is unpickled in the ordinary way."""

    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return open, (self.path, "w")


def test_tensors_read_as_torch_saved_them(save):
    grid = torch.arange(24.0).reshape(4, 6)
    state = torch.nn.BatchNorm1d(3).state_dict()
    state.update(grid=grid, view=grid.T[1:, ::2], half=grid.half(), double=grid.double())
    found = read_state_dict(save(state))
    assert list(found) == list(state)
    for name, tensor in state.items():
        np.testing.assert_array_equal(found[name], tensor.numpy(), strict=True)


def test_a_checkpoint_that_would_run_code_is_refused(save, tmp_path):
    path = save({"weight": torch.ones(2), "extra": Touch(tmp_path / "ran")})
    with pytest.raises(ModelError, match=r"model\.ckpt.*names '_?io\.open'"):
        read_state_dict(path)
    assert not (tmp_path / "ran").exists()


def test_a_bare_pickle_cannot_run_code_either(tmp_path):
    (tmp_path / "model.ckpt").write_bytes(pickle.dumps(Touch(tmp_path / "ran")))
    with pytest.raises(ModelError, match="not plain weights"):
        read_state_dict(tmp_path / "model.ckpt")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "name", ["torch load", "collections Counter", "collections OrderedDict.fromkeys", "this s"]
)
def test_any_other_name_is_refused_even_from_an_allowed_module(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "model.ckpt", "w") as archive:
        archive.writestr("model/data.pkl", "c{}\n{}\n.".format(*name.split()))
    with pytest.raises(ModelError, match=name.replace(" ", ".")):
        read_state_dict(tmp_path / "model.ckpt")


@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.99])
def test_a_cut_file_is_refused(save, share):
    path = save({"weight": torch.ones(1000)})
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ModelError, match=r"model\.ckpt: cannot read"):
        read_state_dict(path)


def test_a_training_checkpoint_is_refused(save):
    with pytest.raises(ModelError, match="table of tensors"):
        read_state_dict(save({"epoch": 3, "model": {"weight": torch.ones(2)}}))
