import pytest

from tests.support.maya import load_engine


@pytest.fixture(scope="session")
def engine(release, codec):
    """The golden release in float32, with few seats so that they are reused."""
    return load_engine(release, codec, batch_size=5)
