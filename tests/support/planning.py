"""Small sources, and what planning makes of them."""

import json

import numpy as np
import soundfile
from click.testing import CliRunner

from maya_batch import engines
from maya_batch.cli import main
from maya_batch.manifest import read_manifest
from maya_batch.planning import Planner
from maya_batch.script import BadRow
from maya_batch.settings import load_job


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def write_clip(path, seconds=1.0, pitch=220, level=0.3):
    path.parent.mkdir(parents=True, exist_ok=True)
    times = np.arange(int(seconds * 24000)) / 24000
    soundfile.write(path, level * np.sin(2 * np.pi * pitch * times), 24000)
    return path


def read(source, warnings=None, **flags):
    """The source's utterances and its bad rows."""
    warn = (warnings if warnings is not None else []).append
    return _sorted_out(read_manifest(load_job(source, **flags), warn))


def planner_for(source, info=None, **flags):
    job = load_job(source, **flags)
    return Planner(job, info or engines.family(job.model).describe(job.model))


def planned(source, info=None, **flags):
    """The source's scripts and its bad rows."""
    return _sorted_out(planner_for(source, info, **flags).rows())


def cli(*arguments, stdin=None):
    return CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)


def _sorted_out(rows):
    rows = list(rows)
    bad = [row for row in rows if isinstance(row, BadRow)]
    return [row for row in rows if not isinstance(row, BadRow)], bad
