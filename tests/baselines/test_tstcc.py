from copy import deepcopy

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from baselines.tstcc import TSTCC, Predictor, run_time_major, shuffle_segments


def test_shuffle_moves_whole_segments_of_all_channels_together():
    torch.manual_seed(0)
    x = (torch.arange(40.0)[:, None] + torch.tensor([0, 100])).expand(500, -1, -1)
    shuffled = shuffle_segments(x, 8)
    assert torch.equal(shuffled.sort(dim=1).values, x)
    assert torch.equal(shuffled[:, :, 1], shuffled[:, :, 0] + 100)
    pieces = 1 + (shuffled[:, :, 0].diff() != 1).sum(dim=1)
    assert pieces.unique().tolist() == list(range(1, 9))


@pytest.mark.parametrize(("kernel", "length"), [(8, 2), (8, 21), (5, 20)])
def test_time_major_pass_equals_the_networks_own(kernel, length):
    X = np.random.default_rng(0).normal(size=(5, length, 3))
    network = TSTCC(0, kernel=kernel, dropout=0, device="cpu").fit(X).network_.train()
    x, twin = torch.tensor(X).float(), deepcopy(network)
    fast, slow = run_time_major(network, x.transpose(0, 1)).permute(1, 2, 0), twin(x.mT)
    direction = torch.randn(slow.shape, generator=torch.Generator().manual_seed(0))
    results = (
        [out, *one.buffers(), *torch.autograd.grad(out, list(one.parameters()), direction)]
        for out, one in ((fast, network), (slow, twin))
    )
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-3)


def literal_context(predictor, past):
    """Every layer on every token of one view's past, (time, series, features)."""
    x = torch.cat(
        [predictor.token.expand(past.shape[1], -1, -1), predictor.embedding(past.transpose(0, 1))], 1
    )
    for layer in predictor.layers:
        queries, keys, values = (
            layer.packed(layer.norms[0](x)).unflatten(2, (3, 4, -1)).permute(2, 0, 3, 1, 4)
        )
        mixed = (queries @ keys.mT / x.shape[2] ** 0.5).softmax(dim=3) @ values
        x = x + layer.joined(mixed.transpose(1, 2).flatten(2))
        x = x + layer.narrow(layer.widen(layer.norms[1](x)).relu())
    return x[:, 0]


@pytest.mark.parametrize(("length", "horizon"), [(3, 2), (30, 6)])
def test_each_views_past_predicts_the_other_views_next_steps(length, horizon):
    torch.manual_seed(0)
    predictor = Predictor(features=8, width=100, steps_ahead=6).eval()
    views = torch.randn(2, length, 5, 8, requires_grad=True)
    with torch.random.fork_rng():
        nows = 1 + torch.randint(length - horizon, (2,))
    fast, units, terms, contexts = predictor(views.unbind()), F.normalize(views, dim=3), [], []
    for source, target, now in zip(units, units.flip(0), nows, strict=True):
        contexts.append(literal_context(predictor, source[:now]))
        predictions = predictor.ahead(contexts[-1]).split(8, dim=1)
        terms += [(target[now + k] @ predictions[k].T).log_softmax(dim=1).trace() for k in range(horizon)]
    slow = -sum(terms) / (5 * horizon), predictor.projection(torch.cat(contexts))
    torch.testing.assert_close(fast, slow, rtol=1e-4, atol=1e-4)
    leaves = [views, *predictor.parameters()]
    grads = (
        torch.autograd.grad(loss + projected.square().mean(), leaves) for loss, projected in (fast, slow)
    )
    torch.testing.assert_close(*grads, rtol=1e-3, atol=1e-4)


def test_training_lowers_both_losses():
    X = np.random.default_rng(0).normal(size=(8, 1, 6)).repeat(16, axis=1)
    curves = TSTCC(20, learning_rate=1e-3, device="cpu").fit(X).curves_
    for name in ("temporal", "contextual"):
        assert np.mean(curves[name][-5:]) < 0.8 * curves[name][0]
