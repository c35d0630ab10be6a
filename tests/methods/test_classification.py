"""The parts of `auto` for classification."""

from dataclasses import replace

import numpy as np
import pytest

from tests.tasks.synthetic import LABELLED
from timesurl.errors import InputError
from timesurl.methods.classification import calibration, kernel_ridge
from timesurl.methods.classification.auto import AutoClassifier
from timesurl.methods.classification.kernel_ridge import KernelRidgeReadout
from timesurl.methods.spec import MethodSpec
from timesurl.tasks import classification


@pytest.mark.parametrize("gaussian", [False, True])
def test_leaving_each_series_out_at_once_is_fitting_without_each(gaussian, monkeypatch):
    monkeypatch.setattr(kernel_ridge, "PENALTIES", [0.1])
    monkeypatch.setattr(calibration, "SHARPNESSES", [1.0])
    vectors, codes = np.random.default_rng(0).normal(size=(12, 30)), np.arange(12) % 3
    fitted, left_out = KernelRidgeReadout.fit(vectors, codes, gaussian=gaussian, seed=0)
    rows = (vectors - fitted.mean) / fitted.scale
    kernel = np.exp(-np.square(rows[:, None] - rows).sum(axis=2) / 4) if gaussian else rows @ rows.T

    def literal(kept, row):
        system = np.pad(kernel[np.ix_(kept, kept)] + 0.1 * np.eye(len(kept)), (0, 1), constant_values=1)
        system[-1, -1] = 0
        targets = np.pad(np.eye(3)[codes[kept]], ((0, 1), (0, 0)))
        scores = np.append(kernel[row, kept], 1) @ np.linalg.solve(system, targets)
        return np.exp(scores) / np.exp(scores).sum()

    expected = [literal(np.delete(np.arange(12), row), row) for row in range(12)]
    assert left_out == pytest.approx(np.array(expected))
    assert fitted.predict_proba(vectors)[0] == pytest.approx(literal(np.arange(12), 0))


def test_calibration_finds_the_sharpness_that_made_the_classes():
    generator = np.random.default_rng(0)
    scores = generator.normal(size=(4000, 3))
    codes = (2 * scores + generator.gumbel(size=scores.shape)).argmax(axis=1)
    assert calibration.best_sharpness(scores, codes) == 2


def test_auto_is_handed_nothing_of_the_test_data(monkeypatch):
    fitted, fit = [], AutoClassifier.fit
    monkeypatch.setattr(AutoClassifier, "fit", lambda *args: fitted.append(fit(*args)))
    other = replace(LABELLED, test=LABELLED.test * 3 + 7, test_labels=LABELLED.test_labels[::-1])
    outcomes = [classification.evaluate(AutoClassifier(n_steps=1), data, 0) for data in (LABELLED, other)]
    assert outcomes[0].metrics != outcomes[1].metrics
    np.testing.assert_array_equal(*(model.predict_proba(LABELLED.test) for model in fitted))
    alone = fitted[0].predict_proba(LABELLED.test[:1])
    np.testing.assert_allclose(alone, fitted[0].predict_proba(LABELLED.test)[:1], atol=1e-5)


def test_a_useless_kind_of_vectors_gets_no_weight():
    generator, kinds = np.random.default_rng(0), np.arange(40) % 2
    X = generator.normal(size=(40, 30)) * (1 + 4 * kinds[:, None])
    X[:, 10] = 60 * kinds * generator.choice([-1, 1], 40) + 500 * generator.normal(size=40)
    X[:, 11] = 500 * generator.normal(size=40)
    spread = MethodSpec("tests.apply.own_classifiers.Deviations")
    model = AutoClassifier([spread, "minirocket"]).fit(X, kinds)
    assert model.validation_.weights == {"minirocket": 1} and list(model.members_) == ["minirocket"]
    assert model.validation_.accuracies[spread.name] < 0.8 < model.validation_.accuracies["minirocket"]


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ("raw", "must be a list"),
        (["minirokcet"], "did you mean 'minirocket'"),
        (["sklearn.decomposition.PCA"], "unknown encoder"),
        (["dtw"], "dtw is not an encoder"),
    ],
)
def test_wrong_features_are_named(features, message):
    with pytest.raises(InputError, match=message):
        AutoClassifier(features).fit(LABELLED.train, LABELLED.train_labels)
