import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from tests.apply.made import noise, wave
from timesurl.apply.steps import calendar_periods, steps_after
from timesurl.data.files.reading import read_frame
from timesurl.methods.forecasting.adjusted import AdjustedChannel
from timesurl.methods.forecasting.smoothing import Smoothing, _ets
from timesurl.methods.series.autoregression import Autoregression
from timesurl.methods.series.periods import find_periods
from timesurl.methods.series.regression import FOLDS, PENALTIES, fit_ridge
from timesurl.methods.series.seasons import fit_seasons

T = np.arange(900)


@pytest.mark.parametrize(
    ("y", "calendar", "periods"),
    [
        (wave(900) + 0.01 * T, [24, 168], [24]),
        (wave(900) * (T // 24 % 7 < 5), [24, 168], [24, 168]),
        (wave(900, 17), [24, 168], [17]),
        (wave(900, 24.84), [24, 168], [24.84]),
        (3.0 * (T % 50 == 0), [], [50]),
        (wave(900, 31.4), [], [31.4]),
        (0 * T, [], []),
    ],
)
def test_periods_come_from_the_calendar_and_from_the_data(y, calendar, periods):
    found = find_periods(y + 0.1 * noise(900), calendar)
    assert found == pytest.approx(periods, abs=0.02)


def test_a_random_walk_seldom_gets_a_season():
    assert sum(bool(find_periods(noise(200, seed).cumsum(), [12])) for seed in range(40)) <= 5


def test_a_profile_is_found_beside_a_trend_and_a_gap_and_keeps_its_phase():
    y = 5 * wave(900) + 0.3 * T + 0.1 * noise(900)
    y[300:420] = np.nan
    assert fit_seasons(y[7:], 7, [24])(T + 2400) == pytest.approx(5 * wave(900), abs=0.1)


@pytest.mark.parametrize(
    ("frequency", "periods"),
    [
        ("15min", [4, 96, 672]),
        ("D", [7]),
        ("B", [5]),
        ("MS", [12]),
        ("ME", [12]),
        ("QS", [4]),
        ("SMS", [2, 24]),
        ("YS", []),
    ],
)
def test_a_grid_counts_its_steps_and_suggests_its_seasons(frequency, periods):
    times = pd.date_range("2001-01-01", periods=60, freq=frequency, tz="Europe/Paris")
    step = read_frame(pd.Series(1.0, times)).step
    assert steps_after(times[10], times[::7], step).tolist() == list(range(-10, 50, 7))
    assert calendar_periods(step)[: len(periods) or None] == periods


def test_the_ridge_is_scikit_learns_at_the_penalty_that_validates_best():
    X = noise(400).reshape(40, 10)
    y, folds = X[:, 0] + 2 * noise(40, 1), np.arange(40) * FOLDS // 40
    ridges = [Ridge(alpha, fit_intercept=False) for alpha in PENALTIES * np.square(X).sum() / 10]
    held_out = [
        np.concatenate(
            [one.fit(X[folds != at], y[folds != at]).predict(X[folds == at]) for at in range(FOLDS)]
        )
        for one in ridges
    ]
    best = np.argmin([np.square(one - y).sum() for one in held_out])
    weights, predicted = fit_ridge(X, y)
    assert weights == pytest.approx(ridges[best].fit(X, y).coef_) and predicted == pytest.approx(
        held_out[best]
    )


def test_smoothing_from_many_origins_is_statsmodels_forecast_from_each():
    z, model = noise(60).cumsum() + 3 * wave(60, 4), Smoothing(True, 4, np.array([0.5, 0.1, 0.2, 0.9]))
    literal = [_ets(z[: origin + 1], True, 4).smooth(model.params).forecast(9) for origin in (30, 59)]
    channel = AdjustedChannel(z, z, 0, np.empty((60, 0)))
    assert model.paths(channel, np.array([30, 59]), 9, np.empty((2, 9, 0))) == pytest.approx(
        np.array(literal)
    )


def test_autoregression_from_many_origins_is_its_formula_step_by_step():
    z, x = noise(80), noise(80, 1)[:, None]
    model = Autoregression(
        np.array([1, 3]), np.array([0.5, -0.2]), 0.1, np.array([0, 2]), np.array([0, 0]), np.array([0.3, 0.4])
    )
    course = list(z[:41])
    for t in range(41, 46):
        course.append(0.1 + 0.5 * course[t - 1] - 0.2 * course[t - 3] + 0.3 * x[t, 0] + 0.4 * x[t - 2, 0])
    assert model.paths(z, np.array([40]), 5, x, x[None, 41:46])[0] == pytest.approx(course[41:])
