"""Mean squared and absolute error over the observed cells, summed in parts."""

from collections.abc import Iterable

import numpy as np

from timesurl.errors import Unsupported


def mean_errors(parts: Iterable[np.ndarray]) -> dict[str, float]:
    """Each part is prediction minus truth, NaN where the truth is missing."""
    squared = absolute = count = 0.0
    for part in parts:
        error = part[~np.isnan(part)].astype(np.float64)
        squared, absolute, count = squared + error @ error, absolute + np.abs(error).sum(), count + error.size
    if not count:
        raise Unsupported("the scored span has no observed value")
    return {"mse": float(squared / count), "mae": float(absolute / count)}
