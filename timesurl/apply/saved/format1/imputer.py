"""The migration of a saved `Imputer` of format 1.

That format has a `Filler` for each channel of each series. It held either rules, as `auto` and the
classical methods do today, or a user's class that was fitted on this channel and its helpers.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from timesurl.apply.imputation.parts import ImputedColumns, SeriesImputers
from timesurl.methods.fitted import FitCall, FittedMethod
from timesurl.methods.imputation.classical import lookback
from timesurl.methods.imputation.filler import (
    INTERPOLATION,
    REGRESSION,
    REGRESSION_PLUS,
    SEASONAL,
    ChannelFiller,
    FillingRule,
)
from timesurl.methods.imputation.limits import ValueLimits
from timesurl.methods.imputation.scaled import ScaledImputer
from timesurl.methods.imputation.scaling import ChannelScaling
from timesurl.methods.imputation.trials import FillingScores
from timesurl.methods.registry import AUTO
from timesurl.methods.series.seasons import Seasons
from timesurl.methods.series.vectors import StepVectors
from timesurl.methods.spec import MethodSpec

RENAMED = {"linear": REGRESSION, "timesurl-plus": REGRESSION_PLUS}

Fillers = dict[int, SimpleNamespace]  # of one series, by column


def _rule(method: str, weights: np.ndarray | None) -> FillingRule:
    """Any other name is that of the encoder whose vectors the regression read."""
    classical = {INTERPOLATION: INTERPOLATION, SEASONAL: SEASONAL, "linear": REGRESSION}
    return FillingRule(classical.get(method, REGRESSION_PLUS), weights)


BUILDERS: dict[str, Callable[..., Any]] = {
    "Rule": _rule,
    "Filler": SimpleNamespace,
    "BorrowedImputer": SimpleNamespace,
}


def upgrade(params: dict[str, Any], fitted: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    vectors, channels, parts = fitted.pop("vectors_"), fitted["channels_"], {}
    for key, by_name in fitted["parts_"].items():
        fillers = {channels.index(name): filler for name, filler in by_name.items()}
        is_own_class = any(filler.borrowed for filler in fillers.values())
        if is_own_class:
            groups = [_own_class(column, fillers) for column in fillers]
        else:
            groups = [_rules(fillers, vectors, params)]
        scores = {name: _scores(filler) for name, filler in by_name.items()}
        parts[key] = SeriesImputers(groups, scores, _lookback(fillers), fills_empty=is_own_class)
    method = RENAMED.get(params["method"], params["method"])
    return params | {"method": method}, fitted | {"parts_": parts}


def _rules(fillers: Fillers, vectors: StepVectors | None, params: dict[str, Any]) -> ImputedColumns:
    """Whatever method was forced, its rules are among those that `auto` can hold."""
    columns, channel_fillers = list(fillers), []
    for filler in fillers.values():
        channel_fillers.append(
            ChannelFiller(
                scaling=_scaling(filler),
                limits=ValueLimits(filler.low, filler.high, filler.monotone, 0, filler.levels),
                persistence=filler.persistence,
                extrapolates=params["method"] != INTERPOLATION and not len(filler.levels),
                edge_models=None,
                helpers=[columns.index(other) for other in filler.others],
                rules=[rule for pair in filler.rules for rule in pair],
            )
        )
    state = {
        "fillers_": channel_fillers,
        "vectors_": vectors,
        "channel_scores_": [_scores(filler) for filler in fillers.values()],
        "lookback_": _lookback(fillers),
        "network_": None,
        "network_weights_": None,
    }
    spec = MethodSpec(AUTO, params["n_steps"], params["random_state"], params["device"])
    imputer = ScaledImputer(FittedMethod(spec, "imputation", {}, state=state), scalings=None)
    return ImputedColumns(imputer, columns, len(columns))


def _own_class(column: int, fillers: Fillers) -> ImputedColumns:
    """It read its channel standardised, and the helpers without their seasons too."""
    filler = fillers[column]
    call = FitCall([filler.borrowed.values[None].astype(np.float32)], {}, {})
    method = FittedMethod(filler.borrowed.recipe, "imputation", {}, call=call)
    scalings = [ChannelScaling(filler.mean, filler.scale, Seasons([], []))]
    scalings += [_scaling(fillers[other]) for other in filler.others]
    return ImputedColumns(ScaledImputer(method, scalings), [column, *filler.others], n_filled=1)


def _scaling(filler: SimpleNamespace) -> ChannelScaling:
    return ChannelScaling(filler.mean, filler.scale, filler.seasons)


def _scores(filler: SimpleNamespace) -> FillingScores:
    errors = {RENAMED.get(name, name): error for name, error in filler.scores.items()}
    chosen = [RENAMED.get(name, name) for name in filler.chosen.split(" and ")]
    return FillingScores(errors, " and ".join(chosen))


def _lookback(fillers: Fillers) -> int:
    return lookback([period for filler in fillers.values() for period in filler.seasons.periods])
