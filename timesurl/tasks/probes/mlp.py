"""The imputation probe: a small MLP, stopped on validation examples."""

from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from timesurl.errors import Unsupported
from timesurl.model.arrays import channel_statistics, standardise
from timesurl.model.hardware import seeded
from timesurl.model.trainer import Batches, train
from timesurl.snapshots import resumable
from timesurl.tasks.interfaces import HoledWindows
from timesurl.tasks.state import PlainState

WIDTH = 128
BATCH_SIZE = 256
MOST_STEPS = 2000
STEPS_PER_CHECK = 100
PATIENCE = 4

Examples = tuple[np.ndarray, np.ndarray]  # features, and targets with NaN where nothing is scored


class MLPProbe(PlainState):
    """From a step's vector and its mask to its values.

    Attributes
    ----------
    mean_, scale_ : of each feature, among the training examples.
    weights_ : the weight and bias of the first layer, and then those of the second.
    """

    def fit(self, train: HoledWindows, valid: HoledWindows, *, seed: int) -> Self:
        training, validation = self._examples(train), self._examples(valid)
        if not (len(training[0]) and len(validation[0])):
            raise Unsupported("the training or validation span has no observed value to hide")
        self.mean_, self.scale_ = channel_statistics(training[0])
        x, valid_x = self._standardised(training[0]), self._standardised(validation[0])
        y, valid_y = torch.from_numpy(training[1]), torch.from_numpy(validation[1])
        self.weights_ = _fit_mlp(x, y, valid_x, valid_y, seed)
        return self

    def predict(self, holed: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        features, base = self.inputs(holed, vectors)
        first, first_bias, second, second_bias = map(torch.tensor, self.weights_)
        hidden = F.gelu(F.linear(self._standardised(features), first, first_bias))
        return base + F.linear(hidden, second, second_bias).numpy()

    def inputs(self, holed: np.ndarray, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The MLP's features, and the values that its output is added to."""
        return np.concatenate([vectors, np.isnan(holed)], axis=2, dtype=np.float32), np.zeros_like(holed)

    def _examples(self, windows: HoledWindows) -> Examples:
        features, base = self.inputs(windows.holed, windows.vectors)
        targets = np.where(np.isnan(windows.holed), windows.truth - base, np.nan)
        wanted = ~np.isnan(targets).all(axis=2)
        return features[wanted], targets[wanted]

    def _standardised(self, features: np.ndarray) -> Tensor:
        return torch.from_numpy(standardise(features, self.mean_, self.scale_))


def _fit_mlp(x: Tensor, y: Tensor, valid_x: Tensor, valid_y: Tensor, seed: int) -> list[np.ndarray]:
    """The weights at the check with the least validation error."""
    with seeded(seed, torch.device("cpu")), resumable(None):
        mlp = nn.Sequential(nn.Linear(x.shape[1], WIDTH), nn.GELU(), nn.Linear(WIDTH, y.shape[1]))
        batches = Batches(len(x), BATCH_SIZE)
        errors: list[float] = []
        weights: list[list[np.ndarray]] = []

        def losses(step: int) -> dict[str, Tensor]:
            rows = batches(step)
            return {"loss": _error(mlp(x[rows]), y[rows])}

        @torch.no_grad()
        def stalled(step: int) -> bool:
            if (step + 1) % STEPS_PER_CHECK:
                return False
            errors.append(float(_error(mlp(valid_x), valid_y)))
            weights.append([weight.detach().numpy().copy() for weight in mlp.parameters()])
            return len(errors) - int(np.argmin(errors)) > PATIENCE

        optimizer = torch.optim.Adam(mlp.parameters(), 1e-3, fused=True)
        train(mlp, losses, optimizer, MOST_STEPS, rate=lambda step: 1 - step / MOST_STEPS, after_step=stalled)
    return weights[int(np.argmin(errors))]


def _error(prediction: Tensor, target: Tensor) -> Tensor:
    scored = ~target.isnan()
    return ((prediction - target.nan_to_num()) * scored).square().sum() / scored.sum()
