"""Short- and long-term forecasting (Table 3), on the standardised scale."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from timesurl.data.sets import LongSeries
from timesurl.errors import InputError, Unsupported
from timesurl.tasks.calling import call_with
from timesurl.tasks.causal import CONTEXT
from timesurl.tasks.clock import Clock
from timesurl.tasks.forecast_calls import encoded_steps, forecast_at, read_out, some_steps
from timesurl.tasks.interfaces import ForecastingMethod, Outcome, StepEncoder, Steps, choose_readout, excerpt
from timesurl.tasks.probes.ridge import RidgeProbe, futures, origins_of
from timesurl.tasks.scoring import mean_errors
from timesurl.tasks.views import SeriesView, forecasting_view

Predictor = Callable[[slice], np.ndarray]  # origins -> (origins, horizon, targets)
VALUES_PER_CALL = 2**22
CHECKED_ORIGINS = 64
ROUNDING = 0.005  # of a standardised forecast; a batch in bfloat16 rounds otherwise than one origin


def is_direct(method: Any) -> bool:
    forecasts = isinstance(method, ForecastingMethod) or hasattr(method, "forecast_from")
    if not (forecasts or isinstance(method, StepEncoder)):
        raise Unsupported("forecasting needs `forecast`, or an encoder with `encode`")
    return forecasts


def new_readout(encoder: Any) -> Any:
    """The encoder's own read-out, or else the protocol's probe."""
    return choose_readout(encoder, "forecasting_readout", RidgeProbe())


def predictors(
    method: Any, view: SeriesView, horizons: Sequence[int], own_targets: np.ndarray | None = None
) -> Iterator[Predictor]:
    """Fit a forecaster, or a read-out of a pretrained encoder's vectors, for each horizon in turn.

    `own_targets` are the view's targets in their own units, for a method that wants those.
    """
    from sklearn.base import clone  # not above, where a user's forecast would wait for it

    if is_direct(method):
        return (_direct(clone(method, safe=False), view, horizon, own_targets) for horizon in horizons)
    steps = encoded_steps(method, view.values, view.n_targets, view.times)
    return (_encoded(method, steps, view, horizon) for horizon in horizons)


def _encoded(encoder: Any, steps: Steps, view: SeriesView, horizon: int) -> Predictor:
    readout = new_readout(encoder)
    readout.fit(some_steps(steps, slice(0, view.valid.stop)), train_end=view.train.stop, horizon=horizon)
    return lambda origins: read_out(readout, some_steps(steps, origins), horizon)


def _direct(forecaster: Any, view: SeriesView, horizon: int, own_targets: np.ndarray | None) -> Predictor:
    own_units = getattr(forecaster, "wants_own_units", False)
    values = own_targets if own_units else view.values
    assert values is not None
    clock = Clock.of(view.times)
    no_covariates = np.empty((len(values), 0))  # a suite's data sets have none
    train, valid = view.train, view.valid
    if view.test == valid and getattr(forecaster, "trains_on_both_spans", False):
        # The validation span is scored, so the end of the training span stands in for it.
        cut = train.stop * 4 // 5
        train, valid = slice(0, cut), slice(cut, train.stop)
    call_with(
        forecaster.fit,
        values[train].copy(),
        values[valid].copy(),
        params={"horizon": horizon, "n_targets": view.n_targets},
        clock=clock[: valid.stop],
        covariates=no_covariates[: valid.stop],
    )

    def predict(origins: slice) -> np.ndarray:
        rows = np.arange(origins.start, origins.stop)
        forecast = forecast_at(
            forecaster,
            values,
            rows,
            horizon,
            n_targets=view.n_targets,
            clock=clock,
            covariates=no_covariates,
            future_covariates=np.empty((len(rows), horizon, 0)),
        )
        return (forecast - view.mean) / view.scale if own_units else forecast

    return predict


def check_causal(predict: Predictor, origins: slice) -> None:
    """`forecast_from` is handed the rows up to its last origin, and must not read those after an earlier one.

    So the first origin's forecast must be the same when it is asked for alone. A forecaster that draws
    random numbers may differ by as much as two such calls do.
    """
    first = slice(origins.start, origins.start + 1)
    alone, again = predict(first)[0], predict(first)[0]
    among_others = predict(slice(origins.start, min(origins.start + CHECKED_ORIGINS, origins.stop)))[0]
    if np.abs(among_others - alone).mean() > ROUNDING + 10 * np.abs(again - alone).mean():
        raise InputError(
            "the method's `forecast_from` reads rows after an origin: its forecast from the first origin "
            "changes when later origins are asked for too"
        )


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
    own_targets = data.values if multivariate else data.values[:, [data.columns.index(data.target)]]
    fitted = predictors(method, view, horizons, own_targets[: len(view.values)])
    for horizon, predict in zip(horizons, fitted, strict=True):
        if hasattr(method, "forecast_from"):
            check_causal(predict, origins_of(view.test, horizon))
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
