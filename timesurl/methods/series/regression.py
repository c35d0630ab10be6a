"""Ridge regression whose penalty is chosen on consecutive blocks of rows, each left out in turn."""

import numpy as np

PENALTIES = 10.0 ** np.arange(3, -8, -1)  # times a feature's mean sum of squares
FOLDS = 4


def fit_ridge(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights, and each row's prediction from the other blocks. There is no intercept.

    `X` is (rows, features), and `y` is (rows,) or (rows, targets).
    """
    Y, edges = y.reshape(len(y), -1), np.linspace(0, len(y), min(FOLDS, len(y)) + 1).astype(int)
    blocks = list(map(slice, edges[:-1], edges[1:]))
    grams, products = (np.stack([X[rows].T @ other[rows] for rows in blocks]) for other in (X, Y))
    penalties = PENALTIES * max(np.trace(grams.sum(axis=0)) / X.shape[1], 1e-300)
    # Without each block in turn, and at last with all of them.
    energy, basis = np.linalg.eigh(grams.sum(axis=0) - np.concatenate([grams, 0 * grams[:1]]))
    rotated = basis.swapaxes(1, 2) @ (products.sum(axis=0) - np.concatenate([products, 0 * products[:1]]))
    weights = basis @ (rotated / (energy.clip(0) + penalties[:, None, None])[..., None])
    errors = (weights[:, :-1] * (grams @ weights[:, :-1] - 2 * products)).sum(axis=(1, 2, 3))
    best = weights[errors.argmin()]
    held_out = np.concatenate([X[rows] @ fold for rows, fold in zip(blocks, best, strict=False)])
    return best[-1].reshape(X.shape[1], *y.shape[1:]), held_out.reshape(y.shape)
