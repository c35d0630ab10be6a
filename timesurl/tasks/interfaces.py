"""What a method must offer to take part in a task, and what an evaluation returns.

Methods are scikit-learn estimators. Arrays hold NaN for missing values, and are standardised with
training statistics unless the class sets `wants_raw_values = True`.
"""

from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np

from timesurl.errors import InputError


@runtime_checkable
class Encoder(Protocol):
    def fit(self, X: Any) -> Any:
        """Pretrain on (series, time, channels)."""

    def transform(self, X: np.ndarray) -> np.ndarray:
        """(series, time, channels) -> (series, features)."""


@runtime_checkable
class StepEncoder(Encoder, Protocol):
    """May also have `encode_causal(X, context=200, mask_last=False)`, if it can beat window by window."""

    def encode(self, X: np.ndarray) -> np.ndarray:
        """(series, time, channels) -> (series, time, features)."""


@runtime_checkable
class Classifier(Protocol):
    def fit(self, X: np.ndarray, y: np.ndarray) -> Any: ...

    def predict(self, X: np.ndarray) -> np.ndarray: ...


@runtime_checkable
class Forecaster(Protocol):
    """Fitted once per horizon. It may set `lookback_`, the steps of `past` that it wants (else 201)."""

    def fit(self, train: np.ndarray, valid: np.ndarray, *, horizon: int, n_targets: int) -> Any:
        """Both spans are (time, channels), and `valid` follows `train` directly.

        The first `n_targets` channels are to be forecast; the others (seven or none) are the calendar.
        """

    def forecast(self, past: np.ndarray, calendar: np.ndarray) -> np.ndarray:
        """(origins, lookback, channels), (origins, horizon, calendar) -> (origins, horizon, n_targets).

        `past` ends at the origin, and is NaN before the series starts.
        """


@runtime_checkable
class Imputer(Protocol):
    def fit(self, X: np.ndarray) -> Any:
        """Learn from the training span, (1, time, channels)."""

    def impute(self, X: np.ndarray) -> np.ndarray:
        """Return the windows (windows, time, channels) with every NaN filled."""


@runtime_checkable
class Detector(Protocol):
    """Fitted once per series.

    It alarms above its `threshold_`; without one, above the mean plus four deviations of its scores on
    the training span.
    """

    def fit(self, x: np.ndarray, y: np.ndarray) -> Any:
        """Learn from the first half, (time,). Its labels `y` may be ignored."""

    def score(self, x: np.ndarray) -> np.ndarray:
        """Score the points that follow the training span, each from itself and earlier points only."""


@dataclass(frozen=True)
class Outcome:
    metrics: dict[str, dict[str, float]]  # setting (a horizon, a mask ratio or "") -> metric -> value
    example: dict[str, Any] = field(default_factory=dict)  # a small excerpt to draw, as JSON values
    unsupported: str = ""  # why some of the settings asked for have no metrics


def checked(result: Any, shape: tuple[int | None, ...], call: str) -> np.ndarray:
    """A method's result as an array. A wrong shape could broadcast into a score that looks right."""
    array = np.asarray(result)
    sizes = zip(array.shape, shape, strict=False)
    if array.ndim != len(shape) or any(wanted not in (size, None) for size, wanted in sizes):
        expected = ", ".join("any" if size is None else str(size) for size in shape)
        raise InputError(f"the method's `{call}` returned shape {array.shape}, but ({expected}) is needed")
    if not np.isfinite(array).all():
        raise InputError(f"the method's `{call}` returned values that are not finite")
    return array


def excerpt(**columns: np.ndarray) -> dict[str, Any]:
    """Arrays as short JSON lists, with None for NaN."""
    return {
        name: [
            value if isinstance(value, bool) else None if np.isnan(value) else float(f"{value:.4g}")
            for value in column.tolist()
        ]
        for name, column in columns.items()
    }
