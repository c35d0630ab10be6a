"""The imputation probe: a small MLP, stopped on validation examples."""

from collections.abc import Callable
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from timesurl.errors import Unsupported
from timesurl.model.arrays import channel_statistics, standardise
from timesurl.model.hardware import seeded
from timesurl.model.trainer import Batches, train
from timesurl.snapshots import resumable
from timesurl.tasks.interfaces import HoledWindows

WIDTH = 128
BATCH_SIZE = 256
MOST_STEPS = 2000
STEPS_PER_CHECK = 100
PATIENCE = 4

Examples = tuple[np.ndarray, np.ndarray]  # features, and targets with NaN where nothing is scored


class MLPProbe:
    """From a step's vector and its mask to its values."""

    def fit(self, train: HoledWindows, valid: HoledWindows, *, seed: int) -> Self:
        self.mlp_ = _fit_mlp(self._examples(train), self._examples(valid), seed)
        return self

    def predict(self, holed: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        features, base = self.inputs(holed, vectors)
        return base + self.mlp_(features)

    def inputs(self, holed: np.ndarray, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The MLP's features, and the values that its output is added to."""
        return np.concatenate([vectors, np.isnan(holed)], axis=2, dtype=np.float32), np.zeros_like(holed)

    def _examples(self, windows: HoledWindows) -> Examples:
        features, base = self.inputs(windows.holed, windows.vectors)
        targets = np.where(np.isnan(windows.holed), windows.truth - base, np.nan)
        wanted = ~np.isnan(targets).all(axis=2)
        return features[wanted], targets[wanted]


def _fit_mlp(training: Examples, validation: Examples, seed: int) -> Callable[[np.ndarray], np.ndarray]:
    if not (len(training[0]) and len(validation[0])):
        raise Unsupported("the training or validation span has no observed value to hide")
    statistics = channel_statistics(training[0])

    def inputs(features: np.ndarray) -> Tensor:
        return torch.from_numpy(standardise(features, *statistics))

    x, y = inputs(training[0]), torch.from_numpy(training[1])
    valid_x, valid_y = inputs(validation[0]), torch.from_numpy(validation[1])
    with seeded(seed, torch.device("cpu")), resumable(None):
        mlp = nn.Sequential(nn.Linear(x.shape[1], WIDTH), nn.GELU(), nn.Linear(WIDTH, y.shape[1]))
        batches = Batches(len(x), BATCH_SIZE)
        checks: list[tuple[float, dict[str, Tensor]]] = []

        def losses(step: int) -> dict[str, Tensor]:
            rows = batches(step)
            return {"loss": _error(mlp(x[rows]), y[rows])}

        @torch.no_grad()
        def stalled(step: int) -> bool:
            if (step + 1) % STEPS_PER_CHECK:
                return False
            weights = {name: value.clone() for name, value in mlp.state_dict().items()}
            checks.append((float(_error(mlp(valid_x), valid_y)), weights))
            return len(checks) - np.argmin([error for error, _ in checks]).item() > PATIENCE

        optimizer = torch.optim.Adam(mlp.parameters(), 1e-3, fused=True)
        train(mlp, losses, optimizer, MOST_STEPS, rate=lambda step: 1 - step / MOST_STEPS, after_step=stalled)
    mlp.load_state_dict(min(checks, key=lambda check: check[0])[1])
    return lambda features: mlp(inputs(features)).detach().numpy()


def _error(prediction: Tensor, target: Tensor) -> Tensor:
    scored = ~target.isnan()
    return ((prediction - target.nan_to_num()) * scored).square().sum() / scored.sum()
