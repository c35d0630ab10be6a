"""Keeping the weights that did best on validation data, in a form that the trainer can resume."""

from collections.abc import Callable
from copy import deepcopy

import torch
from torch import Tensor, nn


class EarlyStopping(nn.Module):
    """Give this to the trainer in place of `network`: its snapshots then hold the best weights too."""

    best_loss: Tensor
    strikes: Tensor

    def __init__(self, network: nn.Module, patience: int | None) -> None:
        super().__init__()
        self.network, self.patience = network, patience
        self.best = deepcopy(network).requires_grad_(False)
        self.register_buffer("best_loss", torch.tensor(torch.inf, dtype=torch.float64))
        self.register_buffer("strikes", torch.tensor(0))

    @torch.no_grad()
    def check(self, validation_loss: Callable[[], float]) -> bool:
        """Return True once `patience` checks in a row have found no improvement."""
        self.network.eval()
        loss = validation_loss()
        self.network.train()
        self.strikes += 1
        if loss < self.best_loss:
            self.best_loss.fill_(loss)
            self.strikes.zero_()
            self.best.load_state_dict(self.network.state_dict())
        return self.patience is not None and int(self.strikes) >= self.patience

    def restore(self) -> float | None:
        """Go back to the best weights and return their loss. If none was checked, keep the last."""
        if self.best_loss.isinf():
            return None
        self.network.load_state_dict(self.best.state_dict())
        return float(self.best_loss)
