"""A vector for each series, (series, time, channels) -> (series, features), and methods that need none."""

from functools import cached_property
from typing import Any

import numpy as np

from timesurl.methods.fitted import Pretrained
from timesurl.methods.spec import MethodSpec
from timesurl.model.arrays import complete, standardise, with_length
from timesurl.tasks.interfaces import checked
from timesurl.tasks.state import stored
from timesurl.tasks.views import labelled_view

KERNEL_LENGTH = 9


@stored
class Encoded:
    pretrained: Pretrained
    scaling: list[np.ndarray] | None  # None for an encoder that takes the user's units

    def __call__(self, X: np.ndarray) -> np.ndarray:
        X = X if self.scaling is None else standardise(X, *self.scaling)
        return checked(self.pretrained.encoder.transform(X), (len(X), None), "transform")


@stored
class Rocket:
    """aeon's MiniRocket: how often each of many small random filters responds."""

    parameters: list[np.ndarray]
    length: int
    scaling: list[np.ndarray]

    @classmethod
    def fit(cls, X: np.ndarray, scaling: list[np.ndarray], seed: int) -> "Rocket":
        rocket = cls([], max(X.shape[1], KERNEL_LENGTH), scaling)
        rocket.parameters = list(_transformer(seed).fit(rocket._prepared(X)).parameters)
        return rocket

    def __call__(self, X: np.ndarray) -> np.ndarray:
        X = self._prepared(X)
        transformer = _transformer(0).fit(X[:1])
        transformer.parameters = tuple(self.parameters)
        return transformer.transform(X)

    def _prepared(self, X: np.ndarray) -> np.ndarray:
        return complete(standardise(X, *self.scaling), self.length)


def _transformer(seed: int) -> Any:
    from aeon.transformations.collection.convolution_based import MiniRocket

    return MiniRocket(random_state=seed % 2**31)


@stored
class BorrowedClassifier:
    """A classifier of the benchmark. It cannot be saved, so it is fitted again from `X` after loading."""

    recipe: MethodSpec
    X: np.ndarray
    codes: np.ndarray

    @cached_property
    def fitted(self) -> Any:
        classifier = self.recipe.create("classification")
        classifier.fit(labelled_view(self.X, self.X[:1], classifier)[0], self.codes.copy())
        return classifier

    def probabilities(self, X: np.ndarray) -> np.ndarray:
        """Its own, or else 1 for the class that it predicts."""
        X = with_length(X, self.X.shape[1])
        X, n_classes = labelled_view(self.X, X, self.fitted)[1], self.codes.max() + 1
        if hasattr(self.fitted, "predict_proba"):
            return checked(self.fitted.predict_proba(X), (len(X), n_classes), "predict_proba")
        return np.eye(n_classes)[np.asarray(self.fitted.predict(X), dtype=int).reshape(len(X))]
