"""Whether a method does a task, by the rule of the task's protocol."""

from contextlib import suppress
from importlib import import_module
from typing import Any

from timesurl.errors import InputError, Unsupported
from timesurl.methods.registry import built_in_names, layers
from timesurl.methods.spec import MethodSpec
from timesurl.tasks.table import TASKS

_FOR_STUDIES = ("ablation", "oracle", "variant")  # roles of methods that are no use on a user's file


def is_direct(spec: MethodSpec, method: Any, task: str) -> bool:
    """Whether `method` does the task itself, and so is no encoder. One that is neither is refused."""
    try:
        return _protocol(task).is_direct(method)
    except Unsupported as lack:
        raise InputError(
            f"{spec.name} is not a method for this task: {lack}. "
            f"The built-in ones are {', '.join(methods_for(task))}."
        ) from None


def methods_for(task: str) -> list[str]:
    """The built-in methods that do it. This imports them all, so it is slow."""
    names = []
    for name in built_in_names():
        if layers(name)[-1].get("role") not in _FOR_STUDIES:
            with suppress(Unsupported, InputError):
                _protocol(task).is_direct(MethodSpec(name).create(task))
                names.append(name)
    return names


def _protocol(task: str) -> Any:
    return import_module(TASKS[task].module)
