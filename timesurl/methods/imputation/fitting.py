"""Fitting any method that can impute on the series of one table, as a suite would fit it on one series."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from timesurl.methods.fitted import FitCall, FittedMethod
from timesurl.methods.imputation.classical import HISTORY_ROWS
from timesurl.methods.imputation.holdout import Holdout, held_out_from
from timesurl.methods.imputation.progress import progress
from timesurl.methods.imputation.scaled import ScaledImputer, fit_encoder, scaled, standardisation
from timesurl.methods.imputation.trials import FillingScores, try_methods
from timesurl.methods.spec import MethodSpec
from timesurl.methods.suitability import is_direct
from timesurl.tasks.clock import Clock

TASK = "imputation"
FEWEST_HELD_OUT = 3  # rows, to score a method on


class Fitted(NamedTuple):
    """What is fitted for one series."""

    imputer: ScaledImputer
    scores: list[FillingScores]  # for each channel
    lookback: int  # how many steps before a gap are of use to it


def fit_imputers(spec: MethodSpec, series: Sequence[np.ndarray], clocks: Sequence[Clock]) -> list[Fitted]:
    """An imputer for each series. They are (time, channels), in their own units, with the same channels."""
    method = spec.create(TASK)
    if is_direct(spec, method, TASK):
        imputers = _fit_direct(spec, method, series, clocks)
    else:
        imputers = fit_encoder(spec, series)
    found = []
    for imputer, values, clock in zip(imputers, series, clocks, strict=True):
        fitted = imputer.fitted.method
        scores = getattr(fitted, "channel_scores_", None) or _scores(spec, method, imputer, values, clock)
        found.append(Fitted(imputer, scores, max(getattr(fitted, "lookback_", 0), HISTORY_ROWS)))
    return found


def _fit_direct(
    spec: MethodSpec, method: Any, series: Sequence[np.ndarray], clocks: Sequence[Clock]
) -> list[ScaledImputer]:
    """`method` is an unfitted one, which says what the others want."""
    scalings: list[Any] = [None] * len(series)
    if not getattr(method, "wants_own_units", False):
        scalings = [standardisation(values) for values in series]
        series = [
            scaled(values, scaling, np.arange(len(values)))
            for values, scaling in zip(series, scalings, strict=True)
        ]
    offers: list[dict[str, Any]] = [{"clock": clock} for clock in clocks]
    if hasattr(method, "fit_shared"):
        for offered, shared in zip(offers, method.fit_shared(series, clocks), strict=True):
            offered["shared"] = shared
    imputers = []
    for index, values in enumerate(progress(series, "fitting series")):
        call = FitCall([values[None]], {}, offers[index])
        imputers.append(ScaledImputer(FittedMethod.fit(spec, TASK, call), scalings[index]))
    return imputers


def _scores(
    spec: MethodSpec, method: Any, imputer: ScaledImputer, values: np.ndarray, clock: Clock
) -> list[FillingScores]:
    """Of a method that does not validate itself, beside those of the classical methods."""
    earlier = values[: held_out_from(values)]
    if len(values) - len(earlier) < FEWEST_HELD_OUT or np.isnan(earlier).all(axis=0).any():
        return [FillingScores({}, spec.name) for _ in values.T]
    if is_direct(spec, method, TASK):  # it has learnt from the held-out rows, so another one stands in for it
        [imputer] = _fit_direct(spec, method, [earlier], [clock[: len(earlier)]])
    holdout = Holdout.cut(values, clock, spec.random_state)
    errors = holdout.classical_errors(try_methods(earlier, clock, spec.random_state))
    errors[spec.name] = holdout.errors(imputer.impute)
    return [FillingScores(scores, spec.name) for scores in holdout.scores(errors, values)]
