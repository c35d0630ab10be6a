"""The rocket methods keep plain arrays, and give the scores of aeon's own classifiers to the bit."""

import numpy as np
import pytest
from aeon.classification.convolution_based import MiniRocketClassifier, MultiRocketHydraClassifier
from sklearn.linear_model import RidgeClassifierCV

from baselines.minirocket import MiniRocket
from baselines.multirocket import MultiRocketHydra
from timesurl.errors import InputError


@pytest.mark.parametrize(
    ("cls", "aeons", "n_channels", "n_classes"),
    [
        (MiniRocket, MiniRocketClassifier, 1, 2),
        (MiniRocket, MiniRocketClassifier, 3, 4),
        # aeon would compile MultiRocket again for one channel, which takes half a minute.
        (MultiRocketHydra, MultiRocketHydraClassifier, 3, 2),
        (MultiRocketHydra, MultiRocketHydraClassifier, 2, 4),
    ],
)
def test_it_predicts_what_aeon_does(cls, aeons, n_channels, n_classes, monkeypatch):
    X = np.random.default_rng(0).normal(size=(60, 20, n_channels))
    labels = (np.arange(20) % n_classes).astype(str)
    aeons_scores, predict = [], RidgeClassifierCV.predict

    def recording(ridge, features):
        aeons_scores.append(ridge.decision_function(features))
        return predict(ridge, features)

    monkeypatch.setattr(RidgeClassifierCV, "predict", recording)
    expected = aeons(random_state=3).fit(X[:20].swapaxes(1, 2).copy(), labels)
    expected = expected.predict(X[20:].swapaxes(1, 2).copy())

    model = cls()
    model.set_state(cls(random_state=3).fit(X[:20], labels).get_state())
    np.testing.assert_array_equal(model.predict(X[20:]), expected)
    scores = model.class_scores(X[20:])
    np.testing.assert_array_equal(scores[:, 1] if n_classes == 2 else scores, aeons_scores[0])
    with pytest.raises(InputError, match=f"have {n_channels} channel"):
        model.predict(np.zeros((1, 20, 5)))
