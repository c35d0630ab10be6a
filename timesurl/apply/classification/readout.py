"""From vectors to probabilities: a kernel ridge, validated and calibrated by leaving one series out."""

import numpy as np
from scipy.special import log_softmax, softmax

from timesurl.tasks.state import stored

MOST_LANDMARKS = 1500  # training series that others are compared with, which keeps the cost linear
PENALTIES = 10.0 ** np.arange(1, -4.5, -0.5)  # for a kernel that is about 1 between a series and itself
SHARPNESS = 2.0 ** np.arange(-2, 7, 0.25)


@stored
class Readout:
    mean: np.ndarray
    scale: np.ndarray
    landmarks: np.ndarray | None  # for a Gaussian kernel; a linear one needs none
    weights: np.ndarray
    intercept: np.ndarray

    @classmethod
    def fit(
        cls, vectors: np.ndarray, codes: np.ndarray, gaussian: bool, seed: int
    ) -> tuple["Readout", np.ndarray]:
        """Also returns each series' probabilities as they would be had it been left out."""
        deviation = vectors.std(axis=0)
        scale = np.full(1, np.sqrt(np.mean(deviation**2))) if gaussian else deviation
        scale = np.where(scale > 1e-9, scale, 1) * np.sqrt(vectors.shape[1])
        readout = cls(vectors.mean(axis=0), scale, None, np.empty(0), np.empty(0))
        rows = readout._standardised(vectors)
        landmarks = rows[np.random.default_rng(seed).permutation(len(rows))[:MOST_LANDMARKS]]
        kernel = _gaussian if gaussian else np.inner
        energy, axes = np.linalg.eigh(kernel(landmarks, landmarks).astype(float))
        axes = axes[:, (kept := energy > 1e-7 * energy[-1])] / np.sqrt(energy[kept])
        features, targets = kernel(rows, landmarks) @ axes, np.eye(codes.max() + 1)[codes]
        centre, shares = features.mean(axis=0), targets.mean(axis=0)
        energy, turned = np.linalg.eigh((features := features - centre).T @ features)
        features = features @ turned
        products, squares = features.T @ (targets - shares), features**2

        def left_out(penalty: float) -> np.ndarray:
            leverage = 1 / len(rows) + squares @ (1 / (energy + penalty))
            errors = targets - shares - features @ (products / (energy + penalty)[:, None])
            return targets - errors / np.maximum(1 - leverage, 1e-12)[:, None]

        judged = np.bincount(codes)[codes] > 1  # a class's only series cannot be right when left out
        penalty, sharpness = 1e-2, 8.0
        if judged.any():
            penalty = min(PENALTIES, key=lambda one: np.square(left_out(one) - targets)[judged].sum())
            # The targets are a little unsure, or series that are all right would make it certain of anything.
            unsure = targets[judged] + (1 / len(shares) - targets[judged]) / (judged.sum() + 2)
            scores = left_out(penalty)[judged]
            sharpness = max(SHARPNESS, key=lambda one: (unsure * log_softmax(one * scores, axis=1)).sum())
        weights = turned @ (products / (energy + penalty)[:, None])
        readout.intercept, weights = sharpness * (shares - centre @ weights), sharpness * axes @ weights
        readout.landmarks, readout.weights = (
            (landmarks, weights) if gaussian else (None, landmarks.T @ weights)
        )
        return readout, softmax(sharpness * left_out(penalty), axis=1)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        rows = self._standardised(vectors)
        features = rows if self.landmarks is None else _gaussian(rows, self.landmarks)
        return softmax(features @ self.weights + self.intercept, axis=1)

    def _standardised(self, vectors: np.ndarray) -> np.ndarray:
        return ((vectors - self.mean) / self.scale).astype(float)


def _gaussian(rows: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    distances = (
        np.square(rows).sum(axis=1)[:, None] + np.square(landmarks).sum(axis=1) - 2 * rows @ landmarks.T
    )
    return np.exp(-0.25 * distances.clip(0))
