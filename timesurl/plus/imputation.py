"""TimesURL+'s imputation read-out."""

import numpy as np

from timesurl.model.arrays import interpolate
from timesurl.tasks.probes.mlp import MLPProbe

NEIGHBOURS = (1, 2, 3, 4, 6, 8, 12)
MASKED_NEIGHBOURS = 2


class ResidualMLP(MLPProbe):
    """The probe's MLP, which also sees a step's neighbours, and predicts what interpolation gets wrong."""

    def inputs(self, holed: np.ndarray, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        filled, reach = interpolate(holed), max(NEIGHBOURS)
        padding = ((0, 0), (reach, reach), (0, 0))
        values, missing = (
            np.pad(filled, padding, "edge"),
            np.pad(np.isnan(holed), padding, constant_values=True),
        )
        parts = [vectors, np.isnan(holed)]
        for shift in (sign * distance for distance in NEIGHBOURS for sign in (-1, 1)):
            steps = slice(reach + shift, reach + shift + holed.shape[1])
            parts.append(values[:, steps] - filled)
            if abs(shift) <= MASKED_NEIGHBOURS:
                parts.append(missing[:, steps])
        return np.concatenate(parts, axis=2, dtype=np.float32), filled
