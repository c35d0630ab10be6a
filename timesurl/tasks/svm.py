"""The classification probe: an RBF SVM whose C is chosen by cross-validation."""

import warnings
from typing import Self

import numpy as np
from sklearn import config_context
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC
from sklearn.utils import gen_batches, resample

PENALTIES = (1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0, 100.0, 1e3, 1e4, np.inf)
MAX_CASES = 10_000
MAX_ITERATIONS = 10_000_000  # a hard margin never converges on equal vectors of different classes


class KernelSVM:
    """scikit-learn's grid search over `SVC(gamma="scale")`, with the distances computed once."""

    def fit(self, vectors: np.ndarray, labels: np.ndarray) -> Self:
        searched = len(labels) >= 50 and len(labels) // len(np.unique(labels)) >= 5
        if len(labels) > MAX_CASES:
            vectors, labels = resample(
                vectors, labels, n_samples=MAX_CASES, replace=False, stratify=labels, random_state=0
            )
        self.vectors_ = np.asarray(vectors, dtype=np.float64)
        distances = euclidean_distances(self.vectors_, squared=True)
        with config_context(assume_finite=True, skip_parameter_validation=True):  # checked just above
            self.penalty_ = self._search(distances, labels) if searched else np.inf
        self.svm_ = _fit(_kernel(distances, self.vectors_), labels, self.penalty_)
        return self

    def predict(self, vectors: np.ndarray) -> np.ndarray:
        vectors = np.asarray(vectors, dtype=np.float64)
        predictions = []
        for rows in gen_batches(len(vectors), 2048):
            distances = euclidean_distances(vectors[rows], self.vectors_, squared=True)
            predictions.append(self.svm_.predict(_kernel(distances, self.vectors_)))
        return np.concatenate(predictions)

    def _search(self, distances: np.ndarray, labels: np.ndarray) -> float:
        labels = np.unique(labels, return_inverse=True)[1]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            folds = list(StratifiedKFold(5).split(distances, labels))
        accuracy = np.zeros((len(PENALTIES), len(folds)))
        for fold, (train, held_out) in enumerate(folds):
            if len(np.unique(labels[train])) < 2:
                continue
            train = train[
                labels[train].argsort(kind="stable")
            ]  # libsvm's own order, so it reads rows in turn
            kernel = _kernel(distances.take(train, axis=1), self.vectors_[train])
            train_kernel, held_out_kernel = kernel[train], kernel[held_out]
            for index, penalty in enumerate(PENALTIES):
                svm = _fit(train_kernel, labels[train], penalty)
                accuracy[index:, fold] = np.mean(svm.predict(held_out_kernel) == labels[held_out])
                if np.abs(svm.dual_coef_).max() < penalty:
                    break  # the bound holds nothing back, so every larger C has this solution
        return PENALTIES[accuracy.mean(axis=1).argmax()]


def _kernel(distances: np.ndarray, train: np.ndarray) -> np.ndarray:
    """Overwrites the squared distances."""
    distances *= -1 / (train.shape[1] * train.var() or 1.0)
    return np.exp(distances, out=distances)


def _fit(kernel: np.ndarray, labels: np.ndarray, penalty: float) -> SVC:
    return SVC(C=penalty, kernel="precomputed", max_iter=MAX_ITERATIONS).fit(kernel, labels)
