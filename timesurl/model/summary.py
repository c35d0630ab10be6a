"""TimesURL+'s vector for a whole series: many statistics of the encoder's steps, projected to 320."""

import torch
from torch import Tensor, nn

SEGMENTS = 4
N_STATISTICS = 5 + 2 * SEGMENTS


def statistics(steps: Tensor, observed: Tensor, thresholds: Tensor) -> Tensor:
    """(series, time, features) -> (series, statistics, features), over the observed steps.

    They are the maximum, minimum, mean, deviation and share above the threshold, then the maximum and
    the mean of each quarter.
    """
    if not observed.all():
        rows = zip(steps, observed, strict=True)
        return torch.cat([statistics(row[seen][None], seen[seen], thresholds) for row, seen in rows])
    if steps.shape[1] < SEGMENTS:
        steps = steps.repeat_interleave(SEGMENTS, dim=1)
    parts = steps.tensor_split(SEGMENTS, dim=1)
    peaks, mean = torch.stack([part.amax(dim=1) for part in parts], dim=1), steps.mean(dim=1)
    deviation = (steps - mean[:, None]).square_().mean(dim=1).sqrt_()
    # A steep ramp, not a step, so that a rounding error cannot change the count.
    above = (steps - thresholds).mul_(1e3).clamp_(-1, 1).mean(dim=1)
    whole = torch.stack([peaks.amax(dim=1), steps.amin(dim=1), mean, deviation, above], dim=1)
    return torch.cat([whole, peaks, torch.stack([part.mean(dim=1) for part in parts], dim=1)], dim=1)


class Projection(nn.Module):
    """Standardise, then keep the principal components of the training series, partly whitened."""

    mean: Tensor
    weight: Tensor

    def __init__(self, n_features: int, out: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(N_STATISTICS * n_features))
        self.register_buffer("weight", torch.zeros(N_STATISTICS * n_features, out))

    def forward(self, pooled: Tensor) -> Tensor:
        return (pooled.flatten(1) - self.mean) @ self.weight

    def fit(self, pooled: Tensor, importance: Tensor, whitening: float) -> None:
        """`importance` weighs each statistic. Training vectors get a mean squared length of 1."""
        self.mean = pooled.mean(dim=0).flatten()
        deviation = pooled.std(dim=0, correction=0)
        scale = (importance[:, None] / (deviation + 1e-3 * deviation.mean() + 1e-9)).flatten()
        rows = (pooled.flatten(1) - self.mean) * scale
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
        self.weight = weight * scale[:, None] / length if rank else weight / length
