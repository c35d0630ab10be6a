"""What TimesURL+'s two ridge read-outs see of a step."""

import numpy as np

from timesurl.tasks.probes.ridge import relative_past

# A ridge has one penalty for all features. Small vectors need large weights, so they are held back more.
VECTOR_WEIGHT = 0.1


def ridge_features(
    recent: np.ndarray, vectors: np.ndarray, *more: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For one channel's recent values, (steps, lookback, 1): the features, and each step's last value."""
    relative, last = relative_past(recent)
    return np.hstack([relative, VECTOR_WEIGHT * vectors, *more]), last
