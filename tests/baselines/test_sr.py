import numpy as np
import pandas as pd
import pytest

from baselines.sr import SpectralResidual


def literal(window):
    """The score of the window's last point."""
    slope = np.mean([(window[-2] - window[-2 - lag]) / lag for lag in range(1, 6)])
    spectrum = np.fft.fft(np.r_[window, [window[-6] + 5 * slope] * 5])
    log = np.log(np.abs(spectrum))
    residual = log - pd.Series(log).rolling(3, min_periods=1).mean().to_numpy()
    saliency = np.abs(np.fft.ifft(np.exp(residual + 1j * np.angle(spectrum))))[: len(window)]
    return saliency[-1] / saliency[-40:].mean() - 1


@pytest.mark.parametrize(("window", "length"), [(20, 20), (65, 65), (1440, 1440), (5000, 1501)])
def test_scores_equal_one_transform_per_trailing_window(window, length):
    x = np.random.default_rng(0).normal(size=1600)
    scores = SpectralResidual(window).fit(x[:1500]).score(x[1500:])
    np.testing.assert_allclose(
        scores, [literal(x[end - length : end]) for end in range(1501, 1601)], atol=1e-9
    )


def test_finds_a_spike_within_the_range_of_a_wave():
    x = np.sin(np.arange(2000) * np.pi / 48) + 0.1 * np.random.default_rng(0).normal(size=2000)
    x[1800] += 1.8  # in a trough
    model = SpectralResidual().fit(x[:1500])
    scores = model.score(x[1500:])
    assert scores[300] > max(model.threshold_, *scores[:300])
    assert np.mean(scores > model.threshold_) < 0.02


@pytest.mark.parametrize("level", [0.0, 3.0, np.nan])
def test_a_flat_series_scores_zero(level):
    scores = SpectralResidual().fit(np.full(100, level)).score(np.array([level, np.nan, level]))
    np.testing.assert_allclose(scores, 0, atol=1e-6)
