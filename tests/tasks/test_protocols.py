"""The protocols score what they say, and leak nothing from later steps or from the test span."""

from dataclasses import is_dataclass, replace
from importlib import import_module

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier

from baselines.controls import Interpolation, LastValue, Linear, Random
from tests.tasks.synthetic import GENERATOR, LABELLED, LONG, MONITORED, SPIKES, STEPS, VALUES, pretrained
from timesurl import TimesURL, TimesURLPlus
from timesurl.data.sets import AnomalySet
from timesurl.errors import InputError, Unsupported
from timesurl.tasks import anomaly, causal, classification, forecasting, imputation
from timesurl.tasks.interfaces import choose_readout
from timesurl.tasks.probes import mlp
from timesurl.tasks.table import TASKS
from timesurl.tasks.views import forecasting_view, imputation_view, pretraining_input


@pytest.fixture(autouse=True)
def small_probe(monkeypatch):
    monkeypatch.setattr(imputation, "TRAINING_WINDOWS", 16)
    monkeypatch.setattr(mlp, "MOST_STEPS", 200)


def changed_from(data, step):
    values = data.values.copy()
    values[step:] = values[step:] * 3 + 7
    return replace(data, values=values)


@pytest.mark.parametrize("task", ["forecasting", "imputation"])
def test_pretraining_sees_only_the_training_span(task):
    given = pretraining_input(task, LONG, None)
    assert given.shape == (1, 420, 8 if task == "forecasting" else 2)
    np.testing.assert_array_equal(given, pretraining_input(task, changed_from(LONG, 420), None))


def with_other_test_data(kind, validation):
    """A data set, and the same with all that is scored or comes later changed, labels included."""
    if kind == "labelled":
        return LABELLED, replace(
            LABELLED, test=LABELLED.test * 3 + 7, test_labels=np.array(list("abc" * 3 + "d"))
        )
    if kind == "long":  # a read-out may learn from the validation span, even where that span is scored
        return LONG, changed_from(LONG, LONG.valid_end)
    start = 233 if validation else 350
    series = replace(MONITORED, labels=SPIKES | (STEPS == 300))
    other = replace(changed_from(series, start), labels=series.labels | (STEPS % 50 == 0) & (start <= STEPS))
    return AnomalySet("set", (series,), 7), AnomalySet("set", (other,), 7)


def contents(value):
    """A copy of everything in a call's arguments."""
    if is_dataclass(value) or isinstance(value, dict):
        return {name: contents(part) for name, part in getattr(value, "__dict__", value).items()}
    return [contents(part) for part in value] if isinstance(value, tuple) else np.array(value)


class Predictive(TimesURLPlus):
    def __init__(self, objective="both", **params):
        super().__init__(objective=objective, **params)


DIRECT = {
    "classification": DummyClassifier,
    "forecasting": LastValue,
    "imputation": Interpolation,
    "anomaly": Random,
}
LEAK_CASES = [
    pytest.param(task, cls, options, id="-".join([task.name, cls.__name__, *options]))
    for task in {task.protocol: task for task in reversed(TASKS.values())}.values()
    for cls in filter(None, [TimesURL, TimesURLPlus, Predictive, DIRECT.get(task.protocol)])
    for options in [{}, *({name: True} for name, option in task.options.items() if option.changes_view)]
]


@pytest.mark.parametrize(("task", "cls", "options"), LEAK_CASES)
def test_no_fit_is_handed_anything_of_the_test_data(task, cls, options, monkeypatch):
    protocol, runs = import_module(task.module), []

    def recording(fit):
        def record(*args, **keywords):
            runs[-1].append(contents((tuple(one for one in args if not isinstance(one, cls)), keywords)))
            return fit(*args, **keywords)

        return record

    def watched_readout(encoder, hook, probe):
        assert hook == task.hook
        readout = choose_readout(encoder, hook, probe)
        readout.fit = recording(readout.fit)
        return readout

    monkeypatch.setattr(cls, "fit", recording(cls.fit))
    monkeypatch.setattr(protocol, "choose_readout", watched_readout)
    monkeypatch.setattr(imputation, "RATIOS", (0.25,))
    monkeypatch.setattr(imputation, "TRAINING_WINDOWS", 4)
    monkeypatch.setattr(mlp, "MOST_STEPS", 100)
    settings, outcomes = {"horizons": [6]} if "horizons" in task.options else {}, []
    for data in with_other_test_data(task.kind, "validation" in options):
        runs.append([])
        method = cls() if cls in DIRECT.values() else cls(n_steps=0, max_length=32)
        if not protocol.is_direct(method):
            method.fit(pretraining_input(task.view, data, method, **options))
        outcomes.append(protocol.evaluate(method, data, 0, **options, **settings).metrics)
    assert len(runs[0]) == (1 if cls in DIRECT.values() else 2)  # an encoder's fit, and its read-out's
    np.testing.assert_equal(*runs)
    assert outcomes[0] != outcomes[1]


@pytest.mark.parametrize("method", [TimesURL, TimesURLPlus, Predictive, Linear(), LastValue()])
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
    encoder = pretrained("anomaly", AnomalySet("set", (MONITORED,), 7))
    found = [
        anomaly.detect(encoder, one, 7, validation=True) for one in (MONITORED, changed_from(MONITORED, 350))
    ]
    assert found[0].span == slice(233, 350)
    np.testing.assert_equal(vars(found[0]), vars(found[1]))


@pytest.mark.parametrize("method", [TimesURL, TimesURLPlus, Predictive])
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


@pytest.mark.parametrize("method", [TimesURL, TimesURLPlus, Predictive])
def test_anomaly_scores_and_threshold_ignore_later_steps(method):
    found = []
    for series in (MONITORED, changed_from(MONITORED, 501), changed_from(MONITORED, 350)):
        found.append(
            anomaly.detect(pretrained("anomaly", AnomalySet("set", (series,), 7), method), series, 7)
        )
    assert found[0].threshold == found[1].threshold == found[2].threshold
    np.testing.assert_array_equal(found[0].scores[:151], found[1].scores[:151])
    assert found[0].scores[151] != found[1].scores[151]


@pytest.mark.parametrize("method", [TimesURL, TimesURLPlus, Predictive])
def test_an_encoder_finds_plain_spikes(method):
    data = AnomalySet("set", (MONITORED,), 7)
    metrics = anomaly.evaluate(pretrained("anomaly", data, method), data, 0).metrics[""]
    assert metrics["recall_adjusted"] == metrics["auc_pr"] == 1


@pytest.mark.parametrize("method", [TimesURLPlus, Predictive])
@pytest.mark.parametrize("blips", [[], [100, 240, 520]])
def test_forecast_errors_find_spikes_in_a_flat_series(blips, method):
    series = replace(MONITORED, values=0.1 * np.isin(STEPS, blips) + 15 * SPIKES)
    found = anomaly.detect(pretrained("anomaly", AnomalySet("set", (series,), 7), method), series, 7)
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
    data, method = LABELLED, PCA(2)
    given = pretraining_input("classification", data, method)
    np.testing.assert_array_equal(
        given, pretraining_input("classification", replace(data, test=data.test + 5), method)
    )
    assert classification.evaluate(method.fit(given), data, 0).metrics == {"": {"accuracy": 1}}
