import contextlib
import os
from pathlib import Path

import pytest
from hypothesis import settings

from maya_batch.engines import backend
from maya_batch.errors import ModelError

pytest.register_assert_rewrite("maya_batch.testing")

PLUGINS = Path(__file__).parent / "plugins"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Not in a hook: a folder's own conftest.py may import MLX before any hook runs.
os.environ["MLX_ENABLE_TF32"] = "0"  # the goldens are exact float32
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # test processes share the cores
os.environ.setdefault("OMP_NUM_THREADS", "1")
with contextlib.suppress(ModelError):  # tests that need MLX then fail at their own import
    backend.start()


@pytest.fixture(scope="session", autouse=True)
def plugins_and_private_cache(tmp_path_factory):
    """Offer the engines in plugins/ to child processes too, and keep out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(PLUGINS)
        patch.setenv("PYTHONPATH", str(PLUGINS), prepend=os.pathsep)
        patch.setenv("MAYA_BATCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def no_pause_after_a_device_failure():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("maya_batch.running.recovery.PAUSE_SECONDS", (0.0, 0.0))
        yield


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """The small Maya release that the goldens were made with."""
    from tests.support.synthetic_release import write_release

    folder = tmp_path_factory.mktemp("release")
    write_release(folder)
    return folder


@pytest.fixture(scope="session")
def codec(tmp_path_factory):
    """A small Mimi with random weights, in the layout of kyutai/mimi."""
    from tests.support.synthetic_mimi import write_mimi

    folder = tmp_path_factory.mktemp("mimi")
    write_mimi(folder)
    return folder
