"""Runs the code of a page of the manual."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

_RUNNERS = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}


def read_page(name):
    return (Path(__file__).parents[2] / "docs" / name).read_text(encoding="utf-8")


def run_blocks(text, folder):
    """Run each block of code in `text`, which must succeed. Returns what they printed."""
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    printed = ""
    for language, code in re.findall(r"^```(sh|python)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        step = subprocess.run(
            [*_RUNNERS[language], code],
            cwd=folder,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
        )
        assert step.returncode == 0, f"{code}\n{step.stdout}\n{step.stderr}"
        printed += step.stdout
    return printed
