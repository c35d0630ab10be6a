import numpy as np
import pytest

from baselines.seasonal import SeasonalNaive, best_period
from timesurl.tasks.causal import past_windows


def test_it_repeats_the_last_season_and_bridges_a_gap():
    x = np.arange(20.0)[:, None]
    x[17] = np.nan
    model = SeasonalNaive(3).fit(x[:10], x[10:15], horizon=7, n_targets=1)
    forecast = model.forecast(past_windows(x, model.lookback_)[-1:], np.zeros((1, 7, 0)))
    assert forecast[0, :, 0].tolist() == [16, 18, 19, 16, 18, 19, 16]


@pytest.mark.parametrize("period", [2, 7, 24])
def test_the_period_is_found_under_a_trend(period):
    generator = np.random.default_rng(period)
    x = np.resize(np.sin(2 * np.pi * (np.arange(period) / period + 0.1)), 300) + np.arange(300) / 100
    assert best_period((x + generator.normal(0, 0.05, 300))[:, None]) == period


@pytest.mark.parametrize("length", [1, 2, 100])
def test_a_series_without_a_season_has_period_one(length):
    assert best_period(np.arange(float(length))[:, None]) == 1
