"""Turning a method's import path into an object."""

import random
import sys
from importlib import import_module
from typing import Any

import numpy as np

from timesurl.errors import InputError
from timesurl.tasks.calling import call_with


def method_class(path: str) -> Any:
    module, _, name = path.rpartition(".")
    found = getattr(import_module(module), name, None)
    if found is None:
        raise InputError(f"{path}: the module {module} has no class {name!r}")
    return found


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
