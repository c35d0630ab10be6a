"""An encoder's own read-out takes the probe's place."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier

from baselines.controls import Interpolation, LastValue
from tests.tasks.synthetic import LABELLED, LONG, MONITORED, SPIKES, pretrained
from timesurl import TimesURL, TimesURLPlus
from timesurl.errors import InputError
from timesurl.model.arrays import interpolate
from timesurl.tasks import anomaly, classification, forecasting, imputation
from timesurl.tasks.probes.masking import TRAILING
from timesurl.tasks.table import TASKS
from timesurl.tasks.views import monitored_view


class NearestPast:
    """Forecasts what followed the training step whose vector is nearest."""

    def fit(self, known, *, train_end, horizon):
        self.vectors = known.vectors[: train_end - horizon]
        values = np.nan_to_num(known.values)  # a gap becomes the training mean
        self.futures = np.stack([values[t + 1 : t + 1 + horizon] for t in range(len(self.vectors))])

    def predict(self, origins):
        distances = (self.vectors**2).sum(axis=1) - 2 * origins.vectors @ self.vectors.T
        return self.futures[distances.argmin(axis=1)]


class Analogues(TimesURL):
    def forecasting_readout(self):
        return NearestPast()


class Answering:
    """A read-out that learns nothing."""

    def __init__(self, predict):
        self.predict = predict

    def fit(self, *args, **keywords):
        return self


class Unchanged:
    """An encoder whose vectors are its input."""

    def __init__(self, **readouts):
        vars(self).update({hook: (lambda readout=readout: readout) for hook, readout in readouts.items()})

    def fit(self, X):
        return self

    def transform(self, X):
        return X.reshape(len(X), -1)

    def encode(self, X):
        return np.nan_to_num(X)


def test_a_subclass_forecasts_with_its_own_readout():
    data = replace(LONG, times=None)
    methods = pretrained("forecasting", data, Analogues), pretrained("forecasting", data), LastValue()
    mine, probe, last = (
        forecasting.evaluate(one, data, 0, horizons=[6]).metrics["6"]["mse"] for one in methods
    )
    assert mine != probe and mine < last / 4


def test_a_readout_is_scored_like_the_direct_method_that_it_imitates():
    encoder = Unchanged(
        forecasting_readout=Answering(lambda origins: origins.values[:, None].repeat(6, axis=1)),
        imputation_readout=Answering(lambda holed, vectors: interpolate(holed)),
        classification_readout=DummyClassifier(),
    )
    options = {"horizons": [6], "multivariate": True}
    assert forecasting.evaluate(encoder, LONG, 0, **options) == forecasting.evaluate(
        LastValue(), LONG, 0, **options
    )
    assert imputation.evaluate(encoder, LONG, 0) == imputation.evaluate(Interpolation(), LONG, 0)
    assert classification.evaluate(encoder, LABELLED, 0).metrics[""]["accuracy"] == 0.5
    assert (
        classification.evaluate(Unchanged(classification_readout=None), LABELLED, 0).metrics[""]["accuracy"]
        == 1
    )


def test_a_readouts_scores_are_the_detectors():
    found = anomaly.detect(Unchanged(anomaly_readout=Answering(np.abs)), MONITORED, 7)
    scores = np.abs(monitored_view(MONITORED)[0])
    np.testing.assert_allclose(found.scores, scores[350:])
    early = scores[anomaly.WARM_UP : 350]
    assert found.threshold == pytest.approx(early.mean() + 4 * early.std())


def test_the_probe_scores_a_point_by_its_excess_over_the_points_before():
    found = anomaly.detect(Unchanged(), MONITORED, 7)
    moved = np.abs(monitored_view(MONITORED)[0])
    expected = [moved[t] / moved[t - TRAILING : t].mean() - 1 for t in range(350, 700)]
    np.testing.assert_allclose(found.scores, expected, atol=1e-5)
    assert found.alarms[SPIKES[350:]].all()


@pytest.mark.parametrize(
    ("readout", "message"),
    [
        (Answering, "must return None, or an object"),
        (np.abs, "must return None, or an object"),
        (Answering(lambda x: np.abs(x)[350:]), r"anomaly_readout\(\).predict` returned shape"),
    ],
)
def test_a_wrong_readout_is_an_error_not_a_score(readout, message):
    with pytest.raises(InputError, match=message):
        anomaly.detect(Unchanged(anomaly_readout=readout), MONITORED, 7)


def test_readout_settings_set_on_a_checkpoint_score_as_if_trained_with(tmp_path):
    pretrained("forecasting", LONG, TimesURLPlus).save(tmp_path / "model.safetensors")
    scores = []
    for setting in [{}, *({name: False} for name in TimesURLPlus.readout_params)]:
        loaded = TimesURLPlus.load(tmp_path / "model.safetensors").set_params(**setting)
        fresh = pretrained(
            "forecasting", LONG, lambda setting=setting, **params: TimesURLPlus(**params, **setting)
        )
        scores.append(forecasting.evaluate(loaded, LONG, 0, horizons=[6]))
        assert scores[-1] == forecasting.evaluate(fresh, LONG, 0, horizons=[6])
    assert len({outcome.metrics["6"]["mse"] for outcome in scores}) == 3
    with pytest.raises(InputError, match="seasons must be true or false"):
        loaded.set_params(seasons="no").forecasting_readout()


def test_neither_plus_nor_a_protocol_imports_code_that_its_scores_do_not_depend_on():
    modules = ", ".join(
        {"timesurl.plus.estimator", "baselines.controls", *(t.module for t in TASKS.values())}
    )
    code = f"import sys, {modules}; print(*sys.modules)"
    unwanted = {f"timesurl.plus.{name}" for name in ("forecasting", "imputation", "anomaly", "features")}
    unwanted |= {"timesurl.results", "timesurl.tasks.table"}
    assert not unwanted & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
