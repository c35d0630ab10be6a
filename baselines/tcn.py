"""TCN: Bai et al., "An empirical evaluation of generic convolutional and recurrent networks", 2018.

At the size that the TS2Vec paper ran. A linear layer maps the last step's features to the whole horizon.
"""

from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.parametrizations import weight_norm

from baselines.forecaster import Convolution, Dropout, NeuralForecaster


class TCN(NeuralForecaster):
    def __init__(
        self,
        lookback: int = 201,
        width: int = 64,
        depth: int = 10,
        kernel_size: int = 3,
        dropout: float = 0.2,
        use_calendar: bool = False,
        learning_rate: float = 1e-3,
        batch_size: int = 128,
        max_epochs: int = 100,
        patience: int = 10,
        n_steps: int | None = None,
        precision: str = "auto",
        random_state: Any = 0,
        device: str = "auto",
    ) -> None:
        self.lookback = lookback
        self.width = width
        self.depth = depth
        self.kernel_size = kernel_size
        self.dropout = dropout
        self.use_calendar = use_calendar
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
        n_inputs = self.n_channels_ if self.use_calendar else self.n_targets_
        widths = [n_inputs] + [self.width] * (self.depth - 1)
        blocks = [Block(n_in, self.width, self.kernel_size, self.dropout) for n_in in widths]
        return Network(blocks, n_inputs, nn.Linear(self.width, self.horizon_ * self.n_targets_))


class Block(nn.Module):
    """Two causal convolutions and a skip path, computed at every second step, counting from the last.

    Only the window's last step is read in the end, and it depends on every 2^i-th input of block i alone.
    So a block that gets just those needs no dilation, and hands half of them on.
    """

    def __init__(self, n_in: int, width: int, kernel_size: int, dropout: float) -> None:
        super().__init__()
        self.first = weight_norm(Convolution(n_in, width, kernel_size))
        self.second = weight_norm(Convolution(width, width, kernel_size, stride=2))
        self.skip = nn.Identity() if n_in == width else nn.Linear(n_in, width)
        self.dropout, self.padding = Dropout(dropout), kernel_size - 1

    def forward(self, x: Tensor) -> Tensor:
        start = (x.shape[1] - 1) % 2
        y = self.dropout(self.first(F.pad(x, (0, 0, self.padding, 0))).relu())
        y = self.dropout(self.second(F.pad(y, (0, 0, self.padding - start, 0))).relu())
        return (y + self.skip(x[:, start::2])).relu()


class Network(nn.Module):
    def __init__(self, blocks: list[Block], n_inputs: int, head: nn.Linear) -> None:
        super().__init__()
        self.blocks, self.n_inputs, self.head = nn.Sequential(*blocks), n_inputs, head

    def forward(self, past: Tensor, calendar: Tensor) -> Tensor:
        last = self.blocks(past[:, :, : self.n_inputs])[:, -1]
        return self.head(last).unflatten(1, (calendar.shape[1], -1))
