"""The migration of a saved `Detector` of format 1.

Each channel had a control chart, which was named after its predictor of spikes, or a benchmark's detector
as its training values.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from timesurl.methods.detection import spikes
from timesurl.methods.detection.channels import TASK, ChannelDetector, Differencing, unlabelled_call
from timesurl.methods.detection.normal import Normal
from timesurl.methods.fitted import FittedMethod
from timesurl.methods.registry import AUTO
from timesurl.methods.spec import MethodSpec

_CHARTS = {"seasonal": spikes.CHART, "last-value": spikes.CHART, "linear": spikes.CHART_RIDGE}


def _benchmark_detector(recipe: MethodSpec, values: np.ndarray, chosen: str, scores: dict) -> ChannelDetector:
    differencing = Differencing.fit(values)
    fitted = FittedMethod(recipe, TASK, {}, call=unlabelled_call(differencing(values)))
    return ChannelDetector(fitted, differencing, None, len(values), chosen, scores)


BUILDERS: dict[str, Callable[..., Any]] = {"Normal": SimpleNamespace, "BorrowedDetector": _benchmark_detector}


def upgrade(params: dict[str, Any], fitted: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    vectors = fitted.pop("vectors_")
    name = params["method"] if params["method"] == AUTO else _chart_name(params["method"])
    spec = MethodSpec(name, params["n_steps"], params["random_state"], params["device"])
    for key, parts in fitted["parts_"].items():
        for channel, part in parts.items():
            if isinstance(part, SimpleNamespace):
                parts[channel] = _chart(part, spec, vectors, fitted["histories_"][key].stop)
                params["method"] = name
    return params, fitted


def _chart_name(predictor: str) -> str:
    """Any other predictor was an encoder."""
    return _CHARTS.get(predictor, spikes.CHART_PLUS)


def _chart(old: SimpleNamespace, spec: MethodSpec, vectors: Any, stop: int) -> ChannelDetector:
    chosen, check = _chart_name(old.chosen), None
    if old.weights is not None:
        used = vectors if chosen == spikes.CHART_PLUS else None
        check = spikes.SpikeCheck(old.weights, old.error_limit, old.scale, used)
    scores = {_chart_name(predictor): error for predictor, error in old.scores.items()}
    if scores:
        scores[spikes.CHART] = spikes.plain_error(old.scores["seasonal"], old.scores["last-value"])
    n_learnt = int(old.level.length)
    state = {
        "normal_": Normal(old.floor, old.seasons, old.level, old.jumps, old.repeats),
        "n_learnt_": n_learnt,
        "stop_": stop,
        "threshold_": 1.0,
        "scores_": scores,
        "chosen_": chosen,
        "check_": check,
    }
    return ChannelDetector(FittedMethod(spec, TASK, {}, state), None, 1.0, n_learnt, chosen, scores)
