"""The outputs of each shipped piece of code on a small fixed input, which show whether its numbers moved."""

import inspect
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from timesurl.bench.plan import VIEWS
from timesurl.data.sets import AnomalySet, LabelledSet, LongSeries, MonitoredSeries
from timesurl.methods.creating import method_class
from timesurl.tasks.calling import call_with
from timesurl.tasks.causal import causal_vectors, past_windows
from timesurl.tasks.table import TASKS, Task
from timesurl.tasks.views import pretraining_input

KEPT = 8  # numbers of each array
# float32, because bfloat16 rounds differently on each kind of processor.
SMALL = {"n_steps": 3, "precision": "float32", "random_state": 0, "device": "cpu"}
SMALL_BY_CLASS: dict[str, list[dict[str, Any]]] = {
    "CoST": [{"batch_size": 8, "max_length": 24}],
    "Informer": [{"lengths": {4: [24, 12]}, "batch_size": 4}],
    "LogTrans": [{"lookback": 24}],
    "TimesURLPlus": [{}, {"objective": "both"}, {"objective": "both", "n_steps": 0}],
}


class Projection:
    """A fixed encoder with no code of the package, for the protocols to score."""

    def fit(self, X: np.ndarray) -> "Projection":
        return self

    def encode(self, X: np.ndarray) -> np.ndarray:
        X = np.nan_to_num(X)
        X = np.concatenate([X, np.diff(X, axis=1, prepend=0)], axis=2)
        return np.tanh(X @ np.random.default_rng(0).normal(size=(X.shape[2], 8))).astype(np.float32)

    def transform(self, X: np.ndarray) -> np.ndarray:
        return self.encode(X).mean(axis=1)


def outputs(piece: str) -> list[float]:
    path, _, hook = piece.partition(":")
    tasks = [task for task in TASKS.values() if task.hook == hook or task.module == path]
    if path == VIEWS:
        arrays = [pretraining_input(task.view, _data(task), Projection()) for task in _one_per_view()]
    elif tasks:
        encoders = _variants(path) if hook else [Projection()]
        arrays = [array for encoder in encoders for array in _scores(tasks[0], encoder)]
    else:
        arrays = [array for method in _variants(path) for array in _calls(method)]
    # Sizes, since the sign of a principal component is arbitrary.
    return [float(f"{abs(value):.6g}") for array in arrays for value in _spread(np.nan_to_num(array).ravel())]


def default_settings(piece: str) -> str:
    """A changed default, such as a number of epochs, need not show in three steps."""
    if ":" in piece or not piece.rpartition(".")[2][0].isupper():
        return ""
    parameters = inspect.signature(method_class(piece)).parameters.values()
    return ", ".join(f"{one.name}={one.default!r}" for one in parameters)


def _spread(values: np.ndarray) -> np.ndarray:
    return values if len(values) <= KEPT else np.random.default_rng(0).choice(values, KEPT, replace=False)


def _one_per_view() -> list[Task]:
    return [task for task in TASKS.values() if task.name == task.view]


def _variants(path: str) -> list[Any]:
    cls = method_class(path)
    return [call_with(cls, params=params, **SMALL) for params in SMALL_BY_CLASS.get(cls.__name__, [{}])]


def _series(count: int, length: int, channels: int) -> np.ndarray:
    generator = np.random.default_rng([count, length, channels])
    periods = generator.uniform(2, 5, (count, 1, channels))
    waves = np.sin(np.arange(length)[:, None] / periods)
    return (waves + generator.normal(0, 0.3, waves.shape)).astype(np.float32)


def _data(task: Task) -> Any:
    if task.kind == "labelled":
        X = _series(460, 20, 2)
        labels = np.digitize(X[:, :, 0].mean(axis=1), [0.05, 0.2]).astype(str)
        X[0, 3:5], X[1, -4:] = np.nan, np.nan
        return LabelledSet("sample", X[:60], labels[:60], X[60:], labels[60:])
    values = _series(1, 600, 2)[0].astype(float)
    if task.kind == "long":
        values[[30, 500], 1] = np.nan
        return LongSeries(
            "sample", values, ("a", "b"), "b", pd.date_range("2020", periods=600, freq="h"), 360, 480
        )
    flags = np.arange(600) % 37 == 36
    return AnomalySet("sample", (MonitoredSeries("a", np.arange(600), values[:, 0] + 1.2 * flags, flags),), 3)


def _scores(task: Task, encoder: Any) -> list[np.ndarray]:
    data = _data(task)
    encoder.fit(pretraining_input(task.view, data, encoder))
    options = {"horizons": [4]} if "horizons" in task.options else {}
    outcome = import_module(task.module).evaluate(encoder, data, 0, **options)
    return [np.array(list(values.values())) for values in outcome.metrics.values()]


def _calls(method: Any) -> list[np.ndarray]:
    X, x = _series(40, 24, 2), _series(1, 400, 8)[0]
    X[0, 3:5], X[1, -4:], X[11, 6, 0] = np.nan, np.nan, np.nan
    if hasattr(method, "predict"):
        return list(method.fit(X[:10], np.arange(10) % 5).predict(X[10:34]).reshape(3, KEPT))
    found = []  # a pretrained model may both encode and forecast
    if hasattr(method, "transform"):
        found.append(method.fit(X[:10]).transform(X[10:]))
        found += [causal_vectors(method, X[10])] if hasattr(method, "encode") else []
    if hasattr(method, "forecast"):
        method.fit(x[:300], x[300:360], horizon=4, n_targets=1)
        past = past_windows(x, getattr(method, "lookback_", 201))[[360, 380]]
        found.append(method.forecast(past, np.stack([x[361:365, 1:], x[381:385, 1:]])))
    if found:
        return found
    if hasattr(method, "impute"):
        return [method.fit(X).impute(X)[np.isnan(X)]]
    method.fit(x[:360, 0], np.arange(360) % 50 == 0)
    return [method.score(x[360:, 0]), np.array([getattr(method, "threshold_", 0)])]
