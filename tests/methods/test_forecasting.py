"""A forecaster's name means one algorithm, in a suite and on a user's table, and `auto` is one of them."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.apply.made import daily_cycle, hourly, noise, persistent, shops, wave
from timesurl import Forecaster
from timesurl.data.sets import LongSeries
from timesurl.errors import InputError
from timesurl.methods.forecasting import auto
from timesurl.methods.spec import MethodSpec
from timesurl.model.progress import showing_progress
from timesurl.tasks import forecasting
from timesurl.tasks.views import forecasting_view, pretraining_input

HORIZON = 6


def long_series(y, train_end, valid_end):
    return LongSeries("made", y[:, None], ("y",), "y", hourly(y).index, train_end, valid_end)


def in_suite(name, data, origins):
    """The protocol's forecasts, (origins, horizon), in the data's units."""
    method, view = MethodSpec(name, n_steps=2).create("forecasting"), forecasting_view(data)
    if not forecasting.is_direct(method):
        method.fit(pretraining_input("forecasting", data, method))
    predict = next(forecasting.predictors(method, view, [HORIZON], data.values))
    return predict(origins)[:, :, 0] * view.scale + view.mean


def on_table(name, data, origins):
    frame = hourly(data.values[:, 0])
    model = Forecaster(HORIZON, method=name, n_steps=2).fit(frame[: data.valid_end])
    return model, np.array([model.predict(frame[: origin + 1]).y for origin in origins])


@pytest.fixture
def plus_on_short_series(monkeypatch):
    monkeypatch.setattr(auto, "PLUS_FEWEST_VALUES", 100)


def test_auto_in_a_suite_gives_the_default_forecasters_forecasts():
    """Across a gap, an outlier, a lasting jump, and the row at which the window's start moves on."""
    y = daily_cycle(2300) + 0.1 * persistent(2300, 0.9, seed=1)
    y[[300, 1150, 1151, 1152]], y[1200] = np.nan, -9999
    y[2250:] += 1000
    data = long_series(y, 800, 1100)
    origins = np.array([1100, 1149, 1151, 1153, 1200, 1201, 2098, 2099, 2100, 2249, 2250, 2251, 2260])
    model, expected = on_table("auto", data, origins)
    assert "ets" in model.scores_.chosen.y
    np.testing.assert_allclose(in_suite("auto", data, slice(1100, 2290))[origins - 1100], expected, rtol=1e-9)


@pytest.mark.parametrize("name", ["timesurl-plus", "ts2vec", "linear", "last-value", "seasonal-naive", "ets"])
def test_a_forced_method_gives_the_suites_forecasts(name):
    data = long_series(daily_cycle(420) + persistent(420, 0.9, seed=1), 300, 400)
    _, found = on_table(name, data, [400, 410])
    np.testing.assert_allclose(found, in_suite(name, data, slice(400, 411))[[0, 10]], atol=1e-3)


@pytest.mark.usefixtures("plus_on_short_series")
def test_auto_forecasts_a_long_horizon_with_timesurl_plus_and_its_yearly_season():
    """The year has come round less than twice, so the classical methods cannot see it."""
    days = pd.date_range("2020", periods=1320, freq="12h")
    frame = pd.DataFrame({"y": 10 * wave(1320, 730.5) + noise(1320)}, days)
    model = Forecaster(60, n_steps=0).fit(frame[:1260])
    assert model.scores_.chosen.y == "timesurl-plus"
    assert np.abs(model.predict().y - frame.y).mean() < 1.1
    assert model.predict(horizon=70).y[:60].tolist() == pytest.approx(model.predict().y.tolist())


@pytest.mark.usefixtures("plus_on_short_series")
def test_a_method_that_clearly_beats_timesurl_plus_replaces_it():
    price = noise(300, 1)
    frame = hourly(50 - 4 * price + 0.1 * noise(300)).assign(price=price)
    scores = Forecaster(HORIZON, ["price"], n_steps=0).fit(frame).scores_
    assert scores.chosen.y == "autoregression" and scores["timesurl-plus"].y > 2


@pytest.mark.usefixtures("plus_on_short_series")
@pytest.mark.parametrize("name", ["auto", "ets", "theta", "autoregression", "autoregression-plus"])
def test_a_forecast_owes_nothing_to_later_rows(name):
    """Neither through the fit, nor through the later origins of one call, nor across a gap."""
    y = daily_cycle(300)
    y[[50, 259, 260]] = np.nan
    data = long_series(y, 180, 240)
    changed = replace(data, values=np.where(np.arange(300)[:, None] > 260, 3 * data.values, data.values))
    first, second = (in_suite(name, one, slice(240, 290)) for one in (data, changed))
    np.testing.assert_array_equal(first[:21], second[:21])
    assert not np.allclose(first[21:], second[21:])
    assert np.nanmean(np.abs(first[:, 0] - y[241:291])) < 0.3


def test_the_protocol_scores_own_units_on_the_training_scale_and_hides_the_test_span():
    class Spy:
        wants_own_units = True

        def fit(self, train, valid, *, horizon, n_targets, clock, covariates):
            np.testing.assert_array_equal(np.vstack([train, valid]), data.values[:80])
            assert clock.times.equals(data.times[:80]) and clock.periods[0] == 24
            assert covariates.shape == (80, 0)

        def forecast_from(self, values, origins, horizon, *, clock):
            assert len(values) == origins[-1] + 1 == len(clock.times) - horizon and values.base is None
            return values[origins, None].repeat(horizon, axis=1)

    data = long_series(daily_cycle(100), 60, 80)
    spied, repeated = (
        forecasting.evaluate(method, data, 0, horizons=[3]).metrics["3"]
        for method in (Spy(), MethodSpec("last-value").create("forecasting"))
    )
    assert spied == pytest.approx(repeated, rel=1e-5)


def test_an_own_readout_is_not_backtested_on_rows_that_it_learnt(tmp_path):
    name, frame = "tests.apply.own_forecasters.Encoder", hourly(noise(200).cumsum())
    model = Forecaster(3, method=name, n_steps=0).fit(frame)
    assert model.scores_[name].y == pytest.approx(model.scores_["last-value"].y, rel=1e-4)
    model.save(tmp_path / "model")  # the read-out has no state, so it learns its rows again
    loaded = Forecaster.load(tmp_path / "model", method=name)
    assert loaded.predict(frame[:190]).y.tolist() == pytest.approx(frame.y[190:193].tolist(), abs=1e-4)


def test_a_fresh_process_loads_each_kind_of_method_and_fits_nothing(tmp_path):
    frame, names = shops(), ["auto", "linear", "autoregression-plus", "timesurl-plus", "untrained"]
    for name in names:
        model = Forecaster(2, method=name, n_steps=0).fit(frame)
        model.save(tmp_path / name)
        np.save(tmp_path / f"{name}.npy", model.predict(interval=0.9))
        assert (tmp_path / name).stat().st_size < 4e6  # four channels share one encoder of 2.6 MB
    code = f"""
import sys
import numpy as np
from timesurl import Forecaster

def refuse_fits(frame, event, _):
    code = frame.f_code
    assert event != "call" or not (code.co_name == "fit" and "site-packages" not in code.co_filename), code

for name in {names}:
    path = {str(tmp_path)!r} + "/" + name
    model = Forecaster.load(path)
    if name == "autoregression-plus":
        assert not {{"torch", "sklearn"}} & set(sys.modules)
        import timesurl.plus.estimator  # not under the profiler, which is slow
    if name == "auto":
        import statsmodels.tsa.exponential_smoothing.ets
    sys.setprofile(refuse_fits)
    found = model.predict(interval=0.9)
    sys.setprofile(None)
    np.testing.assert_array_equal(found, np.load(path + ".npy"))
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_command_shows_its_progress_on_a_terminal(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    Forecaster(2).fit(hourly(noise(30)))
    assert not capsys.readouterr().err
    with showing_progress():
        Forecaster(2).fit(hourly(noise(30)))
    assert "backtesting" in capsys.readouterr().err


class Peeking:
    def fit(self, train, valid, *, horizon, n_targets):
        return self

    def forecast_from(self, values, origins, horizon):
        ahead = (origins[:, None] + 1 + np.arange(horizon)).clip(max=len(values) - 1)
        return values[ahead, :1]


def test_a_forecaster_that_reads_past_its_origin_gets_no_score():
    with pytest.raises(InputError, match="reads rows after an origin"):
        forecasting.evaluate(Peeking(), long_series(daily_cycle(400), 240, 320), 0, horizons=[HORIZON])


@pytest.mark.parametrize("name", ["auto", "autoregression"])
def test_a_method_that_trains_on_both_spans_is_not_validated_on_what_it_learnt(name, monkeypatch):
    method, seen = MethodSpec(name).create("forecasting"), []
    fit = type(method).fit

    def recording(self, train, valid, *, horizon, n_targets):
        seen.append(len(train) + len(valid))
        return fit(self, train, valid, horizon=horizon, n_targets=n_targets)

    monkeypatch.setattr(type(method), "fit", recording)
    for validation in (False, True):
        data = long_series(daily_cycle(400), 240, 320)
        forecasting.evaluate(method, data, 0, horizons=[HORIZON], validation=validation)
    assert seen == [320, 240]
