"""The optimiser Muon, for a stack of equal matrices."""

import torch
from torch import Tensor


class Muon(torch.optim.Optimizer):
    """Momentum, with each matrix's update made orthogonal by five Newton-Schulz steps.

    torch's own takes one matrix at a time and always in bfloat16, which many processors only emulate.
    """

    def __init__(self, stacks: list[Tensor], weight_decay: float, dtype: torch.dtype) -> None:
        super().__init__([{"params": stacks}], {})
        self.weight_decay, self.dtype = weight_decay, dtype

    @torch.no_grad()
    def move(self, rate: float) -> None:
        for weight in self.param_groups[0]["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            update = weight.grad.lerp(momentum.lerp_(weight.grad, 0.05), 0.95).flatten(1, -2)
            update = (update / (update.norm(dim=(1, 2), keepdim=True) + 1e-12)).to(self.dtype)
            for _ in range(5):
                gram = update.mT @ update
                update = update.baddbmm(
                    update, gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), beta=3.4445
                )
            aspect = (update.shape[1] / update.shape[2]) ** 0.5
            weight.mul_(1 - rate * self.weight_decay).sub_(update.view_as(weight), alpha=rate * aspect)
            weight.grad = None
