"""Classification (Tables 1 and 5) and transfer, where the encoder was pretrained on another data set."""

from typing import Any

import numpy as np
from sklearn.base import clone

from timesurl.data.sets import LabelledSet
from timesurl.errors import Unsupported
from timesurl.tasks.illustrated import ILLUSTRATED
from timesurl.tasks.interfaces import (
    ClassificationMethod,
    Encoder,
    Outcome,
    checked,
    choose_readout,
    is_supervised,
)
from timesurl.tasks.probes.svm import KernelSVM
from timesurl.tasks.views import labelled_view

FOLDS = 5


def is_direct(method: Any) -> bool:
    """Whether the method does the task itself, and so is handed to `evaluate` unfitted."""
    if not isinstance(method, ClassificationMethod | Encoder):
        raise Unsupported("classification needs `fit` and either `transform` or `predict`")
    return isinstance(method, ClassificationMethod) and (
        not isinstance(method, Encoder) or is_supervised(method)
    )


def new_readout(encoder: Any) -> Any:
    """An unfitted classifier for the encoder's vectors: its own read-out, or else the probe."""
    return choose_readout(encoder, "classification_readout", KernelSVM())


def predict(method: Any, train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    if is_direct(method):
        classifier = clone(method, safe=False)
        classifier.fit(train, labels)
        return np.asarray(classifier.predict(test)).reshape(len(test))
    return _read_out(method, _vectors(method, train), labels, _vectors(method, test))


def evaluate(method: Any, data: LabelledSet, seed: int, validation: bool = False) -> Outcome:
    if validation:
        return Outcome({"": {"accuracy": _cross_validate(method, data.train, data.train_labels, seed)}})
    train, test = labelled_view(data.train, data.test, method)
    predicted = predict(method, train, data.train_labels, test)
    classes, indices = np.unique(predicted.astype(str), return_inverse=True)
    illustrated = data.name in ILLUSTRATED and hasattr(method, "universum_example")
    return Outcome(
        {"": {"accuracy": float(np.mean(predicted == data.test_labels))}},
        method.universum_example(train) if illustrated else {},
        predictions={"classes": classes.tolist(), "indices": indices.tolist()},
    )


def _vectors(encoder: Any, X: np.ndarray) -> np.ndarray:
    return checked(encoder.transform(X), (len(X), None), "transform")


def _read_out(encoder: Any, train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    readout = new_readout(encoder)
    readout.fit(train, labels.copy())
    return np.asarray(readout.predict(test)).reshape(len(test))


def _cross_validate(method: Any, X: np.ndarray, labels: np.ndarray, seed: int) -> float:
    """An encoder was pretrained on all of X without labels, so only its read-out is refitted."""
    folds = _held_out_folds(labels, seed)
    vectors = None if is_direct(method) else _vectors(method, labelled_view(X, X[:1], method)[0])
    hits = []
    for held in folds:
        if vectors is None:
            train, test = labelled_view(X[~held], X[held], method)
            predicted = predict(method, train, labels[~held], test)
        else:
            predicted = _read_out(method, vectors[~held], labels[~held], vectors[held])
        hits.append(predicted == labels[held])
    return float(np.concatenate(hits).mean())


def _held_out_folds(labels: np.ndarray, seed: int) -> list[np.ndarray]:
    """Stratified masks. A class's only series is never held out, so each fold learns every class.

    scikit-learn's `StratifiedKFold` refuses a split whose classes are all smaller than the folds' number.
    """
    _, classes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    order = np.random.default_rng(seed).permutation(np.flatnonzero(counts[classes] > 1))
    if not len(order):
        raise Unsupported("no class has two training series, so none can be held out for validation")
    order = order[classes[order].argsort(kind="stable")]
    return [np.isin(np.arange(len(labels)), order[fold::FOLDS]) for fold in range(min(FOLDS, len(order)))]
