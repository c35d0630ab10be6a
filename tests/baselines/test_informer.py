import numpy as np
import pytest
import torch
import torch.nn.functional as F

from baselines.informer import Distilling, Informer, Layer, ProbSparse
from timesurl.errors import InputError

SETTINGS = {"width": 8, "n_heads": 2, "feed_forward": 16, "n_steps": 0, "precision": "float32"}


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def algorithm_1(layer, x, sample, causal):
    """Project every step, and set all but the sharpest queries to 0, which attends uniformly."""
    queries, keys, values = (
        project(x).unflatten(2, (layer.n_heads, -1)).transpose(1, 2)
        for project in (layer.query, layer.key, layer.value)
    )
    sampled = queries @ keys[:, :, sample].mT
    sparsity = sampled.amax(dim=3) - sampled.mean(dim=3)
    active = sparsity >= sparsity.topk(len(sample)).values[:, :, -1:]
    mixed = F.scaled_dot_product_attention(queries * active[..., None], keys, values, is_causal=causal)
    return layer.output(mixed.transpose(1, 2).flatten(2))


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize(("length", "count", "skip"), [(6, 6, 0), (50, 20, 0), (50, 20, 31)])
def test_prob_sparse_equals_the_papers_algorithm(causal, length, count, skip):
    layer = ProbSparse(Informer(**SETTINGS)).double()
    x = torch.randn(3, length, 8, dtype=torch.float64, requires_grad=True)
    with torch.random.fork_rng():
        sample = torch.randperm(length)[:count]
    results = layer(x, causal, skip), algorithm_1(layer, x, sample, causal)[:, skip:]
    torch.testing.assert_close(*results)
    inputs = x, *layer.parameters()
    grads = (torch.autograd.grad(y.sin().sum(), inputs, materialize_grads=True) for y in results)
    torch.testing.assert_close(*grads)


@pytest.mark.parametrize("length", [10, 11])
def test_distilling_equals_the_papers_layers(length):
    layer, x = Distilling(4), torch.randn(3, length, 4)
    weight = layer.convolution.weight.view(4, 3, 4).mT
    y = F.conv1d(F.pad(x.mT, (1, 1), mode="circular"), weight, layer.convolution.bias)
    y = F.max_pool1d(F.elu(F.batch_norm(y, None, None, training=True)), 3, stride=2, padding=1)
    torch.testing.assert_close(layer(x), y.mT)


def test_dropping_the_start_token_early_changes_nothing():
    layer = Layer(Informer(**SETTINGS), decoder=True).eval()
    x, memory = torch.randn(2, 40, 8), torch.randn(2, 9, 8)
    torch.testing.assert_close(layer(x, memory, skip=30), layer(x, memory)[:, 30:])


def fitted(lengths, horizon=4):
    model = Informer(lengths, **SETTINGS)
    return model.fit(np.zeros((99, 8)), np.zeros((0, 8)), horizon=horizon, n_targets=1)


def test_the_decoder_reads_the_future_calendar():
    model, past, calendar = fitted({4: (16, 8)}), np.zeros((1, 16, 8)), np.zeros((1, 4, 7))
    assert not np.allclose(model.forecast(past, calendar), model.forecast(past, calendar + 1))


@pytest.mark.parametrize(("horizon", "lookback"), [(2, 16), (4, 16), (5, 32), (50, 32)])
def test_a_horizon_takes_the_next_listed_lengths(horizon, lookback):
    assert fitted({"4": [16, 8], 12: (32, 8)}, horizon).lookback_ == lookback


def test_refuses_a_start_token_longer_than_the_input():
    with pytest.raises(InputError, match="start <= input"):
        fitted({4: (8, 16)})
