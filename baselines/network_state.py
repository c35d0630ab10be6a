"""The fitted state of a method with a torch network, as the plain arrays that a saved model holds."""

from typing import Any

import torch
from torch import nn

from timesurl.model.hardware import resolve_device, seeded
from timesurl.tasks.state import PlainState


class NetworkState(PlainState):
    """For a method whose `network_` is built by `_network()` from its other fitted attributes."""

    device: str
    network_: Any

    def _network(self) -> nn.Module:
        raise NotImplementedError

    def get_state(self) -> dict[str, Any]:
        weights = {name: tensor.cpu().numpy() for name, tensor in self.network_.state_dict().items()}
        return super().get_state() | {"network_": weights}

    def set_state(self, state: dict[str, Any]) -> None:
        super().set_state(state)
        with seeded(0, torch.device("cpu")):  # so that building it leaves the caller's generator alone
            self.network_ = self._network()
        self.network_.load_state_dict({name: torch.tensor(one) for name, one in state["network_"].items()})
        self.network_.to(resolve_device(self.device)).eval()
