"""What a method is shown of whole series, in a form that can be kept for series that come later."""

from typing import Any, Self

import numpy as np

from timesurl.model.arrays import channel_statistics, interpolate, standardise, with_length
from timesurl.tasks.state import stored


@stored
class LabelledView:
    """How series in the user's units, (series, time, channels), are prepared for a method."""

    statistics: list[np.ndarray] | None  # each channel's training mean and deviation; None keeps the units
    length: int | None = None  # to which series are cut or padded; None keeps their own

    @classmethod
    def of(cls, train: np.ndarray, length: int | None = None) -> Self:
        """The view that standardises with these series' statistics."""
        return cls(list(channel_statistics(train)), length)

    def shown_to(self, method: Any, X: np.ndarray) -> np.ndarray:
        """A new array, which the method may change."""
        if self.length is not None:
            X = with_length(X, self.length)
        if self.statistics is not None and not getattr(method, "wants_raw_values", False):
            X = standardise(X, *self.statistics)
        if takes_flat_rows(method):
            return interpolate(X).reshape(len(X), -1)
        return X.copy()


def takes_flat_rows(method: Any) -> bool:
    """scikit-learn's own estimators take each series as one row without gaps."""
    return type(method).__module__.startswith("sklearn.")
