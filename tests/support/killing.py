"""Runs a command in a process that is sent SIGKILL just before one of its steps on the disk."""

import itertools
import multiprocessing
import os
import signal

from tests.support.runs import invoke

_COMMANDS = ("running", "review", "exporting.pipeline", "corpus.merge")
_LAZY_IMPORTS = ("pandas", "pyarrow.compute", "pyarrow.pandas_compat")  # pyarrow's, at first use

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [__name__, *(f"maya_batch.{name}" for name in _COMMANDS), *_LAZY_IMPORTS]
)


def killed_at(step, *arguments):
    """Whether the command was killed, at that rename or deletion. If not, it ended well."""
    process = _FORKS.Process(target=_run, args=(step, [str(each) for each in arguments]))
    process.start()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return bool(process.exitcode)


def _run(step, arguments):
    steps = itertools.count()

    def deadly(real):
        def call(*given, **named):
            if next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)
            return real(*given, **named)

        return call

    for name in ("rename", "replace", "unlink"):
        setattr(os, name, deadly(getattr(os, name)))
    result = invoke(*arguments)
    assert result.exit_code in (0, 3), result.output
