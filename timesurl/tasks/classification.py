"""Classification (Tables 1 and 5) and transfer, where the encoder was pretrained on another data set."""

from typing import Any

import numpy as np
from sklearn.base import clone

from timesurl.data.sets import LabelledSet
from timesurl.errors import Unsupported
from timesurl.tasks.illustrated import ILLUSTRATED
from timesurl.tasks.interfaces import Classifier, Encoder, Outcome, checked, choose_readout, is_supervised
from timesurl.tasks.svm import KernelSVM
from timesurl.tasks.views import labelled_view


def is_direct(method: Any) -> bool:
    """Whether the method does the task itself, and so is handed to `evaluate` unfitted."""
    if not isinstance(method, Classifier | Encoder):
        raise Unsupported("classification needs `fit` and either `transform` or `predict`")
    return isinstance(method, Classifier) and (not isinstance(method, Encoder) or is_supervised(method))


def predict(method: Any, train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    if is_direct(method):
        classifier = clone(method, safe=False)
        classifier.fit(train, labels)
        return np.asarray(classifier.predict(test)).reshape(len(test))
    vectors = [checked(method.transform(X), (len(X), None), "transform") for X in (train, test)]
    readout = choose_readout(method, "classification_readout", KernelSVM())
    readout.fit(vectors[0], labels.copy())
    return np.asarray(readout.predict(vectors[1])).reshape(len(test))


def evaluate(method: Any, data: LabelledSet, seed: int) -> Outcome:
    train, test = labelled_view(data.train, data.test, method)
    accuracy = float(np.mean(predict(method, train, data.train_labels, test) == data.test_labels))
    illustrated = data.name in ILLUSTRATED and hasattr(method, "universum_example")
    return Outcome({"": {"accuracy": accuracy}}, method.universum_example(train) if illustrated else {})
