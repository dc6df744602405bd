"""The flags that `run` and `plan` share, made from the table of settings."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from maya_batch.job import Job
from maya_batch.settings import values
from maya_batch.settings.table import SETTINGS, Setting

Command = TypeVar("Command", bound=Callable[..., Any])


def job_options(command: Command) -> Command:
    """Give a command the arguments of `load_job`: `source`, and each flag, None unless typed."""
    return click.argument("source")(options(*SETTINGS)(command))


def options(*keys: str) -> Callable[[Command], Command]:
    """Give a command the flags of some settings. Values arrive as typed; `load_job` checks them."""

    def decorate(command: Command) -> Command:
        for setting in (SETTINGS[key] for key in reversed(keys)):
            if setting.metavar or setting.check is values.switch:
                command = _option(setting)(command)
        return command

    return decorate


def _option(setting: Setting) -> Callable[[Command], Command]:
    default = getattr(Job, setting.key, None)
    flag = setting.flag
    if setting.check is values.switch:
        both = f"{flag}/--no-{flag.removeprefix('--')}"
        return click.option(
            both, default=None, help=setting.help + " On by default." * bool(default)
        )
    names = ["-o", flag] if setting.key == "output" else [flag]
    shown = "" if default in (None, ()) else f"  [default: {default}]"
    return click.option(*names, metavar=setting.metavar, help=setting.help + shown)
