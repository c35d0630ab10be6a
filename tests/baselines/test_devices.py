"""No torch method mixes tensors across devices. The GPU is pretended, so this runs anywhere."""

import re
from unittest.mock import patch

import numpy as np
import pytest
import torch
from torch import nn

from baselines import forecaster
from baselines.blocks import max_over_time
from tests.baselines.pretend_cuda import DeviceError, pretend_cuda
from tests.baselines.recording import Recording
from tests.baselines.test_contract import NAMES as ALL_NAMES
from tests.baselines.test_contract import create
from timesurl import TimesURL, TimesURLPlus
from timesurl.model import losses, trainer
from timesurl.snapshots import resumable
from timesurl.tasks.causal import causal_chunks, past_windows

# Those in `timesurl.methods` only hand the device on to one of the others.
NAMES = [
    name
    for name in ALL_NAMES
    if "device" in create(name).get_params() and not create(name).__module__.startswith("timesurl.methods")
] + ["both"]

SERIES = np.random.default_rng(0).normal(size=(600, 3)).astype(np.float32)
SERIES[[5, 6, 70], :2] = np.nan
COLLECTION = SERIES[:180].reshape(6, 30, 3).copy()
COLLECTION[1, -4:] = np.nan


# What `torch.use_deterministic_algorithms` lists as having no deterministic algorithm on CUDA. Of the two
# forms of NLLLoss, only that for images is meant.
NOT_REPEATABLE = re.compile(
    r"(avg_pool3d|adaptive_(avg|max)_pool\dd|fractional_max_pool\dd|upsample_\w*(linear|cubic)\dd"
    r"|reflection_pad\dd|grid_sampler_\dd|ctc_loss|embedding_bag\w*)_backward"
    r"|max_unpool|nll_loss2d|\.put_?\.|histc|bincount|median\.dim|scatter_reduce"
)


class Cut(Exception):
    pass


def fit(name):
    model = TimesURLPlus(2, objective=name) if name == "both" else create(name)
    model.set_params(device="cuda")
    if name == "cost":  # its weights grow with the length, its work with the kernels
        model.set_params(batch_size=4, max_length=12, n_kernels=3)
    if hasattr(model, "transform"):
        return model.fit(COLLECTION)
    if hasattr(model, "forecast"):  # so few windows that each step ends an epoch, and is validated
        return model.fit(SERIES[:30], SERIES[30:42], horizon=6, n_targets=2)
    return model.fit(np.nan_to_num(SERIES[:560, 0]), np.arange(560) % 100 == 0)


def outputs(model):
    if hasattr(model, "forecast"):
        return [model.forecast(past_windows(SERIES, model.lookback_)[[3, 80]], COLLECTION[4:, :6, 2:])]
    if not hasattr(model, "transform"):
        return [model.score(SERIES[560:, 0])]
    found = [model.transform(COLLECTION)]
    if hasattr(model, "encode"):
        found += [model.encode(COLLECTION), *causal_chunks(model, SERIES[:8], mask_last=True)]
    if getattr(model, "objective", "") == "both":
        found += [model.restore(COLLECTION), *model.look_ahead(COLLECTION, 2)]
    if hasattr(model, "impute"):
        found.append(model.impute(COLLECTION))
    return found


@pytest.mark.parametrize("name", NAMES)
def test_method_trains_infers_and_resumes_on_the_device(name, tmp_path, monkeypatch):
    monkeypatch.setattr(forecaster, "STEPS_PER_BATCH", 0)  # a forecast fills its batch with repeats
    write = trainer.write_checkpoint

    def write_and_stop(*args):
        write(*args)
        raise Cut

    with pretend_cuda():
        with Recording() as recording:
            model = fit(name)
        assert not list(filter(NOT_REPEATABLE.search, recording.operations))
        assert all(weight.is_cuda for weight in model.network_.state_dict().values())
        expected = outputs(model)
        assert all(np.isfinite(values).all() for values in expected)
        if model.n_steps:
            stopping = patch.object(trainer, "write_checkpoint", write_and_stop)
            with pytest.raises(Cut), stopping, resumable(tmp_path / "fit", every_seconds=0):
                fit(name)
            with resumable(tmp_path / "fit"):
                np.testing.assert_equal(outputs(fit(name)), expected)
        if hasattr(model, "save"):
            model.save(tmp_path / "model")
            np.testing.assert_equal(outputs(type(model).load(tmp_path / "model", "cuda")), expected)
            on_cpu = type(model).load(tmp_path / "model", "cpu")
            np.testing.assert_allclose(on_cpu.transform(COLLECTION), expected[0], atol=1e-2)


def test_the_cpus_maximum_over_time_would_not_repeat_on_the_device():
    z = torch.randn(2, 5, 3).round().requires_grad_()  # with ties
    with Recording() as recording:
        expected = torch.autograd.grad(max_over_time(z).sum(), z)
    assert any(map(NOT_REPEATABLE.search, recording.operations))
    with pretend_cuda():
        z = z.to("cuda")
        found = torch.autograd.grad(max_over_time(z).sum(), z)
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize(("device", "before", "during"), [("cuda", 0, 1), ("cuda", 2, 2), ("cpu", 0, 0)])
def test_deterministic_algorithms_last_as_long_as_a_fit_on_the_device(device, before, during, request):
    class Failing(TimesURL):
        def augment(self, x):
            raise Cut(torch.get_deterministic_debug_mode())

    request.addfinalizer(lambda: torch.set_deterministic_debug_mode(0))
    torch.set_deterministic_debug_mode(before)
    with pretend_cuda(), pytest.raises(Cut, match=str(during)):
        Failing(1, device=device).fit(COLLECTION)
    assert torch.get_deterministic_debug_mode() == before


class Doubled(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return 2 * x

    @staticmethod
    def backward(ctx, grad):
        return grad * torch.full(grad.shape, 2.0)


FAULTS = {
    "sum": lambda x: x + torch.ones(3),
    "view": lambda x: x[1:].detach().T @ torch.ones(2),
    "number on the device": lambda x: torch.ones(3) * x.sum(),
    "running total": lambda x: torch.zeros(()).add_(x.sum()),
    "stack": lambda x: torch.stack([x.sum(), torch.tensor(0.0)]),
    "layer": lambda x: nn.Linear(3, 1)(x),
    "gather": lambda x: x.gather(0, torch.zeros(1, 3, dtype=torch.long)),
    "index": lambda x: torch.ones(3)[x.argmax(dim=0)],
    "indexed assignment": lambda x: x.__setitem__(torch.tensor([0]), torch.ones(1, 3)),
    "numpy": lambda x: x.numpy(),
    "asarray": np.asarray,
    "generator": lambda x: torch.rand(3, device=x.device, generator=torch.Generator()),
    "CPU kernel": lambda x: torch.ops.mkldnn._linear_pointwise(x, x, None, "none", [], ""),
    "backward": lambda x: Doubled.apply(x.requires_grad_()).sum().backward(),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_pretended_device_refuses_what_cuda_does(fault):
    with pretend_cuda(), pytest.raises(DeviceError):
        FAULTS[fault](torch.ones(3, 3, device="cuda"))


def test_the_pretended_device_allows_what_cuda_does():
    with pretend_cuda():
        host = torch.ones(3, 3)
        x = host.to("cuda")
        x[0] = host[0]
        results = [x * host.sum(), x[torch.tensor([1])], x.copy_(host), nn.Linear(3, 1).to(x.device)(x)]
        assert all(result.is_cuda and not result.is_cpu for result in results)
        assert host.is_cpu and x.cpu().numpy().sum() == 9


def test_a_fault_planted_in_a_method_is_caught(monkeypatch):
    monkeypatch.setattr(losses, "random_partners", lambda n, device: torch.randperm(n))
    with pretend_cuda(), pytest.raises(DeviceError):
        fit("timesurl")
