"""Short- and long-term forecasting (Table 3), on the standardised scale."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from timesurl.data.sets import LongSeries
from timesurl.errors import Unsupported
from timesurl.tasks.causal import CONTEXT, causal_vectors, past_windows
from timesurl.tasks.interfaces import (
    ForecastingMethod,
    Outcome,
    StepEncoder,
    Steps,
    checked,
    choose_readout,
    excerpt,
)
from timesurl.tasks.probes.ridge import RidgeProbe, futures, origins_of
from timesurl.tasks.scoring import mean_errors
from timesurl.tasks.views import SeriesView, forecasting_view

Predictor = Callable[[slice], np.ndarray]  # origins -> (origins, horizon, targets)
VALUES_PER_CALL = 2**22


def is_direct(method: Any) -> bool:
    if not isinstance(method, ForecastingMethod | StepEncoder):
        raise Unsupported("forecasting needs `forecast`, or an encoder with `encode`")
    return isinstance(method, ForecastingMethod)


def predictors(method: Any, view: SeriesView, horizons: Sequence[int]) -> Iterator[Predictor]:
    """Fit a forecaster, or a read-out of a pretrained encoder's vectors, for each horizon in turn."""
    if is_direct(method):
        return (_direct(clone(method, safe=False), view, horizon) for horizon in horizons)
    vectors = causal_vectors(method, view.shown_to(method))
    vectors.flags.writeable = False  # every horizon reads them
    return (_read_out(method, vectors, view, horizon) for horizon in horizons)


def _read_out(encoder: Any, vectors: np.ndarray, view: SeriesView, horizon: int) -> Predictor:
    recent = past_windows(view.targets, CONTEXT + 1)

    def steps(span: slice) -> Steps:
        return Steps(vectors[span], recent[span], None if view.times is None else view.times[span])

    readout = choose_readout(encoder, "forecasting_readout", RidgeProbe())
    readout.fit(steps(slice(0, view.valid.stop)), train_end=view.train.stop, horizon=horizon)

    def predict(origins: slice) -> np.ndarray:
        shape = (origins.stop - origins.start, horizon, view.n_targets)
        return checked(readout.predict(steps(origins)), shape, "forecasting_readout().predict")

    return predict


def _direct(forecaster: Any, view: SeriesView, horizon: int) -> Predictor:
    train, valid = view.values[view.train].copy(), view.values[view.valid].copy()
    forecaster.fit(train, valid, horizon=horizon, n_targets=view.n_targets)
    past = past_windows(view.values, getattr(forecaster, "lookback_", CONTEXT + 1))
    calendar = futures(view.values[:, view.n_targets :], horizon)

    def predict(origins: slice) -> np.ndarray:
        forecast = forecaster.forecast(past[origins].copy(), calendar[origins].copy())
        return checked(forecast, (origins.stop - origins.start, horizon, view.n_targets), "forecast")

    return predict


def score(predict: Predictor, view: SeriesView, horizon: int) -> dict[str, float]:
    origins, truth = origins_of(view.test, horizon), futures(view.targets, horizon)
    size = max(1, VALUES_PER_CALL // ((horizon + CONTEXT) * view.values.shape[1]))
    batches = (
        slice(first, min(first + size, origins.stop)) for first in range(origins.start, origins.stop, size)
    )
    return mean_errors(predict(batch) - truth[batch] for batch in batches)


def evaluate(
    method: Any,
    data: LongSeries,
    seed: int,
    *,
    horizons: Sequence[int],
    multivariate: bool = False,
    validation: bool = False,
) -> Outcome:
    view = forecasting_view(data, multivariate)
    view = view.for_validation() if validation else view
    steps = min(span.stop - span.start for span in (view.valid, view.test))
    too_long = [horizon for horizon in horizons if horizon >= steps]
    reason = f"the validation and test spans have {steps} steps, too few for horizons {too_long}"
    if not (horizons := [horizon for horizon in horizons if horizon < steps]):
        raise Unsupported(reason)
    outcome = Outcome({}, unsupported=reason if too_long else "")
    for horizon, predict in zip(horizons, predictors(method, view, horizons), strict=True):
        outcome.metrics[str(horizon)] = score(predict, view, horizon)
        if horizon == min(horizons):
            origin, target = view.test.start, view.targets[:, -1]
            example = excerpt(
                history=target[: origin + 1][-96:],
                truth=target[origin + 1 :][:horizon],
                forecast=predict(slice(origin, origin + 1))[0, :, -1],
            )
            outcome.example.update(example, horizon=horizon)
    return outcome
