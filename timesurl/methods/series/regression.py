"""Ridge regression whose penalty is chosen on consecutive blocks of rows, each left out in turn."""

from itertools import pairwise

import numpy as np

from timesurl.tasks.probes.solver import RidgeSolver

PENALTIES = 10.0 ** np.arange(3, -8, -1)  # times a feature's mean sum of squares
FOLDS = 4


def fit_ridge(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights, and each row's prediction from the other blocks. There is no intercept.

    `X` is (rows, features), and `y` is (rows,) or (rows, targets).
    """
    Y = y.reshape(len(y), -1)
    edges = np.linspace(0, len(y), min(FOLDS, len(y)) + 1).astype(int)
    blocks = [slice(start, stop) for start, stop in pairwise(edges)]
    grams = np.stack([X[rows].T @ X[rows] for rows in blocks])
    products = np.stack([X[rows].T @ Y[rows] for rows in blocks])
    gram, product = grams.sum(axis=0), products.sum(axis=0)
    penalties = PENALTIES * max(np.trace(gram) / X.shape[1], 1e-300)

    # One regression without each block in turn, and a last one on all of them.
    solver = RidgeSolver(np.stack([*(gram - grams), gram]))
    rotated = solver.rotated(np.stack([*(product - products), product]))
    weights = solver.weights(rotated, penalties[:, None, None])  # (penalties, regressions, features, targets)

    # The squared error on the blocks that were left out, apart from a term that no penalty changes.
    without_block = weights[:, :-1]
    errors = (without_block * (grams @ without_block - 2 * products)).sum(axis=(1, 2, 3))
    *best_without_block, best = weights[errors.argmin()]
    held_out = [X[rows] @ fold for rows, fold in zip(blocks, best_without_block, strict=True)]
    return best.reshape(X.shape[1], *y.shape[1:]), np.concatenate(held_out).reshape(y.shape)
