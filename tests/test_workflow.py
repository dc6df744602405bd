"""The GitHub workflow runs what the README tells a new user to run."""

import re
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[1]
JOBS = yaml.safe_load((ROOT / ".github/workflows/ci.yml").read_text(encoding="utf-8"))["jobs"]
README = (ROOT / "README.md").read_text(encoding="utf-8")


def commands_on(runner):
    """The lines that the job `readme` runs on one entry of its matrix, whatever else has failed."""
    job = JOBS["readme"]
    assert job["runs-on"] == "${{ matrix.os }}"
    assert job["env"]["PACKAGE"] == "${{ matrix.package }}"
    return {
        line.replace('"$PACKAGE"', runner["package"])
        for step in job["steps"]
        if step.get("if") in (None, "${{ !cancelled() }}") and "continue-on-error" not in step
        for line in step.get("run", "").splitlines()
    }


@pytest.mark.parametrize(
    ("system", "install"),
    [(r"ubuntu-[\d.]+", "pip install .[cpu]"), (r"macos-\d+", "pip install .")],  # not -intel
)
def test_the_readmes_commands_run_on_linux_and_on_apple_silicon(system, install):
    runners = JOBS["readme"]["strategy"]["matrix"]["include"]
    (runner,) = (runner for runner in runners if re.fullmatch(system, runner["os"]))
    targets = set(re.findall(r"^make \w+", README, re.MULTILINE))
    assert targets >= {"make demo", "make test"}
    assert commands_on(runner) >= {*targets, "make lint", install, "maya-batch doctor --json"}


def test_the_extras_are_resolved():
    assert {"run": "python .github/resolve_extras.py"} in JOBS["extras"]["steps"]
