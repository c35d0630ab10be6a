"""The solver of every ridge regression. Its callers differ in how they choose the penalty."""

import numpy as np


class RidgeSolver:
    """Gives the weights for any penalty from one factorisation of the Gram matrix, `X.T @ X`.

    Along that matrix's eigenvectors, a penalty only rescales each coordinate. A stack of matrices,
    (..., features, features), is solved as a whole.
    """

    def __init__(self, gram: np.ndarray) -> None:
        eigenvalues, self.basis = np.linalg.eigh(gram)
        self.eigenvalues = eigenvalues.clip(min=0)  # rounding can leave some below 0

    def rotated(self, products: np.ndarray) -> np.ndarray:
        """`X.T @ Y`, (..., features, targets), along the eigenvectors."""
        return self.basis.swapaxes(-1, -2) @ products

    def coordinates(self, rotated: np.ndarray, penalty: float | np.ndarray) -> np.ndarray:
        """The weights along the eigenvectors, which apply to the rows of `X @ basis`."""
        shrinkage = 1 / (self.eigenvalues + penalty)
        return shrinkage[..., None] * rotated

    def weights(self, rotated: np.ndarray, penalty: float | np.ndarray) -> np.ndarray:
        """The weights that apply to the rows of `X`, (..., features, targets)."""
        return self.basis @ self.coordinates(rotated, penalty)
