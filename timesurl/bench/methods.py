"""Turning a method's import path into an object."""

import inspect
import random
import sys
from importlib import import_module
from typing import Any

import numpy as np

from timesurl.errors import InputError


def method_class(path: str) -> Any:
    module, _, name = path.rpartition(".")
    found = getattr(import_module(module), name, None)
    if found is None:
        raise InputError(f"{path}: the module {module} has no class {name!r}")
    return found


def call_with(function: Any, *args: Any, params: dict[str, Any], **offered: Any) -> Any:
    """Call with `params`, and with those `offered` that the function has a parameter for."""
    accepted = inspect.signature(function).parameters
    return function(*args, **{name: offered[name] for name in offered.keys() & accepted.keys()} | params)


def create(path: str, params: dict[str, Any], seed: int, device: str) -> Any:
    cls = method_class(path)
    seed_globals(seed)
    return call_with(cls, params=params, random_state=seed, device=device)


def seed_globals(seed: int) -> None:
    """For methods that draw from the global generators."""
    random.seed(seed)
    np.random.seed(seed)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)
