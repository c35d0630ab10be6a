"""What TimesURL+'s two networks for long series share: their settings, inputs and augmentations."""

from collections.abc import Collection
from dataclasses import dataclass

import torch
from torch import Tensor

DECAY = 0.05  # of the weights
WARM_UP = 0.1  # the share of the steps over which the learning rate rises
GAIN, CHANNEL_GAIN = 0.2, 0.15  # the deviations of their logarithms


@dataclass(frozen=True)
class Training:
    n_steps: int
    batch_size: int
    learning_rate: float
    dtype: torch.dtype
    without: Collection[str]

    def rate(self, step: int) -> float:
        """The share of the learning rate at this step. It rises, and then falls to 0."""
        return min((step + 1) / (WARM_UP * self.n_steps), (1 - step / self.n_steps) / (1 - WARM_UP), 1)


def changes(x: Tensor) -> Tensor:
    """Each step minus the one before. It is missing where either is, and so at the first step."""
    return torch.diff(x, dim=1, prepend=torch.full_like(x[:, :1], torch.nan))


def change_scale(x: Tensor) -> Tensor:
    """The usual size of each channel's changes."""
    scale = changes(x).square().flatten(0, 1).nanmean(dim=0).sqrt()
    return torch.where(scale > 1e-6, scale, 1.0)


def interpolated(x: Tensor) -> Tensor:
    """Linearly along the second axis, with the ends held. A channel with no value becomes 0."""
    length, seen = x.shape[1], ~x.isnan()
    steps = torch.arange(length, device=x.device)[:, None].expand_as(x)
    before = torch.where(seen, steps, -1).cummax(dim=1).values
    after = torch.where(seen, steps, length).flip(1).cummin(dim=1).values.flip(1)
    before, after = torch.where(before < 0, after, before), torch.where(after == length, before, after)
    first, last = (x.nan_to_num(0.0).gather(1, one.clamp(0, length - 1)) for one in (before, after))
    return first.lerp(last, ((steps - before) / (after - before).clamp(min=1)).to(x.dtype))


def augmented(x: Tensor, without: Collection[str]) -> Tensor:
    """Windows (series, time, channels) that the same process could have given."""
    per_window = x.new_empty(len(x), 1, 1)
    if "gains" not in without:
        x = x * (GAIN * torch.randn_like(per_window) + CHANNEL_GAIN * torch.randn_like(x[:, :1])).exp()
    if "signs" not in without:
        x = x * (2 * per_window.bernoulli_(0.5) - 1)
    return x
