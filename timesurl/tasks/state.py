"""What a method has learnt, as plain values that a saved model can hold without a pickle.

Plain values are None, numbers, text, times, NumPy arrays of numbers, the classes that are marked `stored`,
and lists and dictionaries of these. A tuple comes back as a list.
"""

from dataclasses import dataclass
from typing import Any, TypeVar, dataclass_transform

# The names and fields of these classes are part of the saved model's format.
STORED_CLASSES: dict[str, type] = {}

Class = TypeVar("Class", bound=type)


@dataclass_transform()
def stored(cls: Class) -> Class:
    """Make a dataclass that a saved model may hold."""
    assert cls.__name__ not in STORED_CLASSES, "stored classes need different names"
    STORED_CLASSES[cls.__name__] = dataclass(eq=False)(cls)
    return cls


class PlainState:
    """For a method whose fitted attributes, those that end in an underscore, are all plain values."""

    def get_state(self) -> dict[str, Any]:
        """All that `fit` has learnt."""
        return {name: value for name, value in vars(self).items() if name.endswith("_")}

    def set_state(self, state: dict[str, Any]) -> None:
        """Make a new object, built with the same parameters, answer as the fitted one did."""
        for name, value in state.items():
            setattr(self, name, value)
