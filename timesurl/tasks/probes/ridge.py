"""The forecasting probe: a ridge regression whose penalty, alpha, is chosen on the validation span."""

from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from timesurl.errors import Unsupported
from timesurl.model.arrays import carry_forward, interpolate
from timesurl.tasks.interfaces import Steps
from timesurl.tasks.probes.solver import RidgeSolver
from timesurl.tasks.state import PlainState, stored

ALPHAS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)
WARM_UP = 200  # training origins whose context reaches before the series


@stored
class FittedRidge:
    """Call it on (rows, features) for the values that follow each row, (rows, horizon, targets)."""

    centre: np.ndarray  # (features,)
    weights: np.ndarray  # (features, horizon, targets)
    intercept: np.ndarray  # (horizon, targets)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return np.tensordot(rows - self.centre, self.weights, axes=1) + self.intercept


class RidgeProbe(PlainState):
    """From a step's vector to the values that follow it."""

    def fit(self, known: Steps, *, train_end: int, horizon: int) -> Self:
        self.ridge_ = fit_ridge(known.vectors, known.values, train_end, horizon)
        return self

    def predict(self, origins: Steps) -> np.ndarray:
        return self.ridge_(origins.vectors)


def origins_of(span: slice, horizon: int) -> slice:
    """The steps of a span whose next `horizon` steps are inside it."""
    if span.stop - span.start <= horizon:
        raise Unsupported(f"a span of {span.stop - span.start} steps is too short for horizon {horizon}")
    return slice(span.start, span.stop - horizon)


def futures(values: np.ndarray, horizon: int) -> np.ndarray:
    """A view (origins, horizon, ...) of the steps after each one."""
    return np.moveaxis(sliding_window_view(values[1:], horizon, axis=0), -1, 1)


def relative_past(windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (origins, steps, 1): the values minus the last one, (origins, steps), and that last one."""
    filled = carry_forward(windows)[:, :, 0]
    return filled - filled[:, -1:], filled[:, -1:]


def fit_ridge(
    features: np.ndarray,
    targets: np.ndarray,
    train_end: int,
    horizon: int,
    anchors: np.ndarray | None = None,
) -> FittedRidge:
    """Learn the map from a step's features to its next values.

    `targets` (time, targets) is the training span and then the validation span, whose RMSE + MAE chooses
    alpha. With `anchors`, shaped like it, the map gives the change from each step's anchor.
    """
    train = origins_of(slice(0, train_end), horizon)
    train = slice(min(WARM_UP, train.stop // 2), train.stop)
    valid = origins_of(slice(train_end, len(targets)), horizon)
    anchors = np.zeros_like(targets) if anchors is None else anchors
    centre = features[train].mean(axis=0, dtype=np.float64)
    X = features[train] - centre
    solver = RidgeSolver(X.T @ X)
    held_out = ((features[valid] - centre) @ solver.basis).astype(np.float32)
    filled = interpolate(targets[None, :train_end])[0]
    products, intercepts = [], []
    squared, absolute, count = np.zeros(len(ALPHAS)), np.zeros(len(ALPHAS)), 0
    for channel in range(targets.shape[1]):  # one at a time: Electricity has 321 of them
        Y = futures(filled[:, channel], horizon)[train] - anchors[train, channel, None].astype(np.float64)
        intercepts.append(Y.mean(axis=0))
        products.append(solver.rotated(X.T @ Y))
        truth = futures(targets[:, channel], horizon)[valid] - anchors[valid, channel, None] - intercepts[-1]
        truth, observed = truth.astype(np.float32), ~np.isnan(truth)
        count += int(observed.sum())
        for index, alpha in enumerate(ALPHAS):
            coordinates = solver.coordinates(products[-1], alpha).astype(np.float32)
            error = (held_out @ coordinates - truth)[observed]
            squared[index] += np.square(error).sum(dtype=np.float64)
            absolute[index] += np.abs(error).sum(dtype=np.float64)
    if not count:
        raise Unsupported("the validation span has no observed value")
    best = ALPHAS[np.argmin(np.sqrt(squared / count) + absolute / count)]
    weights = [solver.weights(product, best) for product in products]
    return FittedRidge(centre, np.stack(weights, axis=-1), np.stack(intercepts, axis=-1))
