"""`maya-batch run`: make or resume a corpus."""

import os
import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from maya_batch.cli import INTERRUPTED
from maya_batch.cli.options import job_options


@click.command()
@job_options
def command(source: str, **flags: Any) -> None:
    """Make or resume a corpus.

    SOURCE is a manifest, a .toml job file, hf:NAME_OR_FOLDER, or - for standard input.
    """
    try:
        with stopping_on_signals():
            from maya_batch.running import run

            result = run(source, **flags)
    except KeyboardInterrupt:
        again = shlex.join(["maya-batch", *sys.argv[1:]])
        click.echo(f"Interrupted. Finished shards are safe. To resume:\n  {again}", err=True)
        sys.exit(INTERRUPTED)
    sys.exit(result.exit_status)


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """Treat SIGTERM as Ctrl-C. A second signal ends the process at once, which is safe too."""
    stops = (signal.SIGINT, signal.SIGTERM)

    def interrupt(*_: object) -> None:
        for stop in stops:
            signal.signal(stop, lambda *_: os._exit(INTERRUPTED))
        raise KeyboardInterrupt

    before = [signal.signal(stop, interrupt) for stop in stops]
    try:
        yield
    finally:
        for stop, handler in zip(stops, before, strict=True):
            signal.signal(stop, handler)
