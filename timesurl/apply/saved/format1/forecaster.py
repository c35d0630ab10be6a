"""The migration of a saved `Forecaster` of format 1.

Its methods become the states of registered ones. What it called `linear` is `autoregression`, and an encoder
of any name corrected that method, as `autoregression-plus` does.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from timesurl.methods.fitted import FitCall, FittedMethod
from timesurl.methods.forecasting.autoregressive import AutoregressiveModel, CorrectedModel, CovariateModel
from timesurl.methods.forecasting.channel import ChannelForecast
from timesurl.methods.forecasting.combination import Combination
from timesurl.methods.forecasting.intervals import ErrorSize
from timesurl.methods.forecasting.member import ForecastMember, ForecastScaling
from timesurl.methods.forecasting.past import ForecastWindow
from timesurl.methods.series.arrays import spread
from timesurl.methods.spec import MethodSpec

TASK = "forecasting"
BUILDERS: dict[str, Callable[..., Any]] = dict.fromkeys(
    ["ChannelForecast", "Combination", "Members", "SeasonalNaive", "Corrected", "BorrowedForecaster"],
    SimpleNamespace,
)


def upgrade(params: dict[str, Any], fitted: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    vectors = fitted.pop("vectors_")
    renamed = {"linear": "autoregression", "timesurl-plus": "autoregression-plus"}
    if vectors is not None:
        renamed[vectors.pretrained.spec.name] = "autoregression-plus"
    for parts in fitted["parts_"].values():
        for channel, old in parts.items():
            members = {}
            for old_name, model in old.members.models.items():
                name = renamed.get(old_name, old_name)
                members[name] = _member(name, model, old, vectors, fitted["horizon_"])
            combinations = [_combination(one, renamed) for one in old.combinations]
            window = ForecastWindow(old.rows, stride=1, anchor=0, seasons=old.seasons)
            parts[channel] = ChannelForecast(members, combinations, window, old.signed)
    return params | {"method": renamed.get(params["method"], params["method"])}, fitted


def _combination(old: Any, renamed: dict[str, str]) -> Combination:
    return Combination(
        scores={renamed.get(name, name): score for name, score in old.scores.items()},
        weights={renamed.get(name, name): weight for name, weight in old.weights.items()},
        errors=ErrorSize(old.horizon, old.size, old.growth, old.power, old.offset),
    )


def _member(name: str, model: Any, channel: Any, vectors: Any, horizon: int) -> ForecastMember:
    defaults: dict[str, Any] = {}
    covariates = [CovariateModel(*pair) for pair in channel.members.covariates]
    match name:
        case "last-value":
            state: dict[str, Any] = {"n_targets_": 1}
        case "seasonal-naive":
            state = {"periods_": [model.period], "lookback_": model.period}
        case "ets" | "theta":
            state = _adjusted_state(model, channel)
        case "autoregression":
            state = _adjusted_state(AutoregressiveModel(model, covariates), channel)
        case "autoregression-plus":
            mean, scale = channel.scaling
            base = AutoregressiveModel(model.linear, covariates)
            state = _adjusted_state(CorrectedModel(base, vectors, mean, scale, model.weights), channel)
            state["vectors_"] = vectors
            defaults["encoder"] = vectors.pretrained.spec.name
        case _:
            return _refitted_member(model)
    return ForecastMember(FittedMethod(MethodSpec(name), TASK, defaults, state=state), horizon)


def _adjusted_state(model: Any, channel: Any) -> dict[str, Any]:
    return {"adjustments_": [channel.members.adjustment], "models_": [model], "lookback_": channel.rows}


def _refitted_member(old: Any) -> ForecastMember:
    """A forecaster that was saved as its training values, of which the last fifth was for validation."""
    values, horizon = old.values, old.horizon
    scaling = ForecastScaling(values.mean(axis=0), np.array([spread(column) for column in values.T]))
    standardised = ((values - scaling.mean) / scaling.scale).astype(np.float32)
    train_end = min(len(values) * 4 // 5, len(values) - horizon - 1)
    call = FitCall(np.split(standardised, [train_end]), {"horizon": horizon, "n_targets": 1}, offered={})
    return ForecastMember(FittedMethod(old.recipe, TASK, {}, call=call), horizon, scaling)
