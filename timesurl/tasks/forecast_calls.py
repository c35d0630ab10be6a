"""How a forecaster, or an encoder with its read-out, is asked for forecasts: in a suite and on a file."""

from typing import Any

import numpy as np
import pandas as pd

from timesurl.tasks.calling import call_with
from timesurl.tasks.causal import CONTEXT, causal_vectors, past_windows
from timesurl.tasks.clock import Clock
from timesurl.tasks.interfaces import Steps, checked
from timesurl.tasks.probes.ridge import futures


def lookback_of(forecaster: Any) -> int:
    """How many steps up to an origin it reads."""
    return getattr(forecaster, "lookback_", CONTEXT + 1)


def forecast_at(
    forecaster: Any,
    values: np.ndarray,
    origins: np.ndarray,
    horizon: int,
    *,
    n_targets: int,
    clock: Clock,
    covariates: np.ndarray,
    future_covariates: np.ndarray,
) -> np.ndarray:
    """A fitted forecaster's (origins, horizon, targets), from the rows `origins`, which rise.

    `values` is (time, channels), and goes on for `horizon` rows after the last origin. Of those rows, the
    forecaster is shown only the calendar and the clock.
    """
    shape = (len(origins), horizon, n_targets)
    stop = origins[-1] + 1
    if hasattr(forecaster, "forecast_from"):
        forecast = call_with(
            forecaster.forecast_from,
            values[:stop].copy(),
            origins.copy(),
            horizon,
            params={},
            clock=clock[: stop + horizon],
            covariates=covariates[:stop].copy(),
            future_covariates=future_covariates.copy(),
        )
        return checked(forecast, shape, "forecast_from")
    lookback = lookback_of(forecaster)
    first = max(origins[0] + 1 - lookback, 0)
    past = past_windows(values[first:stop], lookback)[origins - first]
    calendar = futures(values[:, n_targets:], horizon)[origins]
    forecast = forecaster.forecast(np.ascontiguousarray(past), np.ascontiguousarray(calendar))
    return checked(forecast, shape, "forecast")


def shown_to(encoder: Any, values: np.ndarray, n_targets: int) -> np.ndarray:
    """The channels that an encoder reads: the targets, and the calendar unless it declines that."""
    return values if getattr(encoder, "wants_calendar", True) else values[:, :n_targets]


def encoded_steps(encoder: Any, values: np.ndarray, n_targets: int, times: pd.DatetimeIndex | None) -> Steps:
    """What a read-out may know at each row of `values`, (time, channels)."""
    vectors = causal_vectors(encoder, shown_to(encoder, values, n_targets))
    vectors.flags.writeable = False  # the read-outs of all horizons share them
    return Steps(vectors, past_windows(values[:, :n_targets], CONTEXT + 1), times)


def some_steps(steps: Steps, rows: slice | np.ndarray) -> Steps:
    return Steps(steps.vectors[rows], steps.recent[rows], None if steps.times is None else steps.times[rows])


def read_out(readout: Any, origins: Steps, horizon: int) -> np.ndarray:
    """A fitted read-out's (origins, horizon, targets)."""
    n_origins, n_targets = origins.values.shape
    return checked(readout.predict(origins), (n_origins, horizon, n_targets), "forecasting_readout().predict")
