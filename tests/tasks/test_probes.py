"""The fast probes and statistics against the libraries' plain versions."""

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC
from statsmodels.tsa.stattools import adfuller

from timesurl.tasks import stationarity
from timesurl.tasks.probes import svm
from timesurl.tasks.probes.ridge import ALPHAS, fit_ridge


@pytest.mark.parametrize(("seed", "classes"), [(0, 2), (1, 3), (2, 5)])
def test_svm_equals_the_grid_search(seed, classes):
    X, y = make_classification(260, 30, n_informative=8, n_classes=classes, random_state=seed)
    X += np.arange(30) * seed / 5
    plain = GridSearchCV(SVC(gamma="scale"), {"C": svm.PENALTIES}, cv=5).fit(X[:120], y[:120])
    fast = svm.KernelSVM().fit(X[:120], y[:120])
    assert fast.penalty_ == plain.best_params_["C"]
    np.testing.assert_array_equal(fast.predict(X[120:]), plain.predict(X[120:]))


@pytest.mark.parametrize(("cases", "classes"), [(49, 2), (59, 12)])
def test_small_sets_get_the_hard_margin(cases, classes):
    X = np.random.default_rng(0).normal(size=(cases, 4))
    assert svm.KernelSVM().fit(X, np.arange(cases) % classes).penalty_ == np.inf


def test_large_sets_are_subsampled_by_class(monkeypatch):
    monkeypatch.setattr(svm, "MAX_CASES", 60)
    labels = np.arange(120) % 4 == 0
    assert svm.KernelSVM().fit(labels[:, None], labels).vectors_.sum() == 15


def test_ridge_equals_one_fit_per_alpha():
    generator, horizon = np.random.default_rng(0), 5
    targets = generator.normal(size=(900, 2)).cumsum(axis=0) / 10
    features = np.hstack([targets + generator.normal(size=(900, 2)), generator.normal(size=(900, 40))])

    def rows(origins):
        return features[origins], np.array([targets[t + 1 : t + 1 + horizon].ravel() for t in origins])

    def validation_error(model):
        X, Y = rows(range(600, 900 - horizon))
        error = model.predict(X) - Y
        return np.sqrt(np.mean(error**2)) + np.mean(np.abs(error))

    plain = min(
        (Ridge(alpha).fit(*rows(range(200, 600 - horizon))) for alpha in ALPHAS), key=validation_error
    )
    fast = fit_ridge(features, targets, 600, horizon)
    np.testing.assert_allclose(fast(features).reshape(900, -1), plain.predict(features), atol=1e-8)


@pytest.mark.filterwarnings("ignore:adfuller currently returns")
@pytest.mark.parametrize("length", [12, 80, 700])
@pytest.mark.parametrize("order", [0, 1, 2])
def test_adf_equals_statsmodels(length, order, monkeypatch):
    monkeypatch.setattr(stationarity, "CHUNK", 100)
    values = np.convolve(np.random.default_rng(length).normal(size=length), [1, 0.5], "same")
    for _ in range(order):
        values = values.cumsum()
    assert stationarity.adf_statistics(values[None])[0].item() == pytest.approx(adfuller(values)[0], rel=1e-6)
    assert length < 700 or stationarity.differences_needed(values) == order


def test_constant_and_periodic_series_need_no_differencing():
    assert stationarity.differences_needed(np.full(100, 3.0)) == 0
    assert stationarity.differences_needed(np.tile([0.0, 1.0], 50)) == 0
