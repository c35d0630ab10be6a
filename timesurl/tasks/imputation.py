"""Imputation (Table 2): fill randomly hidden values of disjoint test windows, on the standardised scale."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from timesurl.data.sets import LongSeries
from timesurl.errors import Unsupported
from timesurl.tasks.interfaces import (
    HoledWindows,
    ImputationMethod,
    Outcome,
    StepEncoder,
    checked,
    choose_readout,
    excerpt,
)
from timesurl.tasks.probes.mlp import MLPProbe
from timesurl.tasks.scoring import mean_errors
from timesurl.tasks.views import SeriesView, imputation_view

RATIOS = (0.125, 0.25, 0.375, 0.5)
WINDOW = 96
TRAINING_WINDOWS = 512

Filler = Callable[[np.ndarray], np.ndarray]  # windows with NaN -> the same shape, complete
Hider = Callable[[np.ndarray, np.random.Generator], np.ndarray]  # windows -> with more NaN


def is_direct(method: Any) -> bool:
    if not isinstance(method, ImputationMethod | StepEncoder):
        raise Unsupported("imputation needs `impute`, or an encoder with `encode`")
    return isinstance(method, ImputationMethod)


def disjoint_windows(span: np.ndarray) -> np.ndarray:
    if len(span) < WINDOW:
        raise Unsupported(f"a span of {len(span)} steps is shorter than the window of {WINDOW}")
    return span[: len(span) // WINDOW * WINDOW].reshape(-1, WINDOW, span.shape[1])


def hide(windows: np.ndarray, generator: np.random.Generator, ratio: float) -> np.ndarray:
    return np.where(generator.random(windows.shape) < ratio, np.float32(np.nan), windows)


def fit_filler(method: Any, view: SeriesView, hider: Hider, seed: int) -> Filler:
    """Fit an imputer, or a read-out of a pretrained encoder's vectors."""
    train = view.values[view.train]
    if is_direct(method):
        imputer = clone(method, safe=False)
        imputer.fit(train[None].copy())
        return lambda windows: checked(imputer.impute(windows.copy()), windows.shape, "impute")
    generator = np.random.default_rng([seed, 1])
    readout = choose_readout(method, "imputation_readout", MLPProbe())

    def encode(holed: np.ndarray) -> np.ndarray:
        return checked(method.encode(holed), (*holed.shape[:2], None), "encode")

    def examples(windows: np.ndarray) -> HoledWindows:
        holed = hider(windows, generator)
        return HoledWindows(holed, encode(holed), windows.copy())

    def fill(holed: np.ndarray) -> np.ndarray:
        estimates = readout.predict(holed.copy(), encode(holed))
        return checked(estimates, holed.shape, "imputation_readout().predict")

    valid = examples(disjoint_windows(view.values[view.valid]))
    starts = generator.integers(len(train) - WINDOW + 1, size=(TRAINING_WINDOWS, 1))
    readout.fit(examples(train[starts + np.arange(WINDOW)]), valid, seed=seed)
    return fill


def score(fill: Filler, view: SeriesView, hider: Hider) -> tuple[dict[str, float], dict[str, Any]]:
    """The errors, and one channel of the first window as an example."""
    truth = disjoint_windows(view.values[view.test])
    holed = hider(truth, np.random.default_rng(0))  # the same masks for every method and seed
    hidden = np.isnan(holed)
    filled = np.where(hidden, fill(holed), truth)
    example = excerpt(truth=truth[0, :, -1], hidden=hidden[0, :, -1], filled=filled[0, :, -1])
    return mean_errors([(filled - truth)[hidden]]), example


def evaluate(method: Any, data: LongSeries, seed: int, *, validation: bool = False) -> Outcome:
    view = imputation_view(data)
    view = view.for_validation() if validation else view
    outcome = Outcome({})
    for ratio in RATIOS:
        hider = partial(hide, ratio=ratio)
        outcome.metrics[str(ratio)], example = score(fit_filler(method, view, hider, seed), view, hider)
        if ratio == 0.25:
            outcome.example.update(example, ratio=ratio)
    return outcome
