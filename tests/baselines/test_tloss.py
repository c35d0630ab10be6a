import numpy as np
import pytest
import torch
import torch.nn.functional as F

from baselines import tloss
from baselines.tloss import CausalNetwork, TLoss, draw_intervals, triplet_loss


def literal(network, interval):
    """One interval, (time, channels), through left-padded convolutions with every tap."""
    x = interval.T[None]
    for level, block in enumerate(network.blocks):
        y = x
        for layer, gain in zip(block.convolutions, block.gains, strict=True):
            weight = (gain * F.normalize(layer.weight)).unflatten(1, (3, -1)).flip(1).mT
            y = F.leaky_relu(F.conv1d(F.pad(y, (2 * 2**level, 0)), weight, layer.bias, dilation=2**level))
        x = y + (x if block.skip is None else block.skip(x.mT).mT)
    return network.output(x[0].amax(dim=1))


@pytest.mark.parametrize("lengths", [[1], [17, 1, 5, 5, 32, 9], [33, 31]])
@pytest.mark.parametrize(("dtype", "pooled"), [(torch.float64, 6), (torch.float32, 6), (torch.float32, 4)])
def test_tiles_equal_padded_convolutions_of_each_interval(lengths, dtype, pooled, monkeypatch):
    monkeypatch.setattr(tloss, "MOST_PADDING", 15)
    torch.manual_seed(0)
    network = CausalNetwork([2, *[4] * 4, pooled], 5).to(dtype)
    values, first = torch.randn(60, 2).to(dtype), torch.randint(25, (len(lengths),))
    fast = network(values, first, torch.tensor(lengths))
    slow = torch.stack([literal(network, values[at:][:n]) for at, n in zip(first, lengths, strict=True)])
    torch.testing.assert_close(fast, slow)
    direction, weights = torch.randn_like(fast), list(network.parameters())
    torch.testing.assert_close(
        *(torch.autograd.grad(out, weights, direction) for out in (fast, slow)), rtol=1e-4, atol=1e-4
    )


@pytest.mark.parametrize("spans", [[20, 20, 20, 20], [20, 3, 11, 1]])
def test_positives_lie_in_their_anchor_and_negatives_anywhere(spans):
    torch.manual_seed(0)
    starts, spans, batch = 100 * torch.arange(4), torch.tensor(spans), torch.tensor([2, 0])
    draws = [draw_intervals(starts, spans, batch, 5, max_length=15) for _ in range(200)]
    first, lengths = (torch.stack(part) for part in zip(*draws, strict=True))
    series, ends = first // 100, first + lengths
    assert (ends <= (starts + spans)[series]).all()
    assert (series[:, 0] == batch).all()
    assert (first[:, 0] <= first[:, 1]).all() and (ends[:, 1] <= ends[:, 0]).all()
    assert series[:, 2:].unique().tolist() == [0, 1, 2, 3]
    assert lengths[:, 1].unique().tolist() == list(range(1, 16))
    assert (lengths[:, 2:] == lengths[:, 1:2]).all() == (len(spans.unique()) == 1)


def test_loss_is_the_papers():
    vectors = torch.randn(5, 1, 4, generator=torch.Generator().manual_seed(0))
    anchor, positive, *negatives = vectors[:, 0]
    expected = -F.logsigmoid(anchor @ positive) - sum(F.logsigmoid(-anchor @ one) for one in negatives) / 3
    torch.testing.assert_close(triplet_loss(vectors), expected)


def test_training_beats_the_loss_of_guessing():
    X = np.random.default_rng(0).normal(size=(12, 1, 2)).repeat(10, axis=1)
    model = TLoss(60, depth=2, learning_rate=3e-3, device="cpu").fit(X)
    assert np.mean(model.curves_["loss"][-10:]) < 0.75 * 2 * np.log(2)
