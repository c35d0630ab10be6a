"""What TimesURL+'s two networks for long series share: their inputs' gaps, augmentations and training."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from timesurl.model.trainer import Curves, train

WEIGHT_DECAY = 0.05
WARM_UP = 0.1  # the share of the steps over which the learning rate rises
GAIN, CHANNEL_GAIN = 0.2, 0.15  # the deviations of their logarithms


@dataclass(frozen=True)
class Training:
    n_steps: int
    batch_size: int
    learning_rate: float
    dtype: torch.dtype
    without: Collection[str]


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
    if "mixing" not in without:
        angle = per_window.uniform_(0, torch.pi / 4)
        x = x * angle.cos() + interpolated(x.roll(1, dims=0)) * angle.sin()
    if "gains" not in without:
        x = x * (GAIN * torch.randn_like(per_window) + CHANNEL_GAIN * torch.randn_like(x[:, :1])).exp()
    if "signs" not in without:
        x = x * (2 * per_window.bernoulli_(0.5) - 1)
    return x


def fit_network(network: Any, loss: Callable[[int], Tensor], training: Training, rate: float) -> Curves:
    """The stacked matrices `network.weight` learn by Muon. `rate` is the others' multiple of the rate."""
    matrices = [] if "muon" in training.without else [network.weight]
    others = [one for one in network.parameters() if not matrices or one is not network.weight]
    adam = torch.optim.AdamW(others, rate * training.learning_rate, weight_decay=WEIGHT_DECAY, fused=True)
    muon = _Muon([{"params": matrices}], {})

    def schedule(step: int) -> float:
        return min(
            (step + 1) / (WARM_UP * training.n_steps), (1 - step / training.n_steps) / (1 - WARM_UP), 1
        )

    return train(
        network,
        lambda step: {"loss": loss(step)},
        adam,
        training.n_steps,
        rate=schedule,
        after_step=lambda step: muon.move(10 * training.learning_rate * schedule(step), training.dtype),
        other_optimizers=[muon],
    )


class _Muon(torch.optim.Optimizer):
    """Momentum, with each matrix's update made orthogonal by five Newton-Schulz steps.

    torch's own takes one matrix at a time and always in bfloat16, which many processors only emulate.
    """

    @torch.no_grad()
    def move(self, rate: float, dtype: torch.dtype) -> None:
        for weight in self.param_groups[0]["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            update = weight.grad.lerp(momentum.lerp_(weight.grad, 0.05), 0.95).flatten(1, -2)
            update = (update / (update.norm(dim=(1, 2), keepdim=True) + 1e-12)).to(dtype)
            for _ in range(5):
                gram = update.mT @ update
                update = update.baddbmm(
                    update, gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), beta=3.4445
                )
            aspect = (update.shape[1] / update.shape[2]) ** 0.5
            weight.mul_(1 - rate * WEIGHT_DECAY).sub_(update.view_as(weight), alpha=rate * aspect)
            weight.grad = None
