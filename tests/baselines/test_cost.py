import numpy as np
import pytest
import torch
import torch.nn.functional as F

from baselines.blocks import paired_contrast
from baselines.cost import CoST, MomentumContrast, Network, Season, Trend, augment, seasonal_loss


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def test_trend_is_the_mean_of_causal_convolutions():
    trend, hidden = Trend(4, 3, length=11, n_kernels=5), torch.randn(11, 2, 4)
    parts = [
        F.conv1d(hidden.permute(1, 2, 0), weight.permute(2, 1, 0), bias, padding=len(weight) - 1)[:, :, :11]
        for weight, bias in zip(trend.weights, trend.bias, strict=True)
    ]
    expected = torch.stack(parts).mean(dim=0).permute(2, 0, 1)
    torch.testing.assert_close(trend(hidden), expected)
    torch.testing.assert_close(torch.stack([trend.last(hidden[: t + 1]) for t in range(11)]), expected)


@pytest.mark.parametrize("length", [10, 11])
def test_season_and_its_loss_equal_their_complex_forms(length):
    season, hidden = Season(4, 3, length), torch.randn(length, 6, 4)
    weight, bias = (torch.complex(*part.chunk(2, dim=2)) for part in (season.weight, season.bias))
    expected = torch.fft.irfft(torch.fft.rfft(hidden, dim=0) @ weight + bias, length, dim=0)
    torch.testing.assert_close(season(hidden), expected)
    spectrum = torch.fft.rfft(F.normalize(expected, dim=2), dim=0)
    loss = (paired_contrast(spectrum.abs()) + paired_contrast(spectrum.angle())) / 2
    torch.testing.assert_close(seasonal_loss(expected), loss, rtol=1e-4, atol=1e-4)


def test_momentum_contrast_equals_whole_passes_and_moves_key_and_queue():
    network = Network(2, length=12, n_kernels=3, width=8)
    contrast = MomentumContrast(network, queue_size=5, momentum=0.9, temperature=0.07)
    contrast.key.trend.bias += 1
    first, second, queue = torch.randn(3, 12, 2), torch.randn(3, 12, 2), contrast.queue
    loss = contrast(network.hidden(first)[:8], second)
    torch.testing.assert_close(contrast.key.trend.bias, network.trend.bias + 0.9)
    query, key = (
        F.normalize(side.head(side.trend(side.backbone(view).transpose(0, 1))[7]))
        for side, view in ((contrast.query, first), (contrast.key, second))
    )
    positive, negatives = ((query * key).sum(dim=1) / 0.07).exp(), (query @ queue.T / 0.07).exp().sum(dim=1)
    torch.testing.assert_close(loss, -(positive / (positive + negatives)).log().mean())
    torch.testing.assert_close(contrast.queue, torch.cat([key, queue[:2]]))


def test_each_augmentation_applies_to_half_the_series():
    views = augment(torch.ones(4000, 5, 1), 0.5)
    assert (views.std(dim=1) > 1e-4).float().mean() == pytest.approx(1 / 2, abs=0.03)
    assert (views == 1).all(dim=1).float().mean() == pytest.approx(1 / 8, abs=0.02)


@pytest.mark.parametrize("length", [8, 9])
def test_causal_vectors_equal_window_by_window_encoding(length):
    X = np.random.default_rng(0).normal(size=(2, 20, 2))
    X[0, 5], X[1, 7, 0] = np.nan, np.nan
    model = CoST(1, 4, max_length=length, device="cpu").fit(X)
    for context, mask_last in [(length - 1, False), (3, True), (12, False)]:
        padded = np.pad(X, ((0, 0), (context, 0), (0, 0)), constant_values=np.nan)
        windows = np.stack([series[t : t + context + 1] for series in padded for t in range(20)])
        if mask_last:
            windows[:, -1] = np.nan
        expected = model.encode(windows)[:, -1].reshape(2, 20, -1)
        np.testing.assert_allclose(model.encode_causal(X, context, mask_last), expected, atol=1e-5)
