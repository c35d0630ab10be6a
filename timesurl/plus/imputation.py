"""TimesURL+'s imputation read-outs."""

from typing import Any, Self

import numpy as np

from timesurl.model.arrays import interpolate
from timesurl.tasks.interfaces import HoledWindows
from timesurl.tasks.probes.mlp import MLPProbe
from timesurl.tasks.state import PlainState

NEIGHBOURS = (1, 2, 3, 4, 6, 8, 12)
MASKED_NEIGHBOURS = 2


class OwnEstimates(PlainState):
    """For an encoder that has learnt to restore hidden cells, and so needs no further fit."""

    def __init__(self, encoder: Any) -> None:
        self.encoder = encoder

    def fit(self, train: HoledWindows, valid: HoledWindows, *, seed: int) -> Self:
        return self

    def predict(self, holed: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        return self.encoder.restore(holed)


class ResidualMLP(MLPProbe):
    """The probe's MLP, which also sees a step's neighbours, and predicts what interpolation gets wrong."""

    def inputs(self, holed: np.ndarray, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        filled, reach = interpolate(holed), max(NEIGHBOURS)
        padding = ((0, 0), (reach, reach), (0, 0))
        values = np.pad(filled, padding, "edge")
        missing = np.pad(np.isnan(holed), padding, constant_values=True)
        parts = [vectors, np.isnan(holed)]
        for shift in (sign * distance for distance in NEIGHBOURS for sign in (-1, 1)):
            steps = slice(reach + shift, reach + shift + holed.shape[1])
            parts.append(values[:, steps] - filled)
            if abs(shift) <= MASKED_NEIGHBOURS:
                parts.append(missing[:, steps])
        return np.concatenate(parts, axis=2, dtype=np.float32), filled
