"""scikit-learn's conventions for an estimator, without its import.

Importing `sklearn.base` takes as long as applying a saved model to a day's file. scikit-learn asks only
for these few methods, so `clone`, pipelines and cross-validation accept a class that derives from this one.
"""

import inspect
from typing import Any, Self

from timesurl.errors import InputError, unknown
from timesurl.tasks.state import PlainState


class Estimator(PlainState):
    """The constructor only stores its parameters, and what `fit` learns ends in an underscore."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's parameters, by name. None of them is an estimator, so `deep` has no effect."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        """Change parameters, and return the estimator."""
        known = self.get_params()
        for name, value in params.items():
            if name not in known:
                raise InputError(f"{type(self).__name__}: {unknown('parameter', name, known)}")
            setattr(self, name, value)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        return Tags(None, TargetTags(required=False), input_tags=InputTags(allow_nan=True))
