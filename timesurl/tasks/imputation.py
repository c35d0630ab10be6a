"""Imputation (Table 2): fill randomly hidden values of disjoint test windows, on the standardised scale."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from timesurl.data.sets import LongSeries
from timesurl.errors import Unsupported
from timesurl.model.arrays import standardise
from timesurl.tasks.calling import call_with
from timesurl.tasks.clock import Clock
from timesurl.tasks.interfaces import (
    HoledWindows,
    ImputationMethod,
    Outcome,
    StepEncoder,
    checked,
    choose_readout,
    excerpt,
)
from timesurl.tasks.scoring import mean_errors
from timesurl.tasks.views import SeriesView, imputation_view

RATIOS = (0.125, 0.25, 0.375, 0.5)
WINDOW = 96
TRAINING_WINDOWS = 512

# Standardised windows with NaN, and the row at which each starts -> the same windows, complete.
Filler = Callable[[np.ndarray, np.ndarray], np.ndarray]
Hider = Callable[[np.ndarray, np.random.Generator], np.ndarray]  # windows -> with more NaN


def is_direct(method: Any) -> bool:
    if not isinstance(method, ImputationMethod | StepEncoder):
        raise Unsupported("imputation needs `impute`, or an encoder with `encode`")
    return isinstance(method, ImputationMethod)


def disjoint_windows(span: np.ndarray) -> np.ndarray:
    if len(span) < WINDOW:
        raise Unsupported(f"a span of {len(span)} steps is shorter than the window of {WINDOW}")
    return span[: len(span) // WINDOW * WINDOW].reshape(-1, WINDOW, span.shape[1])


def hide(windows: np.ndarray, generator: np.random.Generator, ratio: float | np.ndarray) -> np.ndarray:
    """With each cell hidden at this chance."""
    return np.where(generator.random(windows.shape) < ratio, np.float32(np.nan), windows)


def fit_direct(method: Any, data: LongSeries, view: SeriesView) -> Filler:
    """Fit a method that imputes by itself, on the training span."""
    from sklearn.base import clone  # the four models use this module too, and must start quickly

    imputer, clock = clone(method, safe=False), Clock.of(data.times)
    own_units = getattr(imputer, "wants_own_units", False)
    values = data.values if own_units else view.values
    call_with(imputer.fit, values[None, view.train].copy(), params={}, clock=clock[view.train])

    def fill(holed: np.ndarray, starts: np.ndarray) -> np.ndarray:
        windows = np.where(np.isnan(holed), np.nan, values[starts[:, None] + np.arange(WINDOW)])
        clocks = [clock[start : start + WINDOW] for start in starts]
        filled = checked(call_with(imputer.impute, windows, params={}, clocks=clocks), holed.shape, "impute")
        return standardise(filled, view.mean, view.scale) if own_units else filled

    return fill


def new_readout(encoder: Any) -> Any:
    """The encoder's own read-out, or else the probe. It is not fitted yet."""
    from timesurl.tasks.probes.mlp import MLPProbe  # which imports torch

    return choose_readout(encoder, "imputation_readout", MLPProbe())


def fit_readout(encoder: Any, train: np.ndarray, valid: np.ndarray, hider: Hider, seed: int) -> Any:
    """Fit the read-out of a pretrained encoder on windows of two spans, each (time, channels)."""
    generator, readout = np.random.default_rng([seed, 1]), new_readout(encoder)

    def examples(windows: np.ndarray) -> HoledWindows:
        holed = hider(windows, generator)
        return HoledWindows(holed, _encode(encoder, holed), windows.copy())

    validation = examples(disjoint_windows(valid))
    starts = generator.integers(len(train) - WINDOW + 1, size=(TRAINING_WINDOWS, 1))
    readout.fit(examples(train[starts + np.arange(WINDOW)]), validation, seed=seed)
    return readout


def read_out(encoder: Any, readout: Any, holed: np.ndarray) -> np.ndarray:
    """A fitted read-out's estimate of every cell of the windows."""
    estimates = readout.predict(holed.copy(), _encode(encoder, holed))
    return checked(estimates, holed.shape, "imputation_readout().predict")


def _encode(encoder: Any, holed: np.ndarray) -> np.ndarray:
    return checked(encoder.encode(holed), (*holed.shape[:2], None), "encode")


def fit_filler(encoder: Any, view: SeriesView, hider: Hider, seed: int) -> Filler:
    """Fit a pretrained encoder's read-out, on the training and validation spans."""
    readout = fit_readout(encoder, view.values[view.train], view.values[view.valid], hider, seed)
    return lambda holed, starts: read_out(encoder, readout, holed)


def score(fill: Filler, view: SeriesView, hider: Hider) -> tuple[dict[str, float], dict[str, Any]]:
    """The errors, and one channel of the first window as an example."""
    truth = disjoint_windows(view.values[view.test])
    starts = view.test.start + WINDOW * np.arange(len(truth))
    holed = hider(truth, np.random.default_rng(0))  # the same masks for every method and seed
    hidden = np.isnan(holed)
    filled = np.where(hidden, fill(holed, starts), truth)
    example = excerpt(truth=truth[0, :, -1], hidden=hidden[0, :, -1], filled=filled[0, :, -1])
    return mean_errors([(filled - truth)[hidden]]), example


def evaluate(method: Any, data: LongSeries, seed: int, *, validation: bool = False) -> Outcome:
    view = imputation_view(data)
    view = view.for_validation() if validation else view
    # A read-out is fitted for each ratio. A direct method is not told the ratio, so one fit serves all.
    direct = fit_direct(method, data, view) if is_direct(method) else None
    outcome = Outcome({})
    for ratio in RATIOS:
        hider = partial(hide, ratio=ratio)
        fill = direct or fit_filler(method, view, hider, seed)
        outcome.metrics[str(ratio)], example = score(fill, view, hider)
        if ratio == 0.25:
            outcome.example.update(example, ratio=ratio)
    return outcome
