"""Trying a cell briefly: a few training steps and a sample of predictions, from which its cost follows."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from multiprocessing import get_context
from typing import Any

import numpy as np

from benchmarks.common import cpu_seconds, peak_gb
from timesurl.bench.cells import Cell
from timesurl.methods.creating import method_class
from timesurl.model import trainer
from timesurl.tasks import views
from timesurl.tasks.calling import call_with
from timesurl.tasks.causal import causal_vectors, past_windows

TRAINING_SECONDS = 1.5
SAMPLE_POINTS = 20_000


@dataclass
class Trial:
    steps: int = 0  # that the whole training would take
    step_times: list[float] = field(default_factory=list)
    fixed: float = 0.0  # the fit's other seconds
    score: float = 0.0  # seconds to encode or predict everything, at the sample's rate
    peak_mb: float = 0.0

    @property
    def step(self) -> float:
        """The first step also compiles kernels."""
        return float(np.mean(self.step_times[1:] or self.step_times or [0]))


def try_cell(cell: Cell, data: Any, precision: str) -> Trial:
    """In a process of its own, whose peak memory includes the data and the libraries."""
    import_module("torch._dynamo")  # every optimiser imports it on first use
    method_class(cell.path)
    with get_context("fork").Pool(1, _share, (data,)) as pool:
        return pool.apply(_try, (cell, precision))


_shared: list[Any] = []
_share = _shared.append


def _try(cell: Cell, precision: str) -> Trial:
    trial, data = Trial(), _shared[0]
    method = call_with(method_class(cell.path), params=cell.params, precision=precision, device="cpu")
    varied = hasattr(method, "crop_sizes") or hasattr(method, "n_negatives")  # each step draws its own size
    vars(trainer)["trange"] = partial(_few_steps, trial, 8 if varied else 2)
    direct = import_module(cell.definition.module).is_direct(method)
    fit, predict, share = {"labelled": _labelled, "long": _long, "anomaly": _monitored}[cell.definition.kind](
        method, direct, cell, data
    )
    trial.fixed = cpu_seconds(fit) - sum(trial.step_times)
    # The second call no longer compiles kernels, which matters only where the first was short.
    seconds = cpu_seconds(predict)
    trial.score = (cpu_seconds(predict) if seconds < 2 else seconds) / share
    trial.peak_mb = 1000 * peak_gb()
    return trial


def _few_steps(trial: Trial, fewest: int, first: int, n_steps: int, **_: Any) -> Iterator[int]:
    """Steps from both ends of the training, since InfoTS does more in every second epoch."""
    trial.steps = n_steps
    for count in range(n_steps):
        began = time.process_time()
        yield count if count % 2 == 0 else max(0, n_steps - 1 - (count + 1) // 2 % 3 - 1) | 1
        trial.step_times.append(time.process_time() - began)
        if count >= fewest and count % 2 == 0 and sum(trial.step_times[1:]) > TRAINING_SECONDS:
            return


# How to fit, how to predict a sample, and the sample's share of all predictions.
Calls = tuple[Callable[[], Any], Callable[[], Any], float]


def _labelled(method: Any, direct: bool, cell: Cell, data: Any) -> Calls:
    train, test = views.labelled_view(data.train, data.test, method)
    if not direct:
        sample = test[: max(1, SAMPLE_POINTS // test.shape[1])]
        return (
            partial(method.fit, train),
            partial(method.transform, sample),
            len(sample) / (len(train) + len(test)),
        )
    size = 1 + int(3e9 / (train.size * train.shape[1])) if cell.method == "dtw" else 500
    sample = test[:: -(-len(test) // size)]
    return (
        partial(method.fit, train, data.train_labels),
        partial(method.predict, sample),
        len(sample) / len(test),
    )


def _long(method: Any, direct: bool, cell: Cell, data: Any) -> Calls:
    if not direct:
        X = views.pretraining_input(cell.definition.view, data, method, **cell.view)
        sample = X[0, : 200 if cell.method == "cost" else SAMPLE_POINTS // 4]
        return partial(method.fit, X), partial(causal_vectors, method, sample), len(sample) / len(data.values)
    view, horizon = views.forecasting_view(data), max(cell.options["horizons"])
    count = 256 if cell.method != "informer" or horizon < 100 else 32  # at least one whole batch

    def predict() -> None:
        past = past_windows(view.values, getattr(method, "lookback_", 201))[-count:]
        method.forecast(past.copy(), np.zeros((count, horizon, view.values.shape[1] - 1), np.float32))

    # With no validation span a neural forecaster validates nothing; the ridge needs one.
    valid = view.values[view.valid][: 0 if hasattr(method, "n_steps") else None]
    fit = partial(method.fit, view.values[view.train], valid, horizon=horizon, n_targets=1)
    return fit, predict, count / (view.test.stop - view.test.start - horizon)


def _monitored(method: Any, direct: bool, cell: Cell, data: Any) -> Calls:
    values, split = views.monitored_view(series := max(data.series, key=lambda one: len(one.values)))
    sample, points = values[split:][: SAMPLE_POINTS // 4], sum(len(one.values) for one in data.series)
    if direct:
        fit = partial(method.fit, values[:split], series.labels[:split])
        return fit, partial(method.score, sample), 2 * len(sample) / points
    X = views.pretraining_input(cell.definition.view, data, method)
    return partial(method.fit, X), partial(causal_vectors, method, sample[:, None]), len(sample) / points / 2
