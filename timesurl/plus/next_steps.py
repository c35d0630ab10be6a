"""TimesURL+'s network that predicts a channel's next steps, and how sure it is of each, from its own past."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from timesurl.model.convolutions import affine
from timesurl.model.dropout import dropout
from timesurl.model.trainer import Curves, train
from timesurl.model.windows import take_windows
from timesurl.plus.parts import DECAY, Training, augmented, change_scale, interpolated

PAST, AHEAD = 201, 96
WIDTH, BLOCKS, DROPOUT = 256, 2, 0.1
VALUES_PER_STEP, FEWEST_STEPS, MOST_STEPS = 20, 200, 3000  # it soon learns a short series by heart
DEGREES = 4  # of Student's t, whose heavy tails keep faults in the training data from being learnt
LEAST_PACE = 0.02  # of the usual change, so that a flat stretch does not make the next change infinite


class Prediction(NamedTuple):
    vectors: Tensor  # (windows, WIDTH)
    changes: Tensor  # (windows, AHEAD): from the window's last value
    spreads: Tensor  # (windows, AHEAD): the usual size of their errors


class StepPredictor(nn.Module):
    """A residual MLP on one channel's window, which is scaled by its own swing and its own changes."""

    least_pace: Tensor
    vector_scale: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("least_pace", torch.tensor(LEAST_PACE))
        self.register_buffer("vector_scale", torch.tensor(1.0))
        self.input, bound = nn.Linear(2 * PAST + 2, WIDTH), WIDTH**-0.5
        self.weight = nn.Parameter(torch.empty(2 * BLOCKS, WIDTH, WIDTH).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(2 * BLOCKS, WIDTH))
        self.head = nn.Parameter(torch.zeros(WIDTH + 1, 2 * AHEAD))  # the last row is its bias

    def forward(self, x: Tensor, dtype: torch.dtype = torch.float32) -> Prediction:
        """`x` is (windows, PAST), and may have gaps."""
        filled = interpolated(x[..., None])[..., 0] if not x.is_cpu or x.isnan().any() else x
        swing = (x - x.nanmean(dim=1, keepdim=True)).abs().nanmean(dim=1, keepdim=True).nan_to_num(0.0)
        pace = x.diff(dim=1).abs().nanmean(dim=1, keepdim=True).nan_to_num(0.0) + self.least_pace
        swing = swing + self.least_pace
        shape = torch.cat(
            [(filled - filled[:, -1:]) / swing, filled.diff(dim=1) / pace, filled[:, -1:]], dim=1
        )
        inputs = torch.cat([_squashed(shape), swing.log(), (pace / swing).log()], dim=1)
        rows = affine(inputs.to(dtype), self.input.weight.T.to(dtype), self.input.bias.to(dtype))
        for weight, bias in zip(self.weight.to(dtype).split(2), self.bias.to(dtype).split(2), strict=True):
            inner = dropout(F.gelu(affine(F.gelu(rows), weight[0], bias[0])), DROPOUT, self.training)
            rows = rows + affine(inner, weight[1], bias[1])
        head = self.head.to(dtype)
        means, logs = affine(rows, head[:-1], head[-1]).float().chunk(2, dim=1)
        walk = pace * torch.arange(1, AHEAD + 1, device=x.device).sqrt()  # how far a random walk would go
        return Prediction(
            rows.float() * swing / self.vector_scale, means * walk, logs.clamp(-6, 6).exp() * walk
        )

    @staticmethod
    def budget(x: Tensor) -> int:
        return min(max(int((~x.isnan()).sum()) // VALUES_PER_STEP, FEWEST_STEPS), MOST_STEPS)

    def fit(self, x: Tensor, training: Training) -> Curves:
        self.least_pace = LEAST_PACE * change_scale(x).median()
        channels = x.mT.flatten(0, 1)
        origins = (~channels.isnan()).nonzero()
        padded = F.pad(channels, (PAST - 1, AHEAD), value=torch.nan)[..., None]
        weights = 1 / torch.arange(1, AHEAD + 1, device=x.device)

        def windows(count: int) -> Tensor:
            chosen = origins[torch.randint(len(origins), (count,), device=x.device)]
            return take_windows(padded, chosen[:, 0], chosen[:, 1], PAST + AHEAD)

        def losses(step: int) -> dict[str, Tensor]:
            past, future = augmented(windows(16 * training.batch_size), training.without)[..., 0].split(
                PAST, 1
            )
            _, means, spreads = self(past, training.dtype)
            moves = future - past[:, -1:]
            errors = (moves.nan_to_num(0.0) - means) / spreads
            surprise = spreads.log() + (DEGREES + 1) / 2 * (errors.square() / DEGREES).log1p()
            return {"loss": ((surprise * ~moves.isnan()) @ weights).mean() / weights.sum()}

        sample = windows(1000)[:, :PAST, 0]
        optimizer = torch.optim.AdamW(
            self.parameters(), training.learning_rate, weight_decay=DECAY, fused=True
        )
        curves = train(self, losses, optimizer, training.n_steps, rate=training.rate)
        with torch.no_grad():
            deviation = self(sample).vectors.std(dim=0).mean()
        self.vector_scale = torch.where(deviation > 1e-6, deviation, 1.0)
        return curves


def _squashed(x: Tensor) -> Tensor:
    """asinh, which torch computes one value at a time."""
    return (x.abs() + (x.square() + 1).sqrt()).log().copysign(x)
