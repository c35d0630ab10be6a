import numpy as np
import pytest
import torch
import torch.nn.functional as F

from baselines.tcn import TCN


def literal(network, x, kernel_size):
    """Every block at every step, with doubling dilation."""

    def causal(layer, x, dilation):
        weight = layer.weight.unflatten(1, (kernel_size, -1)).mT
        padded = F.pad(x.mT, ((kernel_size - 1) * dilation, 0))
        return F.conv1d(padded, weight, layer.bias, dilation=dilation).mT.relu()

    for level, block in enumerate(network.blocks):
        x = (causal(block.second, causal(block.first, x, 2**level), 2**level) + block.skip(x)).relu()
    return network.head(x[:, -1])


@pytest.mark.parametrize(
    ("length", "depth", "kernel_size"), [(201, 10, 3), (64, 3, 2), (37, 4, 5), (1, 2, 3)]
)
def test_thinned_blocks_equal_dilated_convolutions(length, depth, kernel_size):
    model = TCN(length, width=8, depth=depth, kernel_size=kernel_size, use_calendar=True, n_steps=0)
    network = model.fit(np.zeros((20, 3)), np.zeros((0, 3)), horizon=4, n_targets=2).network_.double()
    x = torch.randn(3, length, 3, generator=torch.Generator().manual_seed(0)).double()
    fast, plain = network(x, torch.zeros(3, 4, 1)).flatten(1), literal(network, x, kernel_size)
    torch.testing.assert_close(fast, plain)
    gradients = [torch.autograd.grad(y.square().sum(), list(network.parameters())) for y in (fast, plain)]
    torch.testing.assert_close(*gradients)
