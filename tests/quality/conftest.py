import json

import pytest
from click.testing import CliRunner

from maya_batch.cli import main
from maya_batch.engines import family
from maya_batch.running import run_job
from maya_batch.settings import load_job


@pytest.fixture
def make_corpus(tmp_path):
    """Run the tone engine, in this process, over texts or whole manifest rows."""

    def make(rows, name="corpus", **flags):
        rows = [{"text": row} if isinstance(row, str) else row for row in rows]
        manifest = tmp_path / "rows.jsonl"
        lines = (json.dumps({"id": f"r{i}", "lang": "en"} | row) for i, row in enumerate(rows))
        manifest.write_text("\n".join(lines))
        # Normalising would lower the capitals of the words that set off the engine's faults.
        job = load_job(
            manifest, output=str(tmp_path / name), model="tone:x", normalize=False, **flags
        )
        run_job(job, engine=family(job.model).load(job.engine_options), progress=False)
        return tmp_path / name

    return make


@pytest.fixture
def cli():
    """Run a command, check its exit status, and give what it printed."""

    def invoke(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return invoke
