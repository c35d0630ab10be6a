import numpy as np
import pytest
import torch
import torch.nn.functional as F

from baselines.informer import Distilling, Informer, Layer, prob_sparse_attention
from timesurl.errors import InputError

SETTINGS = {"width": 8, "n_heads": 2, "feed_forward": 16, "n_steps": 0, "precision": "float32"}


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("causal", [False, True])
def test_prob_sparse_is_full_attention_when_it_keeps_every_query(causal):
    queries, keys, values = torch.randn(3, 2, 4, 30, 8)
    torch.testing.assert_close(
        prob_sparse_attention(queries, keys, values, torch.arange(5), 30, causal),
        F.scaled_dot_product_attention(queries, keys, values, is_causal=causal),
    )


@pytest.mark.parametrize("causal", [False, True])
def test_only_the_sharpest_queries_attend(causal):
    queries, keys, values = torch.randn(3, 2, 4, 30, 8)
    sharp = torch.isin(torch.arange(30), torch.tensor([4, 17, 28]))[:, None]
    queries = torch.where(sharp, 100 * queries, queries)
    torch.testing.assert_close(
        prob_sparse_attention(queries, keys, values, torch.arange(0, 30, 2), 3, causal),
        F.scaled_dot_product_attention(queries * sharp, keys, values, is_causal=causal),  # 0 is uniform
        atol=1e-4,
        rtol=0,
    )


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
