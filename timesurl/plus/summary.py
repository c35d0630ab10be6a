"""TimesURL+'s vector for a whole series: many statistics of the encoder's steps, projected to 320."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

SEGMENTS = 4
RAMP = 0.25  # half its width, in deviations
# Each statistic, and how many numbers it gives per feature.
WIDTHS = {
    "max": 1,
    "min": 1,
    "mean": 1,
    "deviation": 1,
    "above": 1,
    "quarters": 2 * SEGMENTS,
    "tails": 2,
    "variation": 1,
}


def pool(steps: Tensor, observed: Tensor, usual: Tensor, spread: Tensor, names: Sequence[str]) -> Tensor:
    """(series, time, features) -> (series, statistics, features), over the observed steps.

    `usual` and `spread` are each feature's mean and deviation in training.
    """
    if not observed.all():
        rows = zip(steps, observed, strict=True)
        return torch.cat([pool(row[seen][None], seen[seen], usual, spread, names) for row, seen in rows])
    if steps.shape[1] < SEGMENTS:
        steps = steps.repeat_interleave(SEGMENTS, dim=1)
    parts, mean = steps.tensor_split(SEGMENTS, dim=1), steps.mean(dim=1)
    peaks = [part.amax(dim=1) for part in parts]

    def above(threshold: Tensor) -> Tensor:
        # A ramp, not a step: on series that are nearly alike, whole counts would be mostly rounding noise.
        return (steps - threshold).div_(RAMP * spread).clamp_(-1, 1).mean(dim=1)

    statistics: dict[str, Callable[[], list[Tensor]]] = {
        "max": lambda: [torch.stack(peaks).amax(dim=0)],
        "min": lambda: [steps.amin(dim=1)],
        "mean": lambda: [mean],
        "deviation": lambda: [(steps - mean[:, None]).square_().mean(dim=1).sqrt_()],
        "above": lambda: [above(usual)],
        "quarters": lambda: [*peaks, *(part.mean(dim=1) for part in parts)],
        "tails": lambda: [above(usual + spread), above(usual - spread)],
        "variation": lambda: [steps.diff(dim=1).abs_().mean(dim=1)],
    }
    return torch.stack([values for name in names for values in statistics[name]()], dim=1)


class Projection(nn.Module):
    """Standardise, then keep the principal components of the training series, partly whitened."""

    mean: Tensor
    scale: Tensor
    weight: Tensor

    def __init__(self, n_inputs: int, out: int, squash: bool) -> None:
        super().__init__()
        self.squash = squash
        self.register_buffer("mean", torch.zeros(n_inputs))
        self.register_buffer("scale", torch.ones(n_inputs))
        self.register_buffer("weight", torch.zeros(n_inputs, out))

    def forward(self, pooled: Tensor) -> Tensor:
        return self._standardised(pooled) @ self.weight

    def _standardised(self, pooled: Tensor) -> Tensor:
        rows = (pooled.flatten(1) - self.mean) * self.scale
        return rows.asinh_() if self.squash else rows

    def fit(self, pooled: Tensor, importance: Tensor, whitening: float) -> None:
        """`importance` weighs each statistic. Training vectors get a mean squared length of 1."""
        self.mean, deviation = pooled.mean(dim=0).flatten(), pooled.std(dim=0, correction=0).flatten()
        floor = 1e-3 * deviation.mean() if deviation.mean() > 1e-6 else 1.0  # one series has no deviation
        self.scale = 1 / (deviation + floor)
        importance = importance.repeat_interleave(pooled.shape[2])
        rows = self._standardised(pooled) * importance
        energy, left = torch.linalg.eigh((rows @ rows.T).double())
        rank = min(int((energy > max(1e-6 * energy[-1].item(), 1e-6)).sum()), self.weight.shape[1])
        singular = energy.flip(0)[:rank].sqrt()
        axes = rows.T @ (left.flip(1)[:, :rank] / singular).float()  # (statistics * features, rank)
        # Few series span few directions. Random ones fill the rest, so that the vectors can still tell
        # apart the series of another data set.
        spare = torch.randn(len(axes), self.weight.shape[1] - rank, device=axes.device)
        spare = (spare - axes @ (axes.T @ spare)) / max(spare.shape[1], 1) ** 0.5
        gains = (singular + 1e-3 * singular[:1]).float() ** -whitening
        weight = torch.cat([axes * gains, spare * (gains.min() if rank else 1)], dim=1)
        length = (rows @ weight).square().sum(dim=1).mean().sqrt() if rank else len(weight) ** 0.5
        self.weight = weight * importance[:, None] / length
