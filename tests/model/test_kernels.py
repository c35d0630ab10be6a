"""The kernels that train the encoder equal plain torch in float64, which `test_recipe.py` checks."""

import copy
import subprocess
import sys
from unittest.mock import patch

import numpy as np
import pytest
import torch

from tests.model import literal
from timesurl import TimesURL, TimesURLPlus
from timesurl.model import losses
from timesurl.model.encoder import Crop, DilatedEncoder
from timesurl.model.kernels import has_products

TOLERANCES = {torch.float32: 1e-5, torch.bfloat16: 0.02}


@pytest.fixture(params=TOLERANCES, ids=str)
def dtype(request):
    if not has_products(torch.empty(8, 16, dtype=request.param), 16):
        pytest.skip("this processor does not train in the kernels")
    torch.manual_seed(0)
    return request.param


def assert_near(found, expected, dtype):
    for one, other in zip(found, expected, strict=True):
        assert (one.double() - other).norm() <= TOLERANCES[dtype] * other.norm()


@pytest.mark.parametrize(
    ("left", "right", "overlap", "depth"),
    [(3, 3, 3, 4), (9, 5, 3, 10), (32, 33, 30, 6), (70, 9, 2, 3), (60, 75, 50, 5), (40, 36, 3, 5)],
)
def test_encoder(left, right, overlap, depth, dtype):
    encoder = DilatedEncoder(2, width=16, depth=depth, out=24).eval()
    plain, encoder.dtype = copy.deepcopy(encoder).double(), dtype
    views = [(torch.randn(3, left, 2), left - overlap), (torch.randn(3, right, 2), 0)]
    crops = [Crop(x, torch.rand(x.shape[:2]) > 0.5, start) for x, start in views]
    with patch.object(encoder, "_packed", side_effect=AssertionError):
        fast = encoder.encode_crops(crops, overlap).transpose(0, 1)
    slow = torch.cat([literal.encode(plain, x.double(), keep)[:, at:][:, :overlap] for x, keep, at in crops])
    direction = torch.randn_like(fast)
    found = torch.autograd.grad(fast, [*encoder.parameters()], direction)
    expected = torch.autograd.grad(slow, [*plain.parameters()], direction.double())
    assert_near([fast, *found], [slow, *expected], dtype)


def loss_and_gradient(z, universums):
    loss, accuracy = losses.hierarchical_loss(z.requires_grad_(), universums)
    return [loss, *torch.autograd.grad(loss, z)], accuracy


@pytest.mark.parametrize("mixed", [False, True])
@pytest.mark.parametrize(("n_series", "n_steps"), [(1, 9), (2, 2), (3, 11), (8, 48), (2, 107), (53, 2)])
@pytest.mark.parametrize("scale", [0.25, 4])  # the larger one would overflow a softmax that is not shifted
def test_contrastive_loss(n_series, n_steps, mixed, scale, dtype):
    z = (scale * (torch.randn(n_steps, 1, n_series, 32) + 2 * torch.randn(n_steps, 2, n_series, 32))).to(
        dtype
    )
    z[1, :, :, :5] = z[0, :, :, :5]  # ties in the pooling
    universums = losses.draw_universums(n_steps, n_series, z.device, instance=mixed, temporal=mixed)
    expected, expected_accuracy = loss_and_gradient(z.double(), universums)
    found, accuracy = loss_and_gradient(z, universums)
    assert_near(found, expected, dtype if scale < 1 else torch.bfloat16)  # logits of 2,000 round coarsely
    assert accuracy == pytest.approx(float(expected_accuracy))


def test_partners_may_form_several_cycles(dtype):
    z, partner = torch.randn(1, 2, 7, 16).to(dtype), torch.tensor([4, 2, 1, 6, 5, 0, 3])
    universums = losses.Universums(losses.Universum(torch.tensor([0.3]), partner))
    assert_near(loss_and_gradient(z, universums)[0], loss_and_gradient(z.double(), universums)[0], dtype)


@pytest.mark.parametrize("fault", [torch.nan, torch.inf])
def test_a_vector_that_is_not_finite_shows_in_the_loss(fault, dtype):
    z = torch.randn(5, 2, 2, 16).to(dtype)
    z[4, 1, 1, 3] = fault
    assert not losses.hierarchical_loss(z, losses.Universums())[0].isfinite()


@pytest.mark.parametrize("model", [TimesURL(), TimesURLPlus(objective="hidden-cells")], ids=repr)
def test_a_fit_draws_and_learns_the_same_without_the_kernels(model):
    X = np.random.default_rng(0).normal(size=(4, 40, 2))
    model.set_params(n_steps=3, precision="float32", device="cpu")
    fast = model.fit(X).curves_
    with patch("torch.get_num_threads", return_value=2):
        torch.testing.assert_close(fast, model.fit(X).curves_, rtol=1e-4, atol=0)


def test_inference_and_a_fit_on_several_threads_load_no_numba():
    program = """
import sys, numpy, torch, timesurl
torch.set_num_threads(2)
X = numpy.arange(40.0).reshape(4, 10)
model = timesurl.TimesURL(1, device="cpu").fit(X)
torch.set_num_threads(1)
model.transform(X), model.encode_causal(X)
print("numba" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
