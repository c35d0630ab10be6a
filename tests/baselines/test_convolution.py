from unittest.mock import patch

import pytest
import torch
import torch.nn.functional as F

from baselines import convolution
from baselines.convolution import Layer, convolve, pooled_sum, whole_spans
from baselines.infots import InfoTS
from baselines.pooled_encoder import encode_spans
from baselines.tloss import TLoss
from baselines.tnc import TNC
from baselines.tstcc import TSTCC
from timesurl.model import trainer
from timesurl.model.encoder import DilatedEncoder
from timesurl.snapshots import resumable

# The kernels take no float64, so that type runs the plain path, as a GPU does.
DTYPES = [torch.float32, torch.bfloat16, torch.float64]


@pytest.fixture(autouse=True)
def seed(monkeypatch):
    monkeypatch.setattr(convolution, "SPARSE_FROM", 0)
    torch.manual_seed(0)


def random_term(shape, n_out, dtype, shifts=(0,), **options):
    x = torch.randn(shape).to(dtype)
    weight = (torch.randn(len(shifts), shape[2], n_out) / shape[2] ** 0.5).to(dtype)
    weight, bias = (one.to(torch.promote_types(dtype, torch.float32)) for one in (weight, torch.randn(n_out)))
    return x.requires_grad_(), Layer(weight.requires_grad_(), bias.requires_grad_(), shifts, **options)


def literal(x, layer):
    x = F.gelu(x.double()) if layer.gelu else x.double()
    taps = list(zip(layer.weight.double(), layer.shifts, strict=True))
    steps = [sum(x[t + shift] @ tap for tap, shift in taps if 0 <= t + shift < len(x)) for t in range(len(x))]
    out = torch.stack(steps) + layer.bias
    return F.leaky_relu(out) if layer.leaky else out


def assert_same(fast, slow, leaves, tolerance):
    """Values and gradients, each to a share of its norm."""
    direction = torch.randn(fast.shape)
    results = [[out, *torch.autograd.grad(out, leaves, direction.to(out.dtype))] for out in (fast, slow)]
    for ours, expected in zip(*results, strict=True):
        assert (ours.double() - expected).norm() <= tolerance * expected.double().norm()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("options", [{}, {"gelu": True}, {"leaky": True}])
@pytest.mark.parametrize(
    ("shape", "n_out", "shifts"),
    [
        ((1, 9, 1), 3, (-1, 0, 1)),
        ((43, 5, 21), 70, (-32, 0, 32)),
        ((67, 3, 40), 17, (0, -40, -80)),
        ((9, 1, 3), 32, range(-4, 4)),
        ((9, 15, 35), 6, (-16, 0, 16)),
    ],
)
def test_convolution_equals_a_loop_over_steps(shape, n_out, shifts, options, dtype):
    x, layer = random_term(shape, n_out, dtype, shifts, **options)
    if n_out % 2:  # as torch's layers keep their weights
        layer = layer._replace(weight=layer.weight.mT.contiguous().mT)
    residual = torch.randn(*shape[:2], n_out).to(dtype).requires_grad_()
    results = convolve(x, layer, residual), literal(x, layer) + residual
    assert_same(*results, [x, *layer[:2], residual], 0.02 if dtype == torch.bfloat16 else 1e-5)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("options", [{"gelu": True}, {"leaky": True}])
def test_pooling_equals_the_maxima_of_every_step(options, dtype):
    main, skip = (
        random_term((20, 4, 19), 37, dtype, (-8, 0, 8), **options),
        random_term((20, 4, 5), 37, dtype),
    )
    spans = torch.tensor([[0, 0, 20], [0, 3, 4], [2, 19, 1], [3, 0, 9], [3, 9, 11]])
    out = literal(*main) + literal(*skip)
    slow = torch.stack([out[start : start + length, series].amax(0) for series, start, length in spans])
    leaves = [main[0], *main[1][:2], skip[0], *skip[1][:2]]
    # Rounding to bfloat16 changes the winner of a few close races.
    assert_same(pooled_sum(main, skip, spans), slow, leaves, 0.15 if dtype == torch.bfloat16 else 1e-5)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("sign", [1, -1])
def test_each_span_drops_its_own_cells_and_their_gradient(sign, dtype):
    x, layer = random_term((8, 1, 1), 64, dtype)
    layer.weight.data.zero_()
    layer.bias.data.fill_(sign)
    out = pooled_sum((x, layer), (x, layer), whole_spans(torch.zeros(200, dtype=torch.long), 2), 0.5)
    assert set(out.unique().tolist()) == {0, 4 * sign}
    # 0 wins over positive cells if both are dropped, and over negative ones if either is.
    assert (out == 0).float().mean().item() == pytest.approx(0.25 if sign > 0 else 0.75, abs=0.015)
    assert len(out.unique(dim=0)) == len(out)
    torch.testing.assert_close(
        torch.autograd.grad(out.sum(), layer.bias)[0], out.sum(0) * sign, rtol=0.02, atol=0
    )


def test_pooling_passes_on_a_step_that_is_not_finite():
    x, layer = random_term((5, 2, 3), 4, torch.float32)
    x.data[2, 1] = torch.nan
    out = pooled_sum((x, layer), (x, layer), whole_spans(torch.arange(2), 5))
    assert out[0].isfinite().all() and out[1].isnan().all()


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize("length", [2, 9, 21])
def test_encoding_spans_equals_pooling_the_encoders_steps(length, frozen, monkeypatch):
    monkeypatch.setattr(convolution, "TILE_STEPS", 2 * length)
    encoder = DilatedEncoder(2, width=6, depth=4, out=10).eval().requires_grad_(not frozen)
    x, keep = torch.randn(5, length, 2), torch.rand(5, length) < 0.7
    x[1, 0], x[2, 1, 0] = torch.nan, torch.nan
    spans = torch.tensor([span for i in range(5) for span in ([i, 0, length], [i, 1, length // 2])])
    steps = encoder(x.requires_grad_(), keep)
    slow = torch.stack([steps[series, start : start + size].amax(0) for series, start, size in spans])
    assert_same(
        encode_spans(encoder, x, keep, spans), slow, [x, *([] if frozen else encoder.parameters())], 1e-4
    )


@pytest.mark.parametrize("method", [InfoTS, TLoss, TNC, TSTCC])
def test_a_training_on_the_kernels_resumes_exactly(method, tmp_path):
    X, write = torch.randn(4, 24, 2).numpy(), trainer.write_checkpoint

    def write_and_stop(*args):
        write(*args)
        raise InterruptedError

    stopping = patch.object(trainer, "write_checkpoint", write_and_stop)
    with pytest.raises(InterruptedError), stopping, resumable(tmp_path / "fit", every_seconds=0):
        method(3, device="cpu").fit(X)
    with resumable(tmp_path / "fit"):
        resumed = method(3, device="cpu").fit(X)
    assert (resumed.transform(X) == method(3, device="cpu").fit(X).transform(X)).all()
