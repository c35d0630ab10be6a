"""The protocols score what they say, and leak nothing from later steps or from the test span."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA

from baselines.controls import Interpolation, LastValue, Linear, Random
from timesurl import TimesURL, TimesURLPlus
from timesurl.data.sets import AnomalySet, LabelledSet, LongSeries, MonitoredSeries
from timesurl.errors import InputError, Unsupported
from timesurl.tasks import anomaly, causal, classification, forecasting, imputation, mlp
from timesurl.tasks.views import forecasting_view, imputation_view, pretraining_input

GENERATOR = np.random.default_rng(0)
STEPS = np.arange(700)
VALUES = np.column_stack([np.sin(STEPS / 4), np.cos(STEPS / 4) * 9 + 50]) + GENERATOR.normal(
    0, 0.05, (700, 2)
)
LONG = LongSeries("long", VALUES, ("a", "b"), "b", pd.date_range("2020", periods=700, freq="h"), 420, 560)
SPIKES = np.isin(STEPS, [450, 600])
MONITORED = MonitoredSeries("spiky", STEPS, VALUES[:, 0] + 15 * SPIKES, SPIKES)


@pytest.fixture(autouse=True)
def small_probe(monkeypatch):
    monkeypatch.setattr(imputation, "TRAINING_WINDOWS", 16)
    monkeypatch.setattr(mlp, "MOST_STEPS", 200)


def changed_from(data, step):
    values = data.values.copy()
    values[step:] = values[step:] * 3 + 7
    return replace(data, values=values)


def pretrained(task, data, encoder=TimesURL):
    model = encoder(n_steps=2, max_length=32)
    return model.fit(pretraining_input(task, data, model))


@pytest.mark.parametrize("task", ["forecasting", "imputation"])
def test_pretraining_sees_only_the_training_span(task):
    given = pretraining_input(task, LONG, None)
    assert given.shape == (1, 420, 8 if task == "forecasting" else 2)
    np.testing.assert_array_equal(given, pretraining_input(task, changed_from(LONG, 420), None))


@pytest.mark.parametrize("method", [TimesURL, TimesURLPlus, Linear(), LastValue()])
def test_a_forecast_ignores_later_steps(method):
    forecasts = []
    for data in (LONG, changed_from(LONG, 601), changed_from(LONG, 560)):
        fitted = pretrained("forecasting", data, method) if isinstance(method, type) else method
        forecasts.append(next(forecasting.predictors(fitted, forecasting_view(data), [6]))(slice(500, 650)))
    for other, origins in ((forecasts[1], 101), (forecasts[2], 60)):
        np.testing.assert_array_equal(forecasts[0][:origins], other[:origins])
        assert not np.allclose(forecasts[0][origins], other[origins])


def test_every_test_origin_is_scored_on_the_training_scale():
    target = VALUES[:, 1] / VALUES[:420, 1].std()
    errors = np.array([target[t + 1 : t + 7] - target[t] for t in range(560, 700 - 6)])
    outcome = forecasting.evaluate(LastValue(), LONG, 0, horizons=[6, 140])
    assert outcome.metrics == {
        "6": pytest.approx({"mse": np.mean(errors**2), "mae": np.abs(errors).mean()}, 1e-5)
    }
    assert "[140]" in outcome.unsupported


def test_linear_forecasts_a_wave_with_gaps_in_every_channel():
    values = np.where(GENERATOR.random(VALUES.shape) < 0.02, np.nan, VALUES)
    outcome = forecasting.evaluate(Linear(), replace(LONG, values=values), 0, horizons=[6], multivariate=True)
    assert outcome.metrics["6"]["mse"] < 0.05


def test_validation_scores_read_no_test_data():
    scores = [
        (
            forecasting.evaluate(Linear(), data, 0, horizons=[6], validation=True).metrics,
            imputation.evaluate(Interpolation(), data, 0, validation=True).metrics,
        )
        for data in (LONG, changed_from(LONG, 560))
    ]
    assert scores[0] == scores[1]
    found = [
        anomaly.detect(Random(), one, 7, validation=True) for one in (MONITORED, changed_from(MONITORED, 350))
    ]
    assert found[0].span == found[1].span == slice(233, 350)


@pytest.mark.parametrize("method", [TimesURL, TimesURLPlus])
def test_the_imputation_probe_learns_without_the_test_span(method):
    def hider(windows, generator):
        return imputation.hide(windows, generator, 0.25)

    encoder, view = pretrained("imputation", LONG, method), imputation_view(LONG)
    fills = [
        imputation.fit_filler(encoder, one, hider, 0)
        for one in (view, imputation_view(changed_from(LONG, 560)))
    ]
    scores = [imputation.score(fill, view, hider)[0] for fill in fills]
    assert scores[0] == scores[1] and scores[0]["mse"] < 0.5


def test_imputation_scores_the_same_hidden_observed_cells_for_every_seed():
    class Zero(Interpolation):
        def impute(self, X):
            return np.zeros_like(X)

    values = np.where(STEPS[:, None] < 420, (-1.0) ** STEPS[:, None], 3.0) * np.ones(2)
    values[570:600] = np.nan
    assert imputation.evaluate(Zero(), replace(LONG, values=values), 0).metrics["0.5"] == {"mse": 9, "mae": 3}
    assert imputation.evaluate(Interpolation(), LONG, 0) == imputation.evaluate(Interpolation(), LONG, 1)


@pytest.mark.parametrize("method", [TimesURL, TimesURLPlus])
def test_anomaly_scores_and_threshold_ignore_later_steps(method):
    found = []
    for series in (MONITORED, changed_from(MONITORED, 501), changed_from(MONITORED, 350)):
        found.append(
            anomaly.detect(pretrained("anomaly", AnomalySet("set", (series,), 7), method), series, 7)
        )
    assert found[0].threshold == found[1].threshold == found[2].threshold
    np.testing.assert_array_equal(found[0].scores[:151], found[1].scores[:151])
    assert found[0].scores[151] != found[1].scores[151]


@pytest.mark.parametrize("method", [TimesURL, TimesURLPlus])
def test_an_encoder_finds_plain_spikes(method):
    data = AnomalySet("set", (MONITORED,), 7)
    metrics = anomaly.evaluate(pretrained("anomaly", data, method), data, 0).metrics[""]
    assert metrics["recall_adjusted"] == metrics["auc_pr"] == 1


@pytest.mark.parametrize("blips", [[], [100, 240, 520]])
def test_forecast_errors_find_spikes_in_a_flat_series(blips):
    series = replace(MONITORED, values=0.1 * np.isin(STEPS, blips) + 15 * SPIKES)
    found = anomaly.detect(pretrained("anomaly", AnomalySet("set", (series,), 7), TimesURLPlus), series, 7)
    assert found.alarms[SPIKES[found.span]].all() and not found.alarms[:100].any()


def test_forecast_errors_do_not_depend_on_the_chunks(monkeypatch):
    encoder = pretrained("anomaly", AnomalySet("set", (MONITORED,), 7), TimesURLPlus)
    whole = anomaly.detect(encoder, MONITORED, 7).scores
    monkeypatch.setattr(causal, "CHUNK", 300)
    np.testing.assert_allclose(anomaly.detect(encoder, MONITORED, 7).scores, whole, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("mask_last", [False, True])
def test_an_encoder_without_encode_causal_gets_the_same_vectors(mask_last, monkeypatch):
    class Plain:
        encode = TimesURL(n_steps=0).fit(VALUES[None]).encode

    monkeypatch.setattr(causal, "CHUNK", 16)
    monkeypatch.setattr(causal, "CONTEXT", 20)
    both = (Plain(), Plain.encode.__self__)
    vectors = [np.concatenate(list(causal.causal_chunks(one, VALUES[:50], mask_last))) for one in both]
    np.testing.assert_allclose(*vectors, atol=1e-4)


def test_a_wrong_shape_is_an_error_not_a_score():
    class Flat(LastValue):
        def forecast(self, past, calendar):
            return super().forecast(past, calendar)[..., 0]

    with pytest.raises(InputError, match="`forecast` returned shape"):
        forecasting.evaluate(Flat(), LONG, 0, horizons=[6])


@pytest.mark.parametrize("protocol", [classification, forecasting, imputation, anomaly])
def test_a_method_without_the_calls_is_unsupported(protocol):
    with pytest.raises(Unsupported, match="needs"):
        protocol.is_direct(BaseEstimator())


def test_classification_scales_by_training_data_and_takes_scikit_learn_transformers():
    labels = np.array(["a", "b"] * 10)
    X = GENERATOR.normal(size=(20, 9, 2)) + 9 * (labels == "a")[:, None, None]
    data, method = LabelledSet("set", X[:10], labels[:10], X[10:], labels[10:]), PCA(2)
    given = pretraining_input("classification", data, method)
    np.testing.assert_array_equal(
        given, pretraining_input("classification", replace(data, test=X[10:] + 5), method)
    )
    assert classification.evaluate(method.fit(given), data, 0).metrics == {"": {"accuracy": 1}}
