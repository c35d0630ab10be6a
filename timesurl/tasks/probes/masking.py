"""The anomaly probe: how far each point moves its own vector."""

from typing import Any, Self

import numpy as np

from timesurl.tasks.causal import causal_chunks
from timesurl.tasks.state import PlainState

TRAILING = 21


class MaskingProbe(PlainState):
    """The L1 distance between a point's vector and its vector with that point masked.

    A point's score is the relative excess of that distance over its mean on the points just before.
    """

    def __init__(self, encoder: Any) -> None:
        self.encoder = encoder

    def fit(self, x: np.ndarray) -> Self:
        return self

    def predict(self, x: np.ndarray) -> np.ndarray:
        pairs = zip(
            causal_chunks(self.encoder, x[:, None]),
            causal_chunks(self.encoder, x[:, None], mask_last=True),
            strict=True,
        )
        moved = np.concatenate(
            [np.abs(seen - masked).sum(axis=1, dtype=np.float64) for seen, masked in pairs]
        )
        usual = np.convolve(moved[:-1], np.full(TRAILING, 1 / TRAILING), mode="valid")
        return np.concatenate([np.zeros(TRAILING), (moved[TRAILING:] - usual) / np.maximum(usual, 1e-12)])
