"""Lets `maya_batch.bench` and `maya_batch.doctor` each be both a module and a function.

Importing a submodule sets its name in the package, over any function of that name.
"""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any


class _CallableModule(ModuleType):
    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.__wrapped__(*arguments, **keywords)


def make_callable(function: Callable[..., Any]) -> None:
    """Have a call of the module that defines `function` go to it."""
    module = sys.modules[function.__module__]
    module.__class__ = _CallableModule
    vars(module)["__wrapped__"] = function  # the name by which `inspect.signature` finds it
