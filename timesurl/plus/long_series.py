"""TimesURL+'s encoder for long series: two small networks, each pretrained to predict values."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from timesurl.model.base import STEPS_PER_BATCH
from timesurl.model.hardware import seeded
from timesurl.model.trainer import Curves
from timesurl.plus.hidden_cells import CellRestorer
from timesurl.plus.next_steps import PAST, Prediction, StepPredictor
from timesurl.plus.parts import Training

HIDDEN_CELLS, NEXT_STEPS, BOTH = OBJECTIVES = ("hidden-cells", "next-steps", "both")
PARTS = ("mixing", "gains", "signs", "muon", "season")


class LongSeriesEncoder(nn.Module):
    def __init__(self, n_channels: int) -> None:
        super().__init__()
        self.restorer, self.predictor = CellRestorer(n_channels), StepPredictor()

    def forward(self, x: Tensor) -> Tensor:
        """(series, time, channels) -> (series, time, features), from the steps on both sides."""
        return self.restorer(x)[0]

    def fit(self, x: Tensor, objective: str, training: Training, own_budgets: bool) -> Curves:
        """Each network has its own seed, so it learns the same whether or not the other one learns."""
        curves: Curves = {}
        networks: dict[str, Any] = {HIDDEN_CELLS: self.restorer, NEXT_STEPS: self.predictor}
        for (name, network), seed in zip(networks.items(), torch.randint(2**31, (2,)).tolist(), strict=True):
            n_steps = (network.budget(x) if own_budgets else training.n_steps) * (objective in (name, BOTH))
            with seeded(seed, x.device):
                found = network.fit(x, replace(training, n_steps=n_steps))
            curves |= {name.replace("-", "_"): curve for curve in found.values()}
        return curves

    def predictions(
        self, x: Tensor, context: int = PAST - 1, mask_last: bool = False
    ) -> Iterator[Prediction]:
        """From each step of one channel, (time,), and the `context` steps before it; in chunks."""
        lags = torch.arange(PAST - 1, -1, -1, device=x.device)
        unseen = (lags > context) | (lags < mask_last)
        for windows in (
            F.pad(x, (PAST - 1, 0), value=torch.nan).unfold(0, PAST, 1).split(STEPS_PER_BATCH // 4)
        ):
            yield self.predictor(windows.masked_fill(unseen, torch.nan))
