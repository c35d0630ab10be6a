"""Checking, standardising and aligning series: everything is (series, time, channels) with NaN."""

from typing import Any

import numpy as np

from timesurl.errors import InputError


def as_series(X: Any) -> np.ndarray:
    """Accept (series, time[, channels]) or a list of series, which is padded at the end with NaN."""
    from sklearn.utils import check_array  # which takes a second to import

    if isinstance(X, list | tuple) and len({np.shape(series) for series in X}) > 1:
        X = _pad([np.asarray(series, dtype=float) for series in X])
    X = check_array(X, dtype=[np.float64, np.float32], allow_nd=True, ensure_all_finite="allow-nan")
    if X.ndim > 3 or X.size == 0:
        raise InputError(f"expected (series, time) or (series, time, channels), got shape {X.shape}")
    return X if X.ndim == 3 else X[:, :, None]


def _pad(series: list[np.ndarray]) -> np.ndarray:
    if any(one.ndim not in (1, 2) for one in series):
        raise InputError("each series of a list must be (time,) or (time, channels)")
    series = [one[:, None] if one.ndim == 1 else one for one in series]
    channels = sorted({one.shape[1] for one in series})
    if len(channels) > 1:
        raise InputError(f"the series differ in their number of channels: {channels}")
    padded = np.full((len(series), max(map(len, series)), channels[0]), np.nan)
    for row, one in zip(padded, series, strict=True):
        row[: len(one)] = one
    return padded


def channel_statistics(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mean and deviation of each channel (the last axis). A constant or empty one gets deviation 1."""
    cells = X.reshape(-1, X.shape[-1])
    observed = ~np.isnan(cells)
    count = np.maximum(observed.sum(axis=0), 1)
    mean = np.sum(cells, axis=0, where=observed, dtype=np.float64) / count
    scale = np.sqrt(np.sum(np.square(cells - mean), axis=0, where=observed) / count)
    # Summing leaves a constant channel with a deviation of rounding errors, not zero.
    return mean, np.where(scale > 1e-12 * np.abs(mean), scale, 1.0)


def standardise(X: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    return ((X - mean) / scale).astype(np.float32, order="C")


def observed_spans(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each series' first observed step, and the length up to its last. An empty series spans all."""
    observed = ~np.isnan(X).all(axis=2)
    start = observed.argmax(axis=1)
    return start, X.shape[1] - observed[:, ::-1].argmax(axis=1) - start


def centre(X: np.ndarray, length: int) -> np.ndarray:
    """Put each series' observed span in the middle of `length` steps, which must hold it."""
    starts, spans = observed_spans(X)
    if length == X.shape[1] and (spans == length).all():
        return X
    centred = np.full((len(X), length, X.shape[2]), np.nan, dtype=X.dtype)
    for row, series, start, span in zip(centred, X, starts, spans, strict=True):
        row[(length - span) // 2 :][:span] = series[start : start + span]
    return centred


def interpolate(X: np.ndarray) -> np.ndarray:
    """Fill gaps linearly in time. Ends hold the nearest value; a channel with no value becomes 0."""
    filled = X.copy()
    time = np.arange(X.shape[1])
    for series, channel in zip(*np.nonzero(np.isnan(X).any(axis=1)), strict=True):
        values = filled[series, :, channel]
        known = ~np.isnan(values)
        values[:] = np.interp(time, time[known], values[known]) if known.any() else 0
    return filled


def with_length(X: np.ndarray, length: int) -> np.ndarray:
    """Cut at the end, or padded there with NaN."""
    return np.pad(X[:, :length], ((0, 0), (0, max(length - X.shape[1], 0)), (0, 0)), constant_values=np.nan)


def complete(X: np.ndarray, length: int) -> np.ndarray:
    """aeon's (series, channels, time) at this length: gaps interpolated, last values held."""
    return np.ascontiguousarray(interpolate(with_length(X, length)).swapaxes(1, 2), dtype=float)


def carry_forward(X: np.ndarray) -> np.ndarray:
    """Fill each gap with the last value before it, or with 0 where there is none."""
    missing = np.isnan(X)
    if not missing.any():
        return X
    latest = np.maximum.accumulate(np.where(missing, 0, np.arange(X.shape[1])[:, None]), axis=1)
    return np.nan_to_num(np.take_along_axis(X, latest, axis=1))
