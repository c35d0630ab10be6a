"""Calling a method with those of the contract's optional arguments that it asks for."""

import inspect
from typing import Any


def call_with(function: Any, *args: Any, params: dict[str, Any], **offered: Any) -> Any:
    """Call with `params`, and with those `offered` that the function has a parameter for."""
    accepted = inspect.signature(function).parameters
    taken = {name: value for name, value in offered.items() if name in accepted}
    return function(*args, **taken | params)
