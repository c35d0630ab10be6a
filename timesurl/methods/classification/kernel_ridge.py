"""From vectors to probabilities: a kernel ridge, validated and calibrated by leaving one series out."""

from typing import Self

import numpy as np
from scipy.special import softmax

from timesurl.methods.classification.calibration import best_sharpness
from timesurl.methods.classification.validation import can_be_left_out
from timesurl.tasks.state import stored

MOST_LANDMARKS = 1500  # training series that others are compared with, which keeps the cost linear
PENALTIES = 10.0 ** np.arange(1, -4.5, -0.5)  # for a kernel that is about 1 between a series and itself
# Where each class has only one series, nothing can be validated.
DEFAULT_PENALTY = 1e-2
DEFAULT_SHARPNESS = 8.0


@stored
class KernelRidgeReadout:
    """A ridge regression of each class's indicator, with a linear or a Gaussian kernel."""

    mean: np.ndarray  # of the training vectors
    scale: np.ndarray
    landmarks: np.ndarray | None  # standardised vectors, for a Gaussian kernel; a linear one needs none
    weights: np.ndarray  # (landmarks or features, classes)
    intercept: np.ndarray

    @classmethod
    def fit(
        cls, vectors: np.ndarray, codes: np.ndarray, *, gaussian: bool, seed: int
    ) -> tuple[Self, np.ndarray]:
        """Also returns each series' probabilities as they would be had it been left out."""
        mean, scale = vectors.mean(axis=0), _unit_scale(vectors, per_feature=not gaussian)
        rows = _standardised(vectors, mean, scale)
        landmarks = rows[np.random.default_rng(seed).permutation(len(rows))[:MOST_LANDMARKS]]

        # Nystroem's method: a linear ridge on these features is a kernel ridge on the landmarks.
        kernel = _gaussian_kernel if gaussian else np.inner
        whitening = _inverse_root(kernel(landmarks, landmarks))
        ridge = _Ridge(kernel(rows, landmarks) @ whitening, np.eye(codes.max() + 1)[codes])

        penalty, sharpness = DEFAULT_PENALTY, DEFAULT_SHARPNESS
        judged = can_be_left_out(codes)
        if judged.any():
            penalty = min(PENALTIES, key=lambda one: np.square(ridge.left_out_errors(one))[judged].sum())
        left_out_scores = ridge.targets - ridge.left_out_errors(penalty)
        if judged.any():
            sharpness = best_sharpness(left_out_scores[judged], codes[judged])

        coefficients, intercept = ridge.solve(penalty)
        weights = sharpness * whitening @ coefficients
        if gaussian:
            readout = cls(mean, scale, landmarks, weights, sharpness * intercept)
        else:
            readout = cls(mean, scale, None, landmarks.T @ weights, sharpness * intercept)
        return readout, softmax(sharpness * left_out_scores, axis=1)

    def predict_proba(self, vectors: np.ndarray) -> np.ndarray:
        """(series, features) -> (series, classes)."""
        features = _standardised(vectors, self.mean, self.scale)
        if self.landmarks is not None:
            features = _gaussian_kernel(features, self.landmarks)
        return softmax(features @ self.weights + self.intercept, axis=1)


class _Ridge:
    """A ridge with an intercept. On the features' principal axes, any penalty is a mere division."""

    def __init__(self, features: np.ndarray, targets: np.ndarray) -> None:
        self.targets = targets
        self.feature_means = features.mean(axis=0)
        self.target_means = targets.mean(axis=0)
        centred = features - self.feature_means
        self.eigenvalues, self.axes = np.linalg.eigh(centred.T @ centred)
        self.components = centred @ self.axes
        self.squared_components = self.components**2
        self.products = self.components.T @ (targets - self.target_means)

    def solve(self, penalty: float) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients, (features, classes), and the intercept."""
        coefficients = self.axes @ self._component_coefficients(penalty)
        return coefficients, self.target_means - self.feature_means @ coefficients

    def left_out_errors(self, penalty: float) -> np.ndarray:
        """Each row's errors under a fit without it. They are its residuals over 1 minus its leverage."""
        residuals = self.targets - self.target_means - self.components @ self._component_coefficients(penalty)
        leverages = 1 / len(residuals) + self.squared_components @ (1 / (self.eigenvalues + penalty))
        return residuals / np.maximum(1 - leverages, 1e-12)[:, None]

    def _component_coefficients(self, penalty: float) -> np.ndarray:
        return self.products / (self.eigenvalues + penalty)[:, None]


def _unit_scale(vectors: np.ndarray, *, per_feature: bool) -> np.ndarray:
    """What to divide the centred vectors by, so that their length is about 1."""
    deviations = vectors.std(axis=0)
    if not per_feature:
        deviations = np.full(1, np.sqrt(np.mean(deviations**2)))
    return np.where(deviations > 1e-9, deviations, 1) * np.sqrt(vectors.shape[1])


def _standardised(vectors: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    return ((vectors - mean) / scale).astype(float)


def _inverse_root(gram: np.ndarray) -> np.ndarray:
    """The eigenvectors, each over the root of its eigenvalue, without those that are rounding errors."""
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    kept = eigenvalues > 1e-7 * eigenvalues[-1]
    return eigenvectors[:, kept] / np.sqrt(eigenvalues[kept])


def _gaussian_kernel(rows: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    squared_lengths = np.square(rows).sum(axis=1)[:, None] + np.square(landmarks).sum(axis=1)
    squared_distances = squared_lengths - 2 * rows @ landmarks.T
    return np.exp(-0.25 * squared_distances.clip(0))
