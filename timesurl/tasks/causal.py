"""Causal vectors from any per-step encoder."""

import inspect
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from timesurl.tasks.interfaces import checked

CONTEXT = 200
CHUNK = 16_384
WINDOWS_PER_CALL = 128


def past_windows(values: np.ndarray, length: int) -> np.ndarray:
    """A view (time, length, channels) of the steps up to each one, NaN before the series starts."""
    padded = np.pad(values, ((length - 1, 0), (0, 0)), constant_values=np.nan)
    return sliding_window_view(padded, length, axis=0).swapaxes(1, 2)


def causal_chunks(encoder: Any, values: np.ndarray, mask_last: bool = False) -> Iterator[np.ndarray]:
    """For (time, channels), yield (steps, features) in order, so that a long series needs little memory."""
    own = getattr(encoder, "encode_causal", None)
    options = {"mask_last": True} if mask_last else {}
    if own is not None and options.keys() <= inspect.signature(own).parameters.keys():
        for start in range(0, len(values), CHUNK):
            first = max(start - CONTEXT, 0)
            part = values[None, first : start + CHUNK]
            vectors = checked(own(part, context=CONTEXT, **options), (*part.shape[:2], None), "encode_causal")
            yield vectors[0, start - first :]
        return
    windows = past_windows(values, CONTEXT + 1)
    for start in range(0, len(values), WINDOWS_PER_CALL):
        batch = windows[start : start + WINDOWS_PER_CALL].copy()
        if mask_last:
            batch[:, -1] = np.nan
        yield checked(encoder.encode(batch), (*batch.shape[:2], None), "encode")[:, -1].copy()


def causal_vectors(encoder: Any, values: np.ndarray) -> np.ndarray:
    return np.concatenate(list(causal_chunks(encoder, values)))
