"""What a method must offer to take part in a task, and what an evaluation returns.

The same contract holds in a suite and on a user's file. Methods are scikit-learn estimators. Arrays hold NaN
for missing values, and are standardised with training statistics. A class that sets `wants_raw_values = True`
gets classification data unscaled, and a forecaster, imputer or detector that sets `wants_own_units = True`
gets its series unscaled and without the calendar. In forecasting, an encoder is given the calendar as further
channels, unless it sets `wants_calendar = False`.

An optional argument, such as `clock`, is passed only to a call that names it. A method or read-out with
`get_state` and `set_state` is kept in a saved model as plain arrays; see `state.py`.

A read-out turns an encoder's vectors into a task's answers. The paper's probes are the default ones. An
encoder brings its own with a method `<protocol>_readout()`, such as `forecasting_readout()`, which returns
a new, unfitted read-out, or None for the probe. The protocol keeps the splits, the masks and the scores.
"""

from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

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
class ClassificationMethod(Protocol):
    """On a user's file, the classes are numbers from 0, and `predict_proba(X)` gives their probabilities.

    Without that, `class_scores(X)` is calibrated into them. Both are (series, classes). With
    `takes_any_length = True`, later series are not cut or padded to the training series' length.
    """

    def fit(self, X: np.ndarray, y: np.ndarray) -> Any: ...

    def predict(self, X: np.ndarray) -> np.ndarray: ...


@runtime_checkable
class ForecastingMethod(Protocol):
    """Fitted once per horizon. It may set `lookback_`, the steps of `past` that it wants (else 201).

    `fit` may also name `clock`, and `covariates`, (time, covariates), which cover both spans. A class that
    does more with `valid` than choose settings or stop early sets `trains_on_both_spans = True`.

    In place of `forecast`, a class may have `forecast_from(values, origins, horizon)`, which returns
    (origins, horizon, n_targets). `values` ends at the last of the rising rows `origins`, and each forecast
    may read only the rows up to its own origin. It may also name `clock`, `covariates` and
    `future_covariates`, (origins, horizon, covariates), which are NaN where they are unknown. With
    `any_horizon = True`, a longer horizon than the fitted one is asked for in one call.
    """

    def fit(self, train: np.ndarray, valid: np.ndarray, *, horizon: int, n_targets: int) -> Any:
        """Both spans are (time, channels), and `valid` follows `train` directly.

        The first `n_targets` channels are to be forecast; the others (seven or none) are the calendar.
        """

    def forecast(self, past: np.ndarray, calendar: np.ndarray) -> np.ndarray:
        """(origins, lookback, channels), (origins, horizon, calendar) -> (origins, horizon, n_targets).

        `past` ends at the origin, and is NaN before the series starts.
        """


@runtime_checkable
class ImputationMethod(Protocol):
    """Fitted once per series, for all mask ratios. It may set `wants_own_units = True`.

    `fit` gets a `clock`, and `impute` gets `clocks` with one for each window, if they have those parameters.

    Three more things count only on a user's file. `lookback_` asks for more than 500 remembered rows.
    `channel_scores_`, a `FillingScores` for each channel, takes the place of the model's own validation.
    `fit_shared(series, clocks)` is called once with all of a table's series that have the same channels,
    each (time, channels). It returns a plain value for each, such as one encoder, which `fit` gets as
    `shared`.
    """

    def fit(self, X: np.ndarray) -> Any:
        """Learn from the training span, (1, time, channels)."""

    def impute(self, X: np.ndarray) -> np.ndarray:
        """Return the windows (windows, time, channels) with every NaN filled, each from itself alone."""


@runtime_checkable
class DetectionMethod(Protocol):
    """Fitted once per series.

    It alarms above its `threshold_`; without one, above the mean plus four deviations of its scores on
    the training span. `fit` and `score` may also name `clock`.

    It is shown the observed points, differenced until they are stationary. With `wants_own_units = True` it
    gets the readings themselves on their regular grid, with NaN where one is missing.
    """

    def fit(self, x: np.ndarray, y: np.ndarray) -> Any:
        """Learn from the first half, (time,). Its labels `y` may be ignored."""

    def score(self, x: np.ndarray) -> np.ndarray:
        """Score the points that follow the training span, each from itself and earlier points only."""


class ClassificationReadout(Protocol):
    """From `classification_readout()`. Any scikit-learn classifier is one."""

    def fit(self, vectors: np.ndarray, labels: np.ndarray) -> Any:
        """Learn from the training series' vectors, (series, features)."""

    def predict(self, vectors: np.ndarray) -> np.ndarray:
        """(series, features) -> a label for each."""


@dataclass(frozen=True)
class Steps:
    """Consecutive steps of a long series. Each row is what was known at its step. Arrays are read-only."""

    vectors: np.ndarray  # (steps, features)
    recent: np.ndarray  # (steps, 201, targets): the values up to each step, NaN before the series starts
    times: pd.DatetimeIndex | None

    @property
    def values(self) -> np.ndarray:
        """(steps, targets)."""
        return self.recent[:, -1]


class ForecastingReadout(Protocol):
    """From `forecasting_readout()`. Fitted once per horizon."""

    def fit(self, known: Steps, *, train_end: int, horizon: int) -> Any:
        """The first `train_end` steps are the training span, and the rest are the validation span."""

    def predict(self, origins: Steps) -> np.ndarray:
        """The values after each origin, (origins, horizon, targets), from that origin's row alone."""


@dataclass(frozen=True)
class HoledWindows:
    """Windows in which the protocol has hidden some values."""

    holed: np.ndarray  # (windows, time, channels), NaN where a value is hidden or was missing
    vectors: np.ndarray  # (windows, time, features), encoded from `holed`
    truth: np.ndarray  # like `holed`, before any value was hidden


class ImputationReadout(Protocol):
    """From `imputation_readout()`. A suite fits it once per mask ratio, and `Imputer` once for all."""

    def fit(self, train: HoledWindows, valid: HoledWindows, *, seed: int) -> Any:
        """Learn from windows of the training span and of the validation span."""

    def predict(self, holed: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """An estimate of every value, shaped like `holed`. Only the hidden ones are scored."""


class AnomalyReadout(Protocol):
    """From `anomaly_readout()`. Fitted once per series.

    It is handed values, not vectors, since it may encode them with steps masked, and a series' vectors
    may not fit in memory. So it keeps the encoder that made it, for `timesurl.tasks.causal.causal_chunks`.
    """

    def fit(self, x: np.ndarray) -> Any:
        """Learn from the training span, (time,)."""

    def predict(self, x: np.ndarray) -> np.ndarray:
        """A score for each point, from itself and earlier points only. Higher is more unusual.

        `x` is the whole series, training span first. The protocol alarms above the mean plus four
        deviations of the training span's scores.
        """


def choose_readout(encoder: Any, hook: str, probe: Any) -> Any:
    """The read-out that the encoder's method `hook` returns, or else `probe`."""
    readout = getattr(encoder, hook)() if hasattr(encoder, hook) else None
    if readout is None:
        return probe
    if isinstance(readout, type) or not (hasattr(readout, "fit") and hasattr(readout, "predict")):
        raise InputError(
            f"`{hook}` must return None, or an object with `fit` and `predict`, but returned {readout!r}"
        )
    return readout


def is_supervised(method: Any) -> bool:
    """Tells a classifier that can also transform, such as LDA, from a clusterer that can also predict."""
    return hasattr(method, "__sklearn_tags__") and method.__sklearn_tags__().estimator_type == "classifier"


@dataclass(frozen=True)
class Outcome:
    metrics: dict[str, dict[str, float]]  # setting (a horizon, a mask ratio or "") -> metric -> value
    example: dict[str, Any] = field(default_factory=dict)  # a small excerpt to draw, as JSON values
    unsupported: str = ""  # why some of the settings asked for have no metrics
    # Of classification: test series i was given the label `classes[indices[i]]`.
    predictions: dict[str, list] = field(default_factory=dict)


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
