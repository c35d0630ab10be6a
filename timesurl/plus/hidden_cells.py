"""TimesURL+'s network that restores hidden cells, from the steps on both sides and the other channels."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from timesurl.model.base import default_steps
from timesurl.model.convolutions import dilated_rows, residual_blocks
from timesurl.model.kernels import trains_in_kernels
from timesurl.model.trainer import Curves, train
from timesurl.model.windows import Windows
from timesurl.plus.muon import Muon
from timesurl.plus.parts import DECAY, Training, augmented, change_scale, changes, interpolated

WINDOW, WIDTH = 96, 64
DILATIONS = (1, 2, 4, 8, 16, 32)
SHORTEST_SEASON, LEAST_CORRELATION = 7, 0.1
HIDDEN_SHARES = (0.1, 0.55)
HUBER = 0.3
BUDGET = 15  # times TimesURL's steps, which are far dearer
ADAM_RATE, MUON_RATE = 3, 10  # times the learning rate


class CellRestorer(nn.Module):
    """It reads which cells are missing and how the interpolated window changes, but never its level."""

    change_scale: Tensor
    dilations: Tensor

    def __init__(self, n_channels: int) -> None:
        super().__init__()
        self.register_buffer("change_scale", torch.ones(n_channels))
        self.register_buffer("dilations", torch.tensor(DILATIONS, dtype=torch.int32))
        self.input, bound = nn.Linear(2 * n_channels, WIDTH), (3 * WIDTH) ** -0.5
        self.weight = nn.Parameter(torch.empty(2 * len(DILATIONS), 3, WIDTH, WIDTH).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(2 * len(DILATIONS), WIDTH))
        self.head = nn.Parameter(torch.zeros(WIDTH, n_channels))

    def forward(self, x: Tensor, dtype: torch.dtype = torch.float32) -> tuple[Tensor, Tensor]:
        """(series, time, channels) -> each step's vector, and an estimate of each cell."""
        filled = interpolated(x)
        inputs = torch.cat([x.isnan(), changes(filled).nan_to_num(0.0) / self.change_scale], dim=2)
        vectors = self._blocks(self.input(inputs).to(dtype)).float()
        return vectors, filled + vectors @ self.head * self.change_scale

    def _blocks(self, x: Tensor) -> Tensor:
        if trains_in_kernels(x):
            from timesurl.model.kernels import blocks

            by_time = blocks.residual_blocks(
                x.transpose(0, 1), self.weight, self.bias, self.dilations.tolist()
            )
            return by_time.transpose(0, 1).contiguous()
        rows = F.pad(x.flatten(0, 1), (0, 0, 0, 1))
        neighbours = dilated_rows([(len(x), x.shape[1])], self.dilations)
        return residual_blocks(rows, self.weight, self.bias, neighbours)[:-1].unflatten(0, x.shape[:2])

    @staticmethod
    def budget(x: Tensor) -> int:
        return BUDGET * default_steps(x)

    def fit(self, x: Tensor, training: Training) -> Curves:
        self.change_scale = change_scale(x)
        if "season" not in training.without and (period := season(x)):
            self.dilations = self.dilations.new_tensor([1, 2, 4, period // 2, period, 1])
        windows = Windows(x, WINDOW, 2 * training.batch_size)

        def losses(step: int) -> dict[str, Tensor]:
            truth = augmented(windows(step), training.without)
            if "mixing" not in training.without:
                angle = truth.new_empty(len(truth), 1, 1).uniform_(0, torch.pi / 4)
                truth = truth * angle.cos() + truth.roll(1, dims=0) * angle.sin()
            hidden = torch.rand_like(truth) < truth.new_empty(len(truth), 1, 1).uniform_(*HIDDEN_SHARES)
            _, estimates = self(truth.masked_fill(hidden, torch.nan), training.dtype)
            errors = F.huber_loss(estimates, truth.nan_to_num(0.0), reduction="none", delta=HUBER)
            scored = hidden & ~truth.isnan()
            return {"loss": (errors * scored).sum() / scored.sum().clamp(min=1)}

        stacks: list[Tensor] = [] if "muon" in training.without else [self.weight]
        others = [one for one in self.parameters() if not stacks or one is not self.weight]
        adam = torch.optim.AdamW(others, ADAM_RATE * training.learning_rate, weight_decay=DECAY, fused=True)
        muon = Muon(stacks, DECAY, training.dtype)
        return train(
            self,
            losses,
            adam,
            training.n_steps,
            rate=training.rate,
            after_step=lambda step: muon.move(MUON_RATE * training.learning_rate * training.rate(step)),
            other_optimizers=[muon],
        )


def season(x: Tensor) -> int:
    """The lag, up to half a window, at which the changes repeat most clearly; 0 if they do at none."""
    steps = (changes(x) / change_scale(x)).nan_to_num(0.0)
    length = 2 * max(x.shape[1], WINDOW)
    products = torch.fft.irfft(torch.fft.rfft(steps, length, dim=1).abs().square().sum(dim=(0, 2)))
    lags = torch.arange(SHORTEST_SEASON, WINDOW // 2 + 1, device=x.device)
    # A smooth series is like itself at every short lag, so a lag counts by its lead over half of it.
    lead = products[lags] - products[lags // 2].clamp(min=0)
    if not lead.max() > LEAST_CORRELATION * products[0]:
        return 0
    first = lags[lead >= 0.9 * lead.max()][0]  # the period's own peak comes before its multiples'
    return int(lags[lead.masked_fill(lags > 1.5 * first, 0).argmax()])
