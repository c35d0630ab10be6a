"""Each kernel against plain torch in float64, in values and gradients."""

import pytest
import torch
import torch.nn.functional as F

from baselines.layers import Linear, add_dropout, attention, gelu_dropout, running_mean
from timesurl.model.kernels import has_kernels

pytestmark = pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])


@pytest.fixture(autouse=True)
def one_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    yield
    torch.set_num_threads(threads)


def leaf(*shape, dtype):
    return torch.randn(shape).to(dtype).requires_grad_()


def seeded(function, *args, **options):
    torch.manual_seed(1)
    return function(*args, **options)


def assert_same(fast, plain, inputs):
    grad = torch.randn_like(fast)
    found = fast, *torch.autograd.grad(fast, inputs, grad)
    expected = plain, *torch.autograd.grad(plain, inputs, grad.double())
    tolerance = 2e-2 if fast.dtype == torch.bfloat16 else 2e-6
    for a, b in zip(found, expected, strict=True):
        torch.testing.assert_close(a.double(), b.double(), rtol=0, atol=tolerance * b.abs().max().item())


def plain_attention(queries, keys, values, heads, visible, mask=1):
    q, k, v = (x.double().unflatten(2, (heads, -1)).transpose(1, 2) for x in (queries, keys, values))
    logits = (q @ k.mT / q.shape[3] ** 0.5).masked_fill(~visible[:, None, None], -torch.inf)
    return ((logits.softmax(dim=3) * mask) @ v).transpose(1, 2).flatten(2)


def attention_mask(n_series, heads, length, rate, dtype):
    """Equal logits and one-hot values give the dropped weights as the output."""
    parts = torch.zeros(n_series, length, 3, heads, length, dtype=dtype)
    parts[:, :, 2] = torch.eye(length)[:, None]
    weights = seeded(attention, parts.flatten(2), heads=heads, rate=rate)
    return (weights.unflatten(2, (heads, -1)).transpose(1, 2) != 0).double()


@pytest.mark.parametrize(("length", "size"), [(1, 4), (7, 5), (48, 64), (151, 40)])
def test_attention_reads_only_visible_keys(dtype, length, size):
    x, visible = leaf(3, length, 3 * 2 * size, dtype=dtype), torch.rand(3, length) < 0.7
    visible[0], visible[:, -1] = True, True
    fast = attention(x, heads=2, rate=0.0, visible=visible)
    if length == 1:
        torch.testing.assert_close(fast, x.chunk(3, dim=2)[2])
    else:
        assert_same(fast, plain_attention(*x.chunk(3, dim=2), 2, visible), [x])


def test_attention_takes_other_keys_than_queries_and_large_logits(dtype):
    parts = [leaf(2, length, 32, dtype=dtype) for length in (70, 13, 13)]
    visible = torch.ones(2, 13, dtype=torch.bool)
    assert_same(attention(*parts, heads=2, rate=0.0), plain_attention(*parts, 2, visible), parts)
    sharp = parts[0] * 256, *parts[1:]
    fast, plain = attention(*sharp, heads=2, rate=0.0), plain_attention(*sharp, 2, visible)
    torch.testing.assert_close(fast.double(), plain, rtol=0, atol=0.03)


def test_attention_repeats_its_dropout_in_the_backward_pass(dtype):
    x, visible = leaf(2, 75, 3 * 2 * 8, dtype=dtype), torch.ones(2, 75, dtype=torch.bool)
    mask = attention_mask(2, 2, 75, 0.3, dtype) / 0.7
    fast = seeded(attention, x, heads=2, rate=0.3)
    assert_same(fast, plain_attention(*x.chunk(3, dim=2), 2, visible, mask), [x])


def test_attention_drops_weights_independently(dtype):
    kept = attention_mask(4, 4, 100, 0.3, dtype)
    assert kept.mean() == pytest.approx(0.7, abs=0.004)
    centred = (kept - 0.7) / 0.21**0.5
    for axis in range(4):
        for shift in (1, 2, 3, 17):
            assert (centred * centred.roll(shift, axis)).mean().abs() < 0.015


def test_attention_is_the_same_on_several_threads(dtype):
    x = leaf(3, 20, 48, dtype=dtype)
    alone = seeded(attention, x, heads=2, rate=0.3)
    torch.set_num_threads(2)
    assert torch.equal(seeded(attention, x, heads=2, rate=0.3), alone)


@pytest.mark.parametrize(
    ("rows", "n_in", "n_out"), [(3, 16, 16), (8, 5, 16), (301, 80, 112), (139, 1024, 64)]
)
def test_linear(dtype, rows, n_in, n_out):
    layer, x = Linear(n_in, n_out), leaf(1, rows, n_in, dtype=dtype)
    with torch.autocast("cpu", enabled=dtype == torch.bfloat16):
        fast = layer(x)
    plain = F.linear(x.double(), layer.weight.double(), layer.bias.double())
    assert_same(fast, plain, [x, *layer.parameters()])


@pytest.mark.parametrize("width", [48, 5])
def test_gelu_dropout(dtype, width):
    x = (3 * torch.randn(2, 50, width)).to(dtype).requires_grad_()
    mask = (seeded(gelu_dropout, torch.ones_like(x), 0.25) != 0).double() / 0.75
    assert_same(seeded(gelu_dropout, x, 0.25), F.gelu(x.double()) * mask, [x])


@pytest.mark.parametrize("width", [48, 5])
def test_add_dropout_keeps_the_residuals_type(dtype, width):
    x, y = leaf(2, 50, width, dtype=torch.float32), leaf(2, 50, width, dtype=dtype)
    mask = (seeded(add_dropout, None, torch.ones_like(y), 0.5) != 0).double() / 0.5
    fast = seeded(add_dropout, x, y, 0.5)
    assert fast.dtype == torch.float32
    torch.testing.assert_close(fast, (x + y * mask).float())
    assert_same(seeded(add_dropout, x.to(dtype), y, 0.5), x + y * mask, [x, y])


def test_dropout_is_independent_between_columns_and_calls(dtype):
    ones = torch.ones(20_000, 32, dtype=dtype)
    if not has_kernels(ones):
        pytest.skip("this processor has no bfloat16")
    kept = torch.cat([add_dropout(None, ones, 0.1) != 0 for _ in range(2)], dim=1).double()
    assert (kept.mean(dim=0) - 0.9).abs().max() < 0.009
    assert (kept.T.corrcoef() - torch.eye(64)).abs().max() < 0.032


@pytest.mark.parametrize(("width", "skip"), [(32, 0), (32, 11), (5, 11)])
def test_running_mean(dtype, width, skip):
    x = leaf(2, 30, width, dtype=dtype)
    plain = torch.stack([x[:, : step + 1].double().mean(dim=1) for step in range(skip, 30)], dim=1)
    assert_same(running_mean(x, skip), plain, [x])
