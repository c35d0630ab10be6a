import numpy as np
import pytest

from baselines.seasonal import SeasonalNaive
from timesurl.tasks.causal import past_windows
from timesurl.tasks.clock import Clock


def test_it_repeats_the_last_season_and_bridges_a_gap():
    x = np.arange(20.0)[:, None]
    x[17] = np.nan
    model = SeasonalNaive(3).fit(x[:10], x[10:15], horizon=7, n_targets=1)
    forecast = model.forecast(past_windows(x, model.lookback_)[-1:], np.zeros((1, 7, 0)))
    assert forecast[0, :, 0].tolist() == [16, 18, 19, 16, 18, 19, 16]


def found_periods(x, calendar=()):
    model = SeasonalNaive().fit(x, x[:0], horizon=1, n_targets=x.shape[1], clock=Clock(0, list(calendar)))
    return model.periods_


def test_the_steps_before_the_series_hold_its_first_value():
    x = np.array([[5.0], [6.0]])
    model = SeasonalNaive(4).fit(x, x, horizon=4, n_targets=1)
    forecast = model.forecast(past_windows(x, model.lookback_)[-1:], np.zeros((1, 4, 0)))
    assert forecast[0, :, 0].tolist() == [5, 5, 5, 6]


def test_each_targets_period_is_found_under_a_trend():
    steps, periods = np.arange(300)[:, None], np.array([2, 7, 24])
    x = np.sin(2 * np.pi * (steps / periods + 0.1)) + steps / 100
    assert found_periods(x + np.random.default_rng(0).normal(0, 0.05, x.shape)) == periods.tolist()


def test_a_week_is_repeated_only_if_it_is_nearer_than_the_day():
    hours = np.arange(2000)
    usual = 10 * np.sin(hours * np.pi / 12) + 5 * (hours % 168 >= 120)
    wander = np.random.default_rng(0).normal(size=2000).cumsum()
    x = np.column_stack([usual + 0.02 * wander, usual + 0.5 * wander])
    assert found_periods(x, [24, 168]) == [168, 24]


@pytest.mark.parametrize("length", [1, 2, 100])
def test_a_series_without_a_season_has_period_one(length):
    assert found_periods(np.arange(float(length))[:, None]) == [1]
