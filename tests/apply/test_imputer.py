import doctest
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.apply.made import daily_cycle, hourly, noise, persistent, shops, wave
from timesurl import Imputer, TimesURLPlus
from timesurl.apply.imputation import imputer
from timesurl.errors import InputError
from timesurl.methods import suitability
from timesurl.methods.imputation import auto
from timesurl.tasks import imputation
from timesurl.tasks.probes import mlp


@pytest.fixture(autouse=True)
def small_probe(monkeypatch):
    monkeypatch.setattr(imputation, "TRAINING_WINDOWS", 8)
    monkeypatch.setattr(mlp, "MOST_STEPS", 100)


def filled(frame, **params):
    return Imputer(n_steps=2, **params).fit(frame).predict(frame)


@pytest.mark.parametrize("length", [1, 7, 60, 400])
def test_a_gap_of_any_length_joins_both_its_ends(length):
    y = 5 * wave(1000) + 0.3 * persistent(1000, 1)
    y[300 + length :] += length / 20
    holed = hourly(y)
    holed.iloc[300 : 300 + length] = np.nan
    found = filled(holed).y.to_numpy()
    assert np.abs(np.diff(found[299 : 301 + length])).max() < 2
    assert (
        length < 48
        or np.corrcoef(np.diff(found[300 : 300 + length]), np.diff(wave(1000)[300 : 300 + length]))[0, 1]
        > 0.9
    )


def test_other_channels_help_where_they_are_known_and_do_no_harm_where_they_are_not():
    driver = persistent(480, 0.9)
    whole = hourly(3 * driver + 0.1 * noise(480, 1)).assign(driver=driver)
    holed = whole.copy()
    holed.iloc[100:130, 0] = holed.iloc[300:303] = np.nan
    errors, lines = (filled(holed) - whole).abs().y, (holed.interpolate() - whole).abs().y
    assert errors[100:130].mean() < 0.3 < 2 < lines[100:130].mean()
    assert errors[300:303].mean() < 1.3 * lines[300:303].mean()


def test_known_values_stay_and_absent_rows_are_added_for_each_id():
    whole = shops()
    holed = whole.drop(index=whole.index[[30, 31, 150]])
    holed.iloc[[0, 50, 200], 0] = np.nan
    found = filled(holed)
    assert found.index.equals(whole.index) and not found.isna().any(axis=None)
    pd.testing.assert_frame_equal(found.loc[holed.index].where(holed.notna()), holed, check_exact=True)
    assert (found.y / whole.y - 1).abs().max() < 0.05


def test_estimates_keep_to_what_a_channel_can_be():
    counts = np.random.default_rng(0).poisson((30 * wave(400)).clip(0)).astype(float)
    whole = hourly(counts).assign(on=1.0 * (wave(400) > 0.1), meter=counts.cumsum(), fixed=1.5)
    found = filled(whole.mask(noise(1600).reshape(400, 4) > 0.7))
    assert found.y.min() >= 0 and set(found.on) == {0, 1} and set(found.fixed) == {1.5}
    assert found.meter.is_monotonic_increasing


def test_an_error_code_beside_a_gap_is_kept_but_not_joined():
    y = daily_cycle(300)
    holed = hourly(np.where(np.arange(300) // 5 == 20, np.nan, y))
    holed.iloc[99] = -9999
    found = filled(holed).y
    assert found.iloc[99] == -9999 and np.abs(found - y)[100:105].max() < 1


@pytest.mark.parametrize("method", ["interpolation", "baselines.controls.Interpolation"])
def test_forced_interpolation_is_pandas(method):
    holed = hourly(np.where(noise(200) > 1, np.nan, daily_cycle(200)))
    pd.testing.assert_frame_equal(
        filled(holed, method=method), holed.interpolate(limit_direction="both"), check_freq=False
    )


def test_forced_interpolation_keeps_every_digit_of_a_meter():
    readings = 1e9 + np.arange(100) // 10 * 1e6 + 0.001
    found = filled(hourly(np.where(np.arange(100) % 10 == 5, np.nan, readings)), method="interpolation")
    assert found.y.tolist() == readings.tolist()


@pytest.mark.parametrize("method", ["interpolation", "gap-regression", "tests.apply.own_imputers.Mixer"])
def test_a_forced_method_is_scored_beside_the_classical_ones(method):
    scores = Imputer(method=method).fit(hourly(daily_cycle(400))).scores_.loc["y"]
    assert set(scores.index) == {"interpolation", "seasonal", "gap-regression", method, "chosen"}
    assert scores.chosen == method and scores.seasonal < 0.5 * scores.interpolation


def test_a_forced_method_is_not_scored_on_values_that_it_has_learnt(monkeypatch):
    from tests.apply.own_imputers import Mixer

    def recall(self, X):
        return np.where(np.isnan(X), np.resize(self.known[::-1], X.shape[1])[::-1, None], X)

    monkeypatch.setattr(Mixer, "fit", lambda self, X: setattr(self, "known", X[0, :, 0]))
    monkeypatch.setattr(Mixer, "impute", recall)
    method = "tests.apply.own_imputers.Mixer"
    model = Imputer(method=method).fit(frame := hourly(noise(400)))
    assert model.scores_.loc["y", method] > 0.7
    np.testing.assert_allclose(model.predict(frame.mask(frame > 1)), frame, atol=1e-5)


def test_a_method_that_cannot_impute_is_refused_with_those_that_can(monkeypatch):
    monkeypatch.setattr(suitability, "built_in_names", lambda: ["last-value", "linear", "gap-regression"])
    with pytest.raises(InputError, match=r"linear is not a method .* ones are gap-regression\."):
        Imputer(method="linear").fit(hourly(noise(30)))


@pytest.mark.parametrize("method", ["auto", "interpolation", "seasonal", "timesurl-plus", "ts2vec"])
@pytest.mark.parametrize("n_rows", [6, 20])
def test_a_very_short_table_is_filled(method, n_rows):
    holed = hourly(np.where(np.arange(n_rows) == 2, np.nan, noise(n_rows)))
    assert filled(holed, method=method).notna().all(axis=None)


@pytest.mark.parametrize("method", ["auto", "interpolation"])
def test_a_channel_with_no_value_to_go_by_stays_empty(method):
    frame = hourly(daily_cycle(100)).assign(z=noise(100))
    found = Imputer(method=method).fit(frame).predict(frame.assign(z=np.nan))
    assert found.z.isna().all() and found.y.equals(frame.y)


def test_long_series_share_one_network_and_short_ones_get_none(monkeypatch, tmp_path):
    fits, fit = [], TimesURLPlus.fit
    monkeypatch.setattr(TimesURLPlus, "fit", lambda self, X: fits.append(X.shape) or fit(self, X))
    monkeypatch.setattr(auto, "_weight", lambda of_rules, of_network: 0.5)
    lengths = {"a": 3200, "b": 3200, "c": 200}
    frame = pd.concat({key: hourly(daily_cycle(n, ord(key))) for key, n in lengths.items()}, names=["id"])
    model = Imputer(n_steps=2).fit(frame)
    frame.iloc[5::50] = np.nan
    assert fits == [(2, 2800, 1)]  # without their held-out rows
    assert model.scores_["timesurl-plus"].notna().tolist() == [True, True, False]
    model.save(tmp_path / "model")
    assert 2e6 < (tmp_path / "model").stat().st_size < 4e6  # a checkpoint takes 2.5 MB
    assert Imputer.load(tmp_path / "model").predict(frame).equals(model.predict(frame)) and len(fits) == 1


def test_a_readout_without_a_state_is_fitted_again_on_loading(tmp_path):
    frame, method = shops().mask(noise(460).reshape(-1, 2) > 1.5), "tests.apply.own_imputers.Zeros"
    model = Imputer(method=method).fit(frame)
    model.save(tmp_path / "model")
    assert Imputer.load(tmp_path / "model", method=method).predict(frame).equals(model.predict(frame))


LOADING = """
import sys
import pandas as pd
from timesurl import Imputer

def apply(method):
    frame = pd.read_pickle("frame")
    assert Imputer.load(method).predict(frame).equals(pd.read_pickle(method + ".filled")), method

for method in ("auto", "interpolation"):
    apply(method)
assert not {"torch", "sklearn"} & set(sys.modules)

from timesurl.model.base import NeuralEncoder
from timesurl.tasks import imputation
NeuralEncoder.fit = imputation.fit_readout = None
for method in ("gap-regression-plus", "timesurl-plus", "ts2vec"):
    apply(method)
"""


def test_a_fresh_process_loads_every_kind_of_method_and_fits_nothing(tmp_path):
    frame = shops().mask(noise(460).reshape(-1, 2) > 1.5)
    frame.to_pickle(tmp_path / "frame")
    for method in ("auto", "interpolation", "gap-regression-plus", "timesurl-plus", "ts2vec"):
        model = Imputer(method=method, n_steps=2).fit(frame)
        model.save(tmp_path / method)
        model.predict(frame).to_pickle(tmp_path / f"{method}.filled")
    checkout = Path(__file__).parents[2]
    code = f"import sys; sys.path.insert(0, {str(checkout)!r})\n{LOADING}"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_it_is_a_scikit_learn_estimator():
    frame, folds = hourly(daily_cycle(400)), TimeSeriesSplit(2)
    assert clone(Imputer(method="seasonal")).get_params()["method"] == "seasonal"
    assert (cross_val_score(Imputer(), frame, cv=folds) > -0.02).all()
    search = GridSearchCV(Imputer(), {"method": ["interpolation", "seasonal"]}, cv=folds).fit(frame)
    assert search.best_params_ == {"method": "seasonal"}
    scaled = make_pipeline(Imputer(), StandardScaler()).fit_transform(frame.mask(frame > 25))
    assert scaled.shape == frame.shape and np.isfinite(scaled).all()


def test_the_score_is_the_negative_squared_error_on_a_quarter_of_the_cells():
    frame = hourly(7 * noise(200))
    hidden = np.random.default_rng(0).random(frame.shape) < 0.25
    errors = (frame.mask(hidden).interpolate(limit_direction="both") - frame).to_numpy()[hidden]
    score = Imputer(method="interpolation").fit(frame).score(frame)
    assert score == pytest.approx(-np.mean(errors**2) / frame.y.var(ddof=0))


def test_the_docstrings_example_runs():
    assert doctest.testmod(imputer) == (0, 8)
