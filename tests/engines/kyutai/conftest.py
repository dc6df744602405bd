import pytest


@pytest.fixture(scope="session")
def kyutai_folder(tmp_path_factory):
    pytest.importorskip("sentencepiece", reason="needs the extra kyutai")
    from tests.support.synthetic_kyutai import write_kyutai

    return write_kyutai(tmp_path_factory.mktemp("kyutai"))
