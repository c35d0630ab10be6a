import numpy as np
import pytest
import torch
import torch.nn.functional as F

from baselines.logtrans import LogTrans, log_sparse_attention


@pytest.fixture(params=[(8, 4), (32, 4), (32, 1)])
def network(request):
    torch.manual_seed(0)
    width, kernel_size = request.param
    model = LogTrans(14, width=width, n_heads=2, kernel_size=kernel_size, n_steps=0)
    return model.fit(np.zeros((40, 5)), np.zeros((0, 5)), horizon=6, n_targets=2).network_


@pytest.mark.parametrize("size", [3, 32])  # plain torch, and the kernel
@pytest.mark.parametrize(("length", "count"), [(1, 1), (16, 16), (17, 17), (40, 1), (40, 13)])
def test_log_sparse_attention_equals_masked_full_attention(length, count, size):
    x = torch.randn(3, 2, length, 4 * size, generator=torch.Generator().manual_seed(0), requires_grad=True)
    lags = torch.arange(length)[:, None] - torch.arange(length)
    mask = torch.isin(lags, torch.tensor([0, 1, 2, 4, 8, 16, 32]))
    full = F.scaled_dot_product_attention(*x.unflatten(3, (4, size)).transpose(2, 3), mask)
    full = full.transpose(1, 2).flatten(2)[:, -count:]
    sparse = log_sparse_attention(x[0, :, -count:], x[1], x[2], heads=4)
    torch.testing.assert_close(sparse, full)
    torch.testing.assert_close(*(torch.autograd.grad(y.sin().sum(), x) for y in (sparse, full)))


def test_a_prediction_sees_no_later_step(network):
    x = torch.randn(2, 19, 5)
    changed = torch.cat([x[:, :10], x[:, 10:] + 1], dim=1)
    before, after = (network.predict(y[:, :, :2], y[:, :, 2:])[0] for y in (x, changed))
    torch.testing.assert_close(before[:, :10], after[:, :10])
    assert (before[:, 10:] != after[:, 10:]).all()


@torch.no_grad()
def test_forecasting_from_memory_equals_rerunning_the_whole_window(network):
    past, calendar = torch.randn(9, 14, 2), torch.randn(9, 20, 3)
    level = past.mean(dim=1, keepdim=True)
    values = past - level
    for end in range(15, 21):
        values = torch.cat([values, network.predict(values, calendar[:, 1:end])[0][:, -1:]], dim=1)
    forecast = network(torch.cat([past, calendar[:, :14]], dim=2), calendar[:, 14:])
    torch.testing.assert_close(forecast, values[:, 14:] + level)


def test_forecasting_in_bfloat16_stays_near_float32(network):
    past, calendar = torch.randn(9, 14, 5), torch.randn(9, 6, 3)
    with torch.no_grad():
        exact = network(past, calendar)
        with torch.autocast("cpu", torch.bfloat16):
            torch.testing.assert_close(network(past, calendar), exact, rtol=0, atol=0.03)
