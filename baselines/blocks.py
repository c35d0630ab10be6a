"""Pieces that several representation learners share."""

import torch
import torch.nn.functional as F
from torch import Tensor

from timesurl.model.arrays import interpolate, observed_spans


def filled_spans(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """`x` with its gaps interpolated, and each series' first step and length (these two on the CPU)."""
    values = x.cpu().numpy()
    starts, spans = map(torch.from_numpy, observed_spans(values))
    return torch.from_numpy(interpolate(values)).to(x.device), starts, spans


def uniform_below(limits: Tensor, share: Tensor | None = None) -> Tensor:
    """For each limit an integer from 0..limit-1, chosen at random or by its `share` in [0, 1)."""
    share = torch.rand(limits.shape, device=limits.device) if share is None else share
    return (share.double() * limits).long()


def max_over_time(z: Tensor) -> Tensor:
    """(series, time, features) -> (series, features). The first of equal maxima gets the gradient."""
    if not z.is_cpu:
        return z.max(dim=1).values
    # This is several times as fast on a CPU. On a GPU, its gradient has no deterministic algorithm.
    return F.adaptive_max_pool2d(z.contiguous()[:, None].permute(0, 3, 1, 2), 1).flatten(1)


def paired_contrast(z: Tensor, temperature: float = 1.0) -> Tensor:
    """InfoNCE on (..., 2 * series, features): rows i and series + i are a pair, all others negatives."""
    logits = (z / temperature) @ z.mT
    logits.diagonal(dim1=-2, dim2=-1).fill_(-torch.inf)
    partners = torch.arange(z.shape[-2], device=z.device).roll(z.shape[-2] // 2)
    return F.cross_entropy(logits.flatten(0, -2), partners.expand(z.shape[:-1]).flatten())
