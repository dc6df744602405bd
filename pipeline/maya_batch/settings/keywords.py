"""Checks the keywords of a command's function, as the command line does its flags."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from maya_batch.errors import InputError
from maya_batch.settings.values import Check

AnyPath = str | os.PathLike[str]


def checked(flag: str, value: Any, check: Check) -> Any:
    """`value` in its settled form. None counts as not given."""
    return None if value is None else required(flag, value, check)


def required(flag: str, value: Any, check: Check) -> Any:
    """`value` in its settled form, or an error that names `flag`."""
    try:
        return check(value)
    except ValueError as error:
        raise InputError(f"{flag} {error}.") from None


def repeated(value: Any) -> list[Any]:
    """The values of a flag that may be repeated, given as one or as several."""
    if value is None:
        return []
    is_several = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    return list(value) if is_several else [value]


def as_path(name: str, value: Any) -> Path:
    """A path as a user gave it, with `~` expanded. `name` opens the refusal of anything else."""
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"{name} must be a path, not of type {type(value).__name__}.")
    return Path(os.path.expanduser(value))  # noqa: PTH111 (never raises)
