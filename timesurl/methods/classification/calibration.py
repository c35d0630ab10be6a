"""Turning a classifier's scores into probabilities, by temperature scaling.

The probabilities are the softmax of the scores times a `sharpness`, so the best score stays the likeliest.
"""

import numpy as np
from scipy.special import log_softmax

SHARPNESSES = 2.0 ** np.arange(-2, 7, 0.25)


def best_sharpness(scores: np.ndarray, codes: np.ndarray) -> float:
    """The one with the least log loss.

    `scores` are (series, classes), of series that the classifier did not learn from. `codes` are the numbers
    of their true classes.
    """
    n_series, n_classes = scores.shape
    targets = np.eye(n_classes)[codes]
    # The targets are a little unsure, or series that are all right would make it certain of anything.
    targets += (1 / n_classes - targets) / (n_series + 2)
    likelihoods = [np.sum(targets * log_softmax(sharpness * scores, axis=1)) for sharpness in SHARPNESSES]
    return float(SHARPNESSES[np.argmax(likelihoods)])
