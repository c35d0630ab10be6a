"""The classes of format 1 that all four models held, and that have changed since.

Each of the other modules here migrates one kind of model. Its `BUILDERS` turn the fields of a class of
format 1 into today's values, innermost first, and its `upgrade` then takes the parameters and the fitted
attributes to today's. No migration fits a method or runs a user's class.
"""

from collections.abc import Callable
from typing import Any

from timesurl.methods.fitted import Pretrained
from timesurl.methods.spec import MethodSpec

BUILDERS: dict[str, Callable[..., Any]] = {
    "Recipe": MethodSpec,
    "Pretrained": lambda recipe, checkpoint: Pretrained(recipe, checkpoint),
}
