import pytest


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file of this test's own."""

    def write(content, name="list.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
