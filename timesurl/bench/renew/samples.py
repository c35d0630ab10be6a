"""Samples: runs of a shipped piece of code on fixed inputs, whose outputs show whether its numbers moved.

A sample's name stands for its input and settings, since its outputs are compared with recorded ones. After
changing either, record the outputs again from unchanged code: `python -m timesurl.bench.renew --record`.
"""

import inspect
import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from timesurl.bench.cells import VIEWS
from timesurl.data.sets import AnomalySet, LabelledSet, LongSeries, MonitoredSeries
from timesurl.errors import TimesURLError
from timesurl.methods.creating import method_class
from timesurl.tasks.calling import call_with
from timesurl.tasks.causal import causal_vectors, past_windows
from timesurl.tasks.table import TASKS, Task
from timesurl.tasks.views import pretraining_input

Outputs = dict[str, np.ndarray]

# The rest is by built-in method, so that it outlasts the renaming of a class.
# Settings that make the whole training budget affordable. The sample "large" has the real sizes.
NARROW: dict[str, dict[str, Any]] = {
    "cost": {"batch_size": 4, "max_length": 12, "n_kernels": 4},
    "informer": {"lengths": {4: [24, 12]}, "width": 64, "feed_forward": 128},
    "logtrans": {"lookback": 24, "width": 32, "n_heads": 2, "batch_size": 4},
    "tcn": {"lookback": 24, "width": 16, "depth": 4},
    "tloss": {"batch_size": 4, "n_negatives": 2, "depth": 3},
    "timesurl-plus": {"batch_size": 2},
}
# Settings that take other paths through a class.
VARIANTS: dict[str, list[dict[str, Any]]] = {
    "timesurl-plus": [{}, {"objective": "both"}],
}
BRIEF_VARIANTS: dict[str, list[dict[str, Any]]] = {
    "timesurl": [
        {"n_steps": 0},
        {"mix_share": 0.0, "instance_universum": False},
        {"reconstruction_weight": 0.0, "temporal_universum": False},
        {"instance_universum": False, "temporal_universum": False},
        {"shared_pass": False, "crop_sizes": None},
    ],
    "timesurl-plus": [{"n_steps": 0}, {"n_steps": 0, "objective": "both"}],
}
# Rounding grows with the steps, so each part of a loss curve is judged by itself.
CURVE_PARTS = (0, 4, 16, 64, 256, 1024, sys.maxsize)


@dataclass(frozen=True)
class Inputs:
    large: bool = False
    noise: float = 0.0  # the relative size of a disturbance of every value

    def series(self, count: int, length: int, channels: int) -> np.ndarray:
        generator = np.random.default_rng([count, length, channels])
        periods = generator.uniform(2, 5, (count, 1, channels))
        waves = np.sin(np.arange(length)[:, None] / periods)
        values = waves + generator.normal(0, 0.3, waves.shape)
        return (values * (1 + self.noise * generator.normal(size=values.shape))).astype(np.float32)


@dataclass(frozen=True)
class Sample:
    name: str
    run: Callable[[Inputs], Outputs]
    large: bool = False
    slow: bool = False  # it trains for the method's whole budget
    # The disturbance that stands for other rounding, which enters at every operation and not only at the
    # input: about a hundred times the last bit of float32, or the last bit of bfloat16.
    noise: float = 2.0**-16


def samples(piece: str, method: str) -> list[Sample]:
    """`method` is the built-in method that has the piece's class, if it is one."""
    path, _, hook = piece.partition(":")
    tasks = [task for task in TASKS.values() if task.hook == hook or task.module == path]
    if path == VIEWS:
        return [Sample("views", _views)]
    if hook:
        return list(_readout_samples(tasks[0], path, method))
    return list(_protocol_samples(tasks[0]) if tasks else _class_samples(path, method))


def default_settings(piece: str) -> dict[str, str]:
    if ":" in piece or not piece.rpartition(".")[2][0].isupper():
        return {}
    return {
        name: repr(one.default) for name, one in inspect.signature(method_class(piece)).parameters.items()
    }


def _class_samples(path: str, method: str) -> Iterator[Sample]:
    accepted = inspect.signature(method_class(path)).parameters
    for variant in VARIANTS.get(method, [{}]):
        narrow = NARROW.get(method, {}) | variant
        yield Sample(_named("small", variant), partial(_calls, _maker(path, narrow, n_steps=3)))
        large = _maker(path, variant, n_steps=2, batch_size=4)
        yield Sample(_named("large", variant), partial(_calls, large), large=True)
        if "learning_rate" in accepted:  # with the weights at rest, nothing amplifies rounding
            resting = _maker(path, narrow, n_steps=3, learning_rate=0.0)
            yield Sample(_named("at rest", variant), partial(_calls, resting))
        if "precision" in accepted:
            rough = _maker(path, narrow | {"precision": "bfloat16"}, n_steps=3)
            yield Sample(_named("bfloat16", variant), partial(_calls, rough), noise=2.0**-8)
        if "n_steps" in accepted:
            yield Sample(_named("whole budget", variant), partial(_calls, _maker(path, narrow)), slow=True)
    for variant in BRIEF_VARIANTS.get(method, []):
        yield Sample(_named("small", variant), partial(_calls, _maker(path, variant, n_steps=3)))


def _readout_samples(task: Task, path: str, method: str) -> Iterator[Sample]:
    for variant in VARIANTS.get(method, [{}]):
        yield Sample(_named("small", variant), partial(_scores, task, _maker(path, variant, n_steps=3), {}))


def _protocol_samples(task: Task) -> Iterator[Sample]:
    yield Sample("encoder", partial(_scores, task, Projection, {}))
    direct = DIRECT.get(task.protocol)
    if direct:
        yield Sample("direct", partial(_scores, task, direct, {}))
    for name in (name for name, option in task.options.items() if option.default is False):
        # The probe of imputation trains a network, which once is enough.
        make = direct if direct and task.protocol == "imputation" else Projection
        yield Sample(name, partial(_scores, task, make, {name: True}))


def _named(name: str, variant: dict[str, Any]) -> str:
    return f"{name} {json.dumps(variant)}".replace('"', "") if variant else name


def _maker(path: str, params: dict[str, Any], **offered: Any) -> Callable[[], Any]:
    offered |= {"precision": "float32", "random_state": 0, "device": "cpu"}
    return partial(call_with, method_class(path), params=params, **offered)


def _calls(make: Callable[[], Any], inputs: Inputs) -> Outputs:
    """A new method for each of the tasks that its class has the calls of."""
    roles = {"transform": _encoded, "predict": _classified, "forecast": _forecast, "impute": _imputed}
    if hasattr(make(), "forecast_from"):
        roles["forecast_from"] = roles.pop("forecast")
    if not hasattr(make(), "predict"):  # a classifier's `score` has another meaning
        roles["score"] = _detected
    found: Outputs = {}
    for call, use in roles.items():
        if hasattr(method := make(), call):
            found |= use(method, inputs) | _curves(method)
    if not found:
        raise TimesURLError(f"{type(method).__name__} has none of the calls that samples make")
    return found


def _labelled(inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
    """For training and for testing, with gaps and a shorter series in each."""
    X = inputs.series(16, 1100, 3) if inputs.large else inputs.series(34, 24, 3)
    X[0, 3:5], X[1, -4:], X[11, 6, 0], X[12, -5:] = np.nan, np.nan, np.nan, np.nan
    return X[:10], X[10:]


def _encoded(method: Any, inputs: Inputs) -> Outputs:
    train, test = _labelled(inputs)
    method.fit(train)
    found = {"transform": np.abs(method.transform(test))}  # the sign of a principal component is arbitrary
    if inputs.large and hasattr(method, "encode_causal"):
        long = inputs.series(1, 4500, 3)
        found |= {"encode": method.encode(long), "causal": causal_vectors(method, long[0, :1300])}
    elif not inputs.large and hasattr(method, "encode"):
        found |= {"encode": method.encode(test), "causal": causal_vectors(method, test[1, :12])}
    return found


def _classified(method: Any, inputs: Inputs) -> Outputs:
    train, test = _labelled(inputs)
    method.fit(train, 1 + np.arange(len(train)) % 5)
    return {"predict": method.predict(test)}


def _forecast(method: Any, inputs: Inputs) -> Outputs:
    """Two targets, and seven channels in the calendar's place."""
    train_end, valid_end, horizon = (1600, 1710, 96) if inputs.large else (300, 360, 4)
    x = inputs.series(1, valid_end + 40 + horizon, 9)[0]
    x[[50, valid_end + 10], 0] = np.nan
    method.fit(x[:train_end], x[train_end:valid_end], horizon=horizon, n_targets=2)
    origins = [valid_end, valid_end + 20]
    if hasattr(method, "forecast_from"):
        return {"forecast": method.forecast_from(x[: origins[-1] + 1], np.array(origins), horizon)}
    past = past_windows(x, getattr(method, "lookback_", 201))[origins]
    calendar = np.stack([x[origin + 1 : origin + 1 + horizon, 2:] for origin in origins])
    return {"forecast": method.forecast(past, calendar)}


def _imputed(method: Any, inputs: Inputs) -> Outputs:
    x = inputs.series(1, 2000 if inputs.large else 600, 3)
    windows = x[0, -192:].reshape(2, 96, 3).copy()
    hidden = np.random.default_rng(0).random(windows.shape) < 0.3
    windows[hidden] = np.nan
    method.fit(x[:, :-192])
    return {"impute": method.impute(windows)[hidden]}


def _detected(method: Any, inputs: Inputs) -> Outputs:
    split = 5000 if inputs.large else 600
    flags = np.arange(split + split // 4) % 150 == 149
    x = inputs.series(1, len(flags), 1)[0, :, 0] + 3 * flags
    method.fit(x[:split], flags[:split])
    return {"score": method.score(x[split:]), "threshold": np.array(getattr(method, "threshold_", 0))}


def _curves(method: Any) -> Outputs:
    """The parts' lengths also say how many steps the training took."""
    found = {}
    for name, curve in getattr(method, "curves_", {}).items():
        for start, stop in pairwise(CURVE_PARTS):
            if name != "proxy_accuracy" and len(curve) > start:  # a count, which rounding moves in jumps
                found[f"{name} from step {start}"] = np.array(curve[start:stop])
    return found


def _data(task: Task, inputs: Inputs) -> Any:
    if task.kind == "labelled":
        X = inputs.series(460, 20, 3)
        labels = np.digitize(X[:, :, 0].mean(axis=1), [0.05, 0.2]).astype(str)
        X[0, 3:5], X[1, -4:] = np.nan, np.nan
        return LabelledSet("sample", X[:60], labels[:60], X[60:], labels[60:])
    values = inputs.series(1, 600, 2)[0].astype(float)
    if task.kind == "long":
        values[[30, 500], 1] = np.nan
        times = pd.date_range("2020", periods=600, freq="h")
        return LongSeries("sample", values, ("a", "b"), "b", times, 360, 480)
    ticks = np.arange(600)
    flags = ticks % 111 >= 109
    level = MonitoredSeries("level", ticks, values[:, 0] + 4 * flags, flags)
    drifting = MonitoredSeries("drifting", ticks, np.cumsum(0.2 + values[:, 1]) + 6 * flags, flags)
    return AnomalySet("sample", (level, drifting), 3)


def _views(inputs: Inputs) -> Outputs:
    found = {}
    for task in (task for task in TASKS.values() if task.name == task.view):
        data = _data(task, inputs)
        found[task.view] = pretraining_input(task.view, data, Projection())
        for name in (name for name, option in task.options.items() if option.changes_view):
            found[f"{task.view} {name}"] = pretraining_input(task.view, data, Projection(), **{name: True})
    return found


def _scores(task: Task, make: Callable[[], Any], options: dict[str, Any], inputs: Inputs) -> Outputs:
    protocol, data, method = import_module(task.module), _data(task, inputs), make()
    if not protocol.is_direct(method):
        view = {name: value for name, value in options.items() if task.options[name].changes_view}
        method.fit(pretraining_input(task.view, data, method, **view))
    horizons = {"horizons": [4, 24]} if "horizons" in task.options else {}
    outcome = protocol.evaluate(method, data, 0, **horizons | options)
    found = {f"scores {at}".strip(): np.array(list(row.values())) for at, row in outcome.metrics.items()}
    if outcome.predictions:
        found["predictions"] = 1 + np.array(outcome.predictions["indices"])
    return found


# Fixed methods with no code of the package, for the protocols to score.


class Projection:
    def fit(self, X: np.ndarray) -> "Projection":
        return self

    def encode(self, X: np.ndarray) -> np.ndarray:
        X = np.nan_to_num(X)
        X = np.concatenate([X, np.diff(X, axis=1, prepend=0)], axis=2)
        return np.tanh(X @ np.random.default_rng(0).normal(size=(X.shape[2], 8))).astype(np.float32)

    def transform(self, X: np.ndarray) -> np.ndarray:
        return self.encode(X).mean(axis=1)


class _NearestSeries:
    def fit(self, X: np.ndarray, y: np.ndarray) -> None:
        self.X, self.y = np.nan_to_num(X), y

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.y[np.square(np.nan_to_num(X)[:, None] - self.X).sum(axis=(2, 3)).argmin(axis=1)]


class _RecentMean:
    def fit(self, train: np.ndarray, valid: np.ndarray, *, horizon: int, n_targets: int) -> None:
        self.n_targets, self.shift = n_targets, np.nanmean(train) - np.nanmean(valid)

    def forecast(self, past: np.ndarray, calendar: np.ndarray) -> np.ndarray:
        level = np.nanmean(past[:, :, : self.n_targets], axis=1, keepdims=True)
        return level + self.shift + calendar.mean(axis=2, keepdims=True)


class _WindowMean:
    def fit(self, X: np.ndarray) -> None:
        self.shift = np.nanmedian(X)

    def impute(self, X: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(X), np.nanmean(X, axis=1, keepdims=True) + self.shift, X)


class _Distance:
    def fit(self, x: np.ndarray, y: np.ndarray) -> None:
        self.centre = x[~y].mean()

    def score(self, x: np.ndarray) -> np.ndarray:
        return np.square(x - self.centre)


DIRECT: dict[str, Callable[[], Any]] = {
    "classification": _NearestSeries,
    "forecasting": _RecentMean,
    "imputation": _WindowMean,
    "anomaly": _Distance,
}
