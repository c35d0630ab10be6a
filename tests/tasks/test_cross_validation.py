"""Classification's validation score, and the predictions that it keeps of the test split."""

import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.neighbors import KNeighborsClassifier

from tests.tasks.synthetic import LABELLED
from timesurl.errors import Unsupported
from timesurl.tasks import classification
from timesurl.tasks.views import pretraining_input


@pytest.fixture(params=["encoder", "classifier"])
def validate(request):
    def accuracy(labels, series):
        data = replace(LABELLED, train=series, train_labels=np.array(labels), test=None, test_labels=None)
        method = KNeighborsClassifier(1)
        if request.param == "encoder":
            method = PCA()
            method.fit(pretraining_input("classification", data, method))
        return classification.evaluate(method, data, 0, validation=True).metrics[""]["accuracy"]

    return accuracy


def test_validation_scores_held_out_training_series(validate):
    noise = np.random.default_rng(0).normal(size=(40, 9, 2))
    assert validate(LABELLED.train_labels, LABELLED.train) == 1
    assert validate(["a", "b"] * 20, noise) < 0.75  # both would recall series that they had learnt


@pytest.mark.parametrize("labels", [[0, 0, 1], [0, 0, 1, 1], [0, 1, 2, 2, 2, 2, 2, 2, 3, 3]])
def test_tiny_classes_are_learnt_in_every_fold(validate, labels):
    series = np.array(labels)[:, None, None] + np.random.default_rng(0).normal(0, 0.01, (len(labels), 9, 2))
    assert validate(labels, series) == 1


def test_classes_of_one_series_cannot_be_validated(validate):
    with pytest.raises(Unsupported, match="no class has two training series"):
        validate([0, 1, 2], LABELLED.train[:3])


def test_folds_are_stratified_and_hold_each_series_out_once():
    labels = np.repeat(["a", "b"], [10, 25])
    folds = classification._held_out_folds(labels, seed=1)
    assert [np.unique(labels[held], return_counts=True)[1].tolist() for held in folds] == [[2, 5]] * 5
    assert (np.sum(folds, axis=0) == 1).all()


def test_each_test_series_prediction_is_kept():
    method = DummyClassifier(strategy="uniform", random_state=0)
    outcome = classification.evaluate(method, LABELLED, 0)
    kept = json.loads(json.dumps(outcome.predictions))
    expected = method.fit(LABELLED.train, LABELLED.train_labels).predict(LABELLED.test)
    assert [kept["classes"][index] for index in kept["indices"]] == expected.tolist()
    assert outcome.metrics[""]["accuracy"] == np.mean(expected == LABELLED.test_labels)
