"""The anomaly probe: how far each point moves its own vector."""

from typing import Any, Self

import numpy as np

from timesurl.tasks.causal import causal_chunks


class MaskingProbe:
    """The L1 distance between a point's vector and its vector with that point masked."""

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
        return np.concatenate([np.abs(seen - masked).sum(axis=1, dtype=np.float64) for seen, masked in pairs])
