"""N-BEATS: Oreshkin et al., "Neural basis expansion analysis for interpretable forecasting", ICLR 2020.

The generic architecture, at the size that the TS2Vec paper ran. It is univariate: every target goes
through the same network, and the calendar is not used.
"""

from typing import Any

from torch import Tensor, nn

from baselines.forecaster import NeuralForecaster


class NBeats(NeuralForecaster):
    def __init__(
        self,
        lookback: int = 1000,
        width: int = 64,
        n_stacks: int = 2,
        n_blocks: int = 2,
        learning_rate: float = 1e-3,
        batch_size: int = 128,
        max_epochs: int = 100,
        patience: int = 10,
        n_steps: int | None = None,
        precision: str = "float32",
        random_state: Any = 0,
        device: str = "auto",
    ) -> None:
        self.lookback = lookback
        self.width = width
        self.n_stacks = n_stacks
        self.n_blocks = n_blocks
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_epochs = max_epochs
        self.patience = patience
        self.n_steps = n_steps
        self.precision = precision
        self.random_state = random_state
        self.device = device

    def _lookback(self) -> int:
        return self.lookback

    def _network(self) -> nn.Module:
        stacks = [Block(self.lookback, self.horizon_, self.width) for _ in range(self.n_stacks)]
        return Network(stacks, self.n_blocks, self.n_targets_)


class Block(nn.Module):
    """Four fully connected layers, then learned bases for the past and for the future."""

    def __init__(self, lookback: int, horizon: int, width: int) -> None:
        super().__init__()
        layers = [(nn.Linear(n_in, width), nn.ReLU()) for n_in in (lookback, width, width, width)]
        self.hidden = nn.Sequential(*(part for layer in layers for part in layer))
        # The coefficients and a generic basis are both linear, so one layer is their product.
        self.backcast = nn.Linear(width, lookback)
        self.forecast = nn.Linear(width, horizon)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.hidden(x)
        return self.backcast(hidden), self.forecast(hidden)


class Network(nn.Module):
    """Each block reads what the earlier ones left unexplained, and adds its share of the forecast."""

    def __init__(self, stacks: list[Block], n_blocks: int, n_targets: int) -> None:
        super().__init__()
        self.stacks, self.n_blocks, self.n_targets = nn.ModuleList(stacks), n_blocks, n_targets

    def forward(self, past: Tensor, calendar: Tensor) -> Tensor:
        residual = past[:, :, : self.n_targets].mT.contiguous()  # (batch, targets, lookback)
        total = residual.new_zeros(())
        for block in self.stacks:
            for _ in range(self.n_blocks):  # the blocks of a stack share their weights
                backcast, forecast = block(residual)
                residual, total = residual - backcast, total + forecast
        return total.mT
