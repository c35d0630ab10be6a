"""The residual read-outs, for an encoder that sets `residual_readout`.

The probe then predicts what the simple control gets wrong, and sees the values around a step beside its
vector. The read-out is part of such a method, and its untrained twin shows what the vectors add.
"""

from typing import Any

import numpy as np
import pandas as pd

from timesurl.model.arrays import carry_forward, interpolate

# Forecasting has one penalty for all features. Small vectors need large weights, so they are held back more.
VECTOR_WEIGHT = 0.1
DAILY_HARMONICS = 4
NEIGHBOURS = (1, 2, 3, 4, 6, 8, 12)
MASKED_NEIGHBOURS = 2


def wants_residuals(method: Any) -> bool:
    return getattr(method, "residual_readout", False)


def relative_past(windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (origins, steps, 1): the values minus the last one, (origins, steps), and that last one."""
    filled = carry_forward(windows)[:, :, 0]
    return filled - filled[:, -1:], filled[:, -1:]


def seasons(times: pd.DatetimeIndex, train_end: int) -> np.ndarray:
    """Sines and cosines of the time of day and, if training covers a year, of the day of the year."""
    day = (times.hour + times.minute / 60).to_numpy() / 24
    turns = [harmonic * day for harmonic in range(1, DAILY_HARMONICS + 1)]
    if times[train_end] - times[0] >= pd.Timedelta(days=360):
        turns.append(times.dayofyear.to_numpy() / 365.25)
    angles = 2 * np.pi * np.column_stack(turns)
    return np.hstack([np.sin(angles), np.cos(angles)]).astype(np.float32)


def surroundings(holed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For windows with gaps: each step's neighbours relative to it, and the interpolated windows."""
    filled, reach = interpolate(holed), max(NEIGHBOURS)
    padding = ((0, 0), (reach, reach), (0, 0))
    values, missing = np.pad(filled, padding, "edge"), np.pad(np.isnan(holed), padding, constant_values=True)
    parts = []
    for shift in (sign * distance for distance in NEIGHBOURS for sign in (-1, 1)):
        steps = slice(reach + shift, reach + shift + holed.shape[1])
        parts.append(values[:, steps] - filled)
        if abs(shift) <= MASKED_NEIGHBOURS:
            parts.append(missing[:, steps])
    return np.concatenate(parts, axis=2, dtype=np.float32), filled
