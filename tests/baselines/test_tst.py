import numpy as np
import pytest
import torch
from torch import nn

from baselines.tst import TST, Layer, geometric_mask


def test_mask_is_the_papers_markov_chain_in_each_channel():
    torch.manual_seed(0)
    mask = geometric_mask(torch.empty(2000, 100, 2), share=0.15, mean_length=3)
    now, following = mask[:, :-1], mask[:, 1:]
    assert mask.float().mean() == pytest.approx(0.15, abs=0.005)
    assert mask[:, 0].float().mean() == pytest.approx(0.15, abs=0.02)
    assert (~following[now]).float().mean() == pytest.approx(1 / 3, abs=0.01)
    assert following[~now].float().mean() == pytest.approx(0.15 / 0.85 / 3, abs=0.002)
    assert mask.all(dim=2).float().mean() == pytest.approx(0.15**2, abs=0.003)


@pytest.mark.parametrize("training", [True, False])
def test_layer_equals_torchs_attention_with_batch_norm(training):
    torch.manual_seed(0)
    layer, attention = (
        Layer(16, 4, 8, rate=0.0).train(training),
        nn.MultiheadAttention(16, 4, batch_first=True),
    )
    attention.in_proj_weight, attention.in_proj_bias = layer.packed.weight, layer.packed.bias
    attention.out_proj = layer.joined
    x, barred = torch.randn(3, 7, 16), torch.zeros(3, 7)
    barred[0, 4:] = -torch.inf
    y = layer.norms[0]((x + attention(x, x, x, key_padding_mask=barred)[0]).mT).mT
    y = layer.norms[1]((y + layer.down(nn.functional.gelu(layer.up(y)))).mT).mT
    torch.testing.assert_close(layer(x, barred == 0), y)


def test_long_series_are_subsampled():
    X = np.random.default_rng(0).normal(size=(3, 25, 1))
    model = TST(1, depth=1, max_length=10, device="cpu").fit(X)
    changed = X.copy()
    changed[:, 1::3] = changed[:, 2::3] = 9
    np.testing.assert_array_equal(model.transform(changed), model.transform(X))


def test_hidden_values_are_restored_from_context_and_never_seen():
    noise = np.random.default_rng(0).normal(size=(32, 8, 1))
    smooth, rough = (
        np.mean(TST(40, depth=1, device="cpu").fit(X).curves_["loss"][-15:])
        for X in (noise[:, :1].repeat(8, axis=1), noise)
    )
    assert smooth < 0.4 and rough > 0.7


def test_a_batch_with_nothing_hidden_has_no_loss():
    X = np.random.default_rng(0).normal(size=(3, 8, 1))
    assert TST(1, depth=1, mask_share=0, device="cpu").fit(X).curves_["loss"] == [0]
