import doctest
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from tests.apply.made import daily_cycle, hourly, noise, persistent, shops, wave
from timesurl import Forecaster
from timesurl.errors import InputError


@pytest.mark.parametrize(("frequency", "period"), [("MS", 12), ("QS", 4), ("D", 7)])
def test_three_seasons_are_enough(frequency, period):
    y = 100 + np.arange(4 * period) + 10 * wave(4 * period, period) + 0.1 * noise(4 * period)
    series = pd.Series(y, pd.date_range("2020-01-01", periods=len(y), freq=frequency), name="y")
    forecast = Forecaster(period).fit(series[:-period]).predict().y
    assert forecast.index.equals(series.index[-period:]) and np.abs(forecast - series).max() < 2.5


@pytest.mark.parametrize("share", [0, 0.8, 1])
def test_intervals_hold_their_share(share):
    inside = []
    for seed in range(4):
        frame = hourly(5 * wave(900) + persistent(900, share, seed))
        model = Forecaster(6).fit(frame[:400])
        for end in range(400, 890, 25):
            found, truth = model.predict(frame[:end], interval=0.9), frame.y[end : end + 6]
            inside += list(truth.between(found.y_lower, found.y_upper))
    assert 0.84 < np.mean(inside) < 0.96


def test_counts_get_narrow_intervals_where_they_are_small():
    counts = np.random.default_rng(0).poisson((60 * wave(480)).clip(0.1))
    found = Forecaster().fit(hourly(counts)).predict(interval=0.9)
    width = found.y_upper - found.y_lower
    assert found.min().min() >= 0 and width.iloc[6] > 4 * width.iloc[18]


def test_a_model_fitted_on_whole_rows_uses_covariates_that_are_given_later():
    price = noise(330, 1)
    frame = hourly(50 - 4 * price + 0.1 * noise(330)).assign(price=price)
    model = Forecaster(covariates=["price"]).fit(frame[:300])
    planned = frame[300:].assign(y=np.nan)
    found, blind = model.predict(planned, interval=0.9), model.predict(interval=0.9)
    assert found.index.equals(planned.index) and np.abs(found.y - frame.y).mean() < 0.2
    assert (found.y_upper - found.y_lower).max() < 1 < 10 < (blind.y_upper - blind.y_lower).min()


@pytest.mark.parametrize("row", [100, 298, 299])
def test_a_loggers_error_code_does_not_bend_the_forecast(row, caplog):
    y = daily_cycle(324)
    y[row] = -9999
    assert np.abs(Forecaster().fit(hourly(y[:300])).predict().y - y[300:]).max() < 1
    assert "far beyond" in caplog.text


@pytest.mark.parametrize("y", [np.full(40, 3.0), np.zeros(40), np.arange(40.0), 1e9 + np.arange(7.0)])
def test_plain_series_continue_exactly(y):
    expected = y[-1] + (y[1] - y[0]) * np.arange(1, 4)
    assert Forecaster(3).fit(hourly(y)).predict(interval=0.8).y.to_numpy() == pytest.approx(
        expected, abs=0.01
    )


def test_the_choice_follows_the_scores_which_are_in_the_users_units():
    frame = hourly(daily_cycle(300)).assign(large=1000 * daily_cycle(300))
    scores = Forecaster().fit(frame).scores_
    assert scores.loc["large", "ets"] == pytest.approx(1000 * scores.loc["y", "ets"], rel=0.02)
    assert 0.1 < scores.loc["y", "ets"] < 0.25 and scores.loc["y", "last-value"] > 3
    assert scores.loc["y", "chosen"].split()[0] in ("ets", "theta", "autoregression")
    repeated = Forecaster(method="last-value").fit(frame).predict().y.tolist()
    assert repeated == [frame.y.iloc[-1].round(10)] * 24  # forecasts have twelve digits


def test_answers_have_the_frames_own_ids_names_and_times():
    frame = shops().rename(columns={"z": 0})
    found = Forecaster(2).fit(frame).predict(frame)
    assert found.index.names == ["shop", "time"] and list(found) == ["y", 0]
    assert found.index.get_level_values("shop").tolist() == [7, 7, 3, 3]
    assert found.y[3].to_numpy() == pytest.approx([200, 213], abs=4)
    months = pd.Series(np.arange(30.0), pd.period_range("2020-01", periods=30, freq="M"))
    assert Forecaster(1).fit(months).predict().index[0] == pd.Period("2022-07")
    as_read = hourly(np.arange(30.0)).reset_index().astype({"time": str})[::-1]
    assert Forecaster(1).fit(as_read).predict().y.to_dict() == {
        pd.Timestamp("2024-01-02 06:00"): pytest.approx(30)
    }


def test_a_forecaster_of_the_benchmark_goes_on_beyond_its_horizon():
    frame = hourly(daily_cycle(200))
    model = Forecaster(4, method="baselines.controls.Linear").fit(frame[:190])
    assert np.abs(model.predict(horizon=10).y - frame.y).max() < 1


def test_a_straight_trend_is_not_damped():
    y = 100 + np.arange(84.0)
    assert np.abs(Forecaster(24, method="ets").fit(hourly(y[:60] + noise(60))).predict().y - y[60:]).max() < 3


def test_a_short_series_does_not_rest_on_the_autoregression_unless_covariates_need_it():
    price = noise(40, 1)
    frame = hourly(50 - 4 * price + 0.1 * noise(40)).assign(price=price)
    assert Forecaster(8, ["price"]).fit(frame).scores_.chosen.y == "autoregression"
    assert "autoregression" not in Forecaster(8).fit(frame[["y"]]).scores_.chosen.y


def test_a_forced_method_that_reads_no_covariates_is_mentioned(caplog):
    frame = hourly(daily_cycle(60)).assign(price=noise(60, 1))
    Forecaster(2, ["price"], method="autoregression").fit(frame)
    assert not caplog.text
    for method in ("linear", "theta"):
        Forecaster(2, ["price"], method=method).fit(frame)
        assert f"{method} does not use the covariates" in caplog.text


def test_the_score_is_minus_the_scaled_error_of_one_horizon_at_a_time():
    frame = hourly(persistent(70, 0.9))
    model = Forecaster(4, method="last-value").fit(frame[:60])
    y = frame.y.to_numpy()
    errors = y[60:] - y[[59, 63, 67]].repeat(4)[:10]
    assert model.score(frame[60:]) == pytest.approx(-np.abs(errors).mean() / y[60:].std())
    assert model.predict().index[0] == frame.index[60]
    with pytest.raises(InputError, match="nothing to score"):
        model.score(frame[:3])


def test_it_is_a_scikit_learn_estimator():
    frame, folds = hourly(daily_cycle(180)), TimeSeriesSplit(2)
    model = Forecaster(6, method="theta")
    assert clone(model).get_params() == model.get_params()
    assert (cross_val_score(model, frame, cv=folds) > -0.1).all()
    search = GridSearchCV(model, {"method": ["last-value", "seasonal-naive"]}, cv=folds).fit(frame)
    assert search.best_params_ == {"method": "seasonal-naive"}
    doubled = make_pipeline(FunctionTransformer(lambda table: 2 * table), search.best_estimator_).fit(frame)
    assert doubled.predict(frame).y.to_numpy() == pytest.approx(2 * frame.y[-24:-18].to_numpy())


def test_the_docstrings_example_runs():
    assert doctest.testmod(sys.modules[Forecaster.__module__]) == (0, 7)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda frame: Forecaster(0).fit(frame), "`horizon` must be"),
        (lambda frame: Forecaster(2.5).fit(frame), "`horizon` must be"),
        (lambda frame: Forecaster(method="thetta").fit(frame), "did you mean 'theta'"),
        (lambda frame: Forecaster(method="linear").fit(frame), "too short: linear would learn from"),
        (lambda frame: Forecaster(method="interpolation").fit(frame), "built-in ones are .*ets, theta"),
        (lambda frame: Forecaster(covariates=["x"]).fit(frame), "'x' is not one of the columns"),
        (lambda frame: Forecaster(covariates=["y"]).fit(frame), "none is left"),
        (lambda frame: Forecaster().fit(frame[:5]), "too short"),
        (lambda frame: Forecaster().fit(frame.to_numpy()), "expected a pandas frame"),
        (lambda frame: Forecaster().predict(frame), "not fitted"),
        (lambda frame: Forecaster().fit(frame).predict(frame, interval=90), "between 0 and 1"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call(hourly(noise(30)))
